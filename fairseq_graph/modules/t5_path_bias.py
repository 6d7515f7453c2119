"""A bias on attention between two pieces, from the shortest path between their nodes."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_graph.graph.paths import SPECIAL_STEPS
from fairseq_graph.modules.relation_encoder import RelationEncoder

__all__ = ["PathBias"]


class PathBias(nn.Module):
    """For each layer, head and pair of piece kinds, a linear function of the path's vector, at first zero.

    Args:
        scale: Multiplies the bias. Adam moves each weight by about the learning rate at most, so this
            sets how fast the bias can reach the size of T5's own.
        unk: The id of the unknown edge label.
        unk_rate: The share of a training batch's labels that are read as unknown, so that labels
            which are new at test time still give a trained bias.
        labelled: If false, every label is always read as unknown, which leaves the directions.
    """

    def __init__(
        self,
        edge_label_count: int,
        *,
        layers: int,
        heads: int,
        kinds: int,
        dim: int,
        scale: float,
        unk: int,
        unk_rate: float,
        labelled: bool,
    ) -> None:
        super().__init__()
        self.layers, self.heads, self.kinds = layers, heads, kinds
        self.scale, self.unk, self.unk_rate, self.labelled = scale, unk, unk_rate, labelled
        self.relations = RelationEncoder(edge_label_count, embed_dim=dim, hidden_dim=dim, dropout=0.0)
        self.weight = nn.Parameter(torch.zeros(kinds * kinds * layers * heads, 2 * dim))

    def forward(self, graphs: Mapping[str, Any]) -> Tensor:
        """Return [layers, B, heads, S, S] for the `paths`, and the `anchors` and `kinds` [B, S], of a batch."""
        paths, anchors, kinds = graphs["paths"], graphs["anchors"], graphs["kinds"]
        # This is a small part of the work, and its gradients are sums over very many pairs.
        with torch.autocast(anchors.device.type, enabled=False):
            vectors, index = self.relations({**paths, "steps": self._hide_labels(paths["steps"])})
            vectors = functional.layer_norm(vectors, vectors.shape[-1:]) * self.scale
            table = functional.linear(vectors, self.weight).view(-1, self.layers * self.heads)
        rows = torch.arange(len(index), device=index.device)[:, None, None]
        pairs = index[rows, anchors[:, :, None], anchors[:, None, :]]  # [B, S, S]
        pairs = (pairs * self.kinds + kinds[:, :, None]) * self.kinds + kinds[:, None, :]
        bias = functional.embedding(pairs, table).unflatten(-1, (self.layers, self.heads))
        return bias.permute(3, 0, 4, 1, 2).contiguous()

    def _hide_labels(self, steps: Tensor) -> Tensor:
        if self.labelled and not self.training:
            return steps
        hidden = steps >= SPECIAL_STEPS
        if self.labelled:
            hidden &= torch.rand(steps.shape, device=steps.device) < self.unk_rate
        return torch.where(hidden, SPECIAL_STEPS + 2 * self.unk + (steps - SPECIAL_STEPS) % 2, steps)
