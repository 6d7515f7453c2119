"""T5's layers (Raffel et al. 2020), with attention that takes any bias.

They are written here so that a checkpoint's names and results do not depend on a version of transformers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

__all__ = ["ACTIVATIONS", "Attention", "Layer", "PositionBias", "T5Shape"]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
}


@dataclass(frozen=True, kw_only=True)
class T5Shape:
    """What distinguishes one T5 from another, apart from its weights and its pieces."""

    vocabulary_size: int
    dim: int
    heads: int
    head_dim: int
    hidden_dim: int
    encoder_layers: int
    decoder_layers: int
    activation: str
    gated: bool
    buckets: int
    max_distance: int
    norm_epsilon: float
    tied_output: bool
    scaled_output: bool


class PositionBias(nn.Module):
    """A bias for each head and each bucket of distances: exact when near, logarithmic when far."""

    def __init__(self, shape: T5Shape, *, causal: bool) -> None:
        super().__init__()
        self.shape, self.causal = shape, causal
        self.table = nn.Embedding(shape.buckets, shape.heads)

    def forward(self, length: int, first_query: int = 0) -> Tensor:
        """Return [1, heads, length - first_query, length], which hides the future if causal."""
        positions = torch.arange(length, device=self.table.weight.device)
        offsets = positions - positions[first_query:, None]
        count = self.shape.buckets if self.causal else self.shape.buckets // 2
        exact, distances = count // 2, offsets.abs()
        far = torch.log(distances.clamp_min(exact) / exact) / math.log(self.shape.max_distance / exact)
        buckets = torch.where(distances < exact, distances, exact + (far * (count - exact)).long()).clamp_max(count - 1)
        if self.causal:
            bias = self.table(buckets).masked_fill((offsets > 0).unsqueeze(-1), -math.inf)
        else:
            bias = self.table(buckets + count * (offsets > 0))
        return bias.permute(2, 0, 1).unsqueeze(0).clone(memory_format=torch.contiguous_format)


class Attention(nn.Module):
    """Unscaled dot-product attention."""

    def __init__(self, shape: T5Shape, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = shape.heads, dropout
        inner = shape.heads * shape.head_dim
        self.q, self.k, self.v = (nn.Linear(shape.dim, inner, bias=False) for _ in range(3))
        self.o = nn.Linear(inner, shape.dim, bias=False)

    def memory(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the keys and the values [B, heads, S, head_dim] of x [B, S, D]."""
        return self._split(self.k(x)), self._split(self.v(x))

    def forward(self, x: Tensor, memory: tuple[Tensor, Tensor], bias: Tensor) -> Tensor:
        """Attend from x [B * beam, T, D]. The hypotheses of a beam share one row of the memory."""
        keys, values = memory
        queries = self._split(self.q(x.reshape(len(keys), -1, x.size(-1))))
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, bias.to(keys.dtype), dropout_p=self.dropout * self.training, scale=1.0
        )
        return self.o(mixed.transpose(1, 2).flatten(2)).view(x.shape)

    def weights(self, x: Tensor, bias: Tensor) -> Tensor:
        """Return the weights [B, heads, S, S] of self-attention."""
        return (self._split(self.q(x)) @ self._split(self.k(x)).mT + bias).float().softmax(dim=-1)

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class FeedForward(nn.Module):
    def __init__(self, shape: T5Shape, dropout: float) -> None:
        super().__init__()
        self.activation = shape.activation
        self.expand = nn.Linear(shape.dim, shape.hidden_dim, bias=False)
        self.gated = nn.Linear(shape.dim, shape.hidden_dim, bias=False) if shape.gated else None
        self.contract = nn.Linear(shape.hidden_dim, shape.dim, bias=False)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = ACTIVATIONS[self.activation](self.expand(x))
        return self.contract(self.dropout(hidden if self.gated is None else hidden * self.gated(x)))


class Layer(nn.Module):
    """A pre-norm block of the encoder or, with `cross`, of the decoder."""

    def __init__(self, shape: T5Shape, dropout: float, *, cross: bool) -> None:
        super().__init__()
        self.self_norm = nn.RMSNorm(shape.dim, shape.norm_epsilon)
        self.self_attention = Attention(shape, dropout)
        if cross:
            self.cross_norm = nn.RMSNorm(shape.dim, shape.norm_epsilon)
            self.cross_attention = Attention(shape, dropout)
        self.feed_forward_norm = nn.RMSNorm(shape.dim, shape.norm_epsilon)
        self.feed_forward = FeedForward(shape, dropout)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self,
        x: Tensor,
        bias: Tensor,
        past: tuple[Tensor, Tensor] | None = None,
        source: tuple[tuple[Tensor, Tensor], Tensor] | None = None,
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Return the new x, and the keys and values of `past` and x. `source` is a memory and its bias."""
        normed = self.self_norm(x)
        memory = self.self_attention.memory(normed)
        if past is not None:
            memory = torch.cat([past[0], memory[0]], dim=2), torch.cat([past[1], memory[1]], dim=2)
        x = x + self.dropout(self.self_attention(normed, memory, bias))
        if source is not None:
            x = x + self.dropout(self.cross_attention(self.cross_norm(x), *source))
        return x + self.dropout(self.feed_forward(self.feed_forward_norm(x))), memory
