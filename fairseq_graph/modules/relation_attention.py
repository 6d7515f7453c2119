"""Cai and Lam's relation-enhanced global attention (their Eq. 2 and 3)."""

import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from fairseq_graph.errors import UserError
from fairseq_graph.modules.dropout import Dropout
from fairseq_graph.modules.relation_encoder import Relations
from fairseq_graph.modules.relation_scores import relation_scores

__all__ = ["KERNELS", "RelationAttention"]

KERNELS = ("auto", "torch", "triton")

# Whether "auto" picks the fused kernel on CUDA. It may be true only while the GPU tests pass on a real GPU.
TRITON_BY_DEFAULT = True


@cache
def _has_triton() -> bool:
    return find_spec("triton") is not None


class RelationAttention(nn.Module):
    """Multi-head self-attention with the scores `(x_i + r_i->j) Wq^T Wk (x_j + r_j->i)`.

    `terms` chooses among the four products: (a) node with node, (b) source node with relation,
    (c) relation with target node and (d) relation with relation. W_r is folded into Wq and Wk, and
    applied to the distinct paths rather than to the pairs.
    """

    def __init__(
        self,
        embed_dim: int,
        heads: int,
        relation_dim: int,
        *,
        dropout: float,
        terms: str = "abcd",
        kernel: str = "auto",
    ) -> None:
        super().__init__()
        if not terms or not set(terms) <= set("abcd"):
            raise UserError(f"the attention terms must be one or more of the letters abcd, not {terms!r}")
        if kernel not in KERNELS:
            raise UserError(f"the attention kernel must be one of {', '.join(KERNELS)}, not {kernel!r}")
        if kernel == "triton" and not _has_triton():
            raise UserError("the triton attention kernel needs Triton: pip install 'fairseq-graph[triton]'")
        if heads < 1 or embed_dim % heads:
            raise UserError(f"the number of attention heads, {heads}, must divide the width, {embed_dim}")
        self.heads, self.terms, self.kernel = heads, "".join(sorted(set(terms))), kernel
        self.scale = (embed_dim // heads) ** -0.5
        self.dropout = Dropout(dropout)
        self.q_proj = nn.Linear(embed_dim, embed_dim, bias=False)
        self.k_proj = nn.Linear(embed_dim, embed_dim, bias=False)
        self.v_proj = nn.Linear(embed_dim, embed_dim)
        self.out_proj = nn.Linear(embed_dim, embed_dim)
        # The two halves of W_r, each built only if a term reads it.
        self.forward_proj = nn.Linear(relation_dim, embed_dim, bias=False) if set(terms) & set("cd") else None
        self.backward_proj = nn.Linear(relation_dim, embed_dim, bias=False) if set(terms) & set("bd") else None
        for layer in (self.q_proj, self.k_proj, self.v_proj, self.forward_proj, self.backward_proj):
            if layer is not None:
                nn.init.xavier_uniform_(layer.weight, gain=2**-0.5)
        nn.init.xavier_uniform_(self.out_proj.weight)
        nn.init.zeros_(self.v_proj.bias)
        nn.init.zeros_(self.out_proj.bias)

    def forward(
        self, x: Tensor, relations: Relations | None, padding_mask: Tensor, need_weights: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """Attend from every node to every node.

        Args:
            x: [B, N, D].
            relations: None if only term a is on.
            padding_mask: [B, N], true at padding.
            need_weights: Whether to return the weights.

        Returns:
            The output [B, N, D], and the weights [B, H, N, N] before dropout, or None.
        """
        queries, keys, values = (
            part.unflatten(2, (self.heads, -1))  # [B, N, H, E]
            for part in (self.q_proj(x) * self.scale, self.k_proj(x), self.v_proj(x))
        )
        if self.terms == "a":
            scores = queries.transpose(1, 2) @ keys.permute(0, 2, 3, 1)
        elif relations is None:
            raise ValueError(f"the terms {self.terms} need relations")
        else:
            vectors, index = relations
            scores = self._scorer(x)(queries, keys, vectors, self._folded(), index, padding_mask, self.terms)
        weights = scores.masked_fill(padding_mask[:, None, None, :], -torch.inf).softmax(dim=3)
        attended = self.dropout(weights.to(values.dtype)) @ values.transpose(1, 2)  # [B, H, N, E]
        return self.out_proj(attended.transpose(1, 2).flatten(2)), weights if need_weights else None

    def _folded(self) -> Tensor:
        """Return Wq and Wk, each times its half of W_r."""
        halves = []
        if self.forward_proj is not None:
            halves.append(self.q_proj.weight @ self.forward_proj.weight * self.scale)
        if self.backward_proj is not None:
            halves.append(self.k_proj.weight @ self.backward_proj.weight)
        return torch.cat(halves)

    def _scorer(self, x: Tensor) -> Callable[..., Tensor]:
        if self.kernel == "triton" or (self.kernel == "auto" and TRITON_BY_DEFAULT and x.is_cuda and _has_triton()):
            if not x.is_cuda and os.environ.get("TRITON_INTERPRET") != "1":
                raise UserError("the triton attention kernel needs a CUDA device; choose auto or torch")
            from fairseq_graph.modules.relation_kernel import fused_relation_scores

            return fused_relation_scores
        return relation_scores
