"""The layers of LISA: self-attention in which one head may follow a dependency tree, and pair scorers."""

import torch
from torch import Tensor, nn

from fairseq_graph.modules.distances import DistanceTable
from fairseq_graph.modules.embedding import linear
from fairseq_graph.modules.transformer_layers import FeedForward, Residual

__all__ = ["LisaLayer", "PairScorer", "ParseHead"]


class PairScorer(nn.Module):
    """A bilinear score for each class: `[x; 1] U_c [y; 1]`."""

    def __init__(self, dim: int, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.weights = nn.Linear(dim, classes * (dim + 1))
        nn.init.normal_(self.weights.weight, std=1 / dim)
        nn.init.zeros_(self.weights.bias)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Score each of x [P, dim] against its row of y [P, M, dim], giving [P, M, classes]."""
        forms = self.weights(x).unflatten(1, (-1, self.classes))  # [P, dim + 1, classes]
        return nn.functional.pad(y, (0, 1), value=1) @ forms


class ParseHead(nn.Module):
    """Scores each word's head as `Q U K^T`, and its label from the same Q and K."""

    def __init__(self, dim: int, parse_dim: int, labels: int, *, reach: int, dropout: float) -> None:
        super().__init__()
        self.projection = nn.Sequential(linear(dim, 2 * parse_dim), nn.LeakyReLU(0.1), nn.Dropout(dropout))
        self.bilinear = nn.Linear(parse_dim, parse_dim)
        self.distances = DistanceTable(reach, 1)
        self.labels = PairScorer(parse_dim, labels)

    def forward(self, x: Tensor, padding: Tensor, heads: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Parse x [B, N, D].

        Returns:
            The scores [B, N, N] of each word's head, in which a root points at itself; `heads` [B, N], or the
            best ones if that is None; and the scores [B, N, labels] of the edges from those heads.
        """
        queries, keys = self.projection(x).chunk(2, dim=2)
        words = torch.arange(x.size(1), device=x.device)
        scores = self.bilinear(queries) @ keys.transpose(1, 2) * keys.size(2) ** -0.5
        scores = (scores + self.distances(words, len(words)).squeeze(2)).masked_fill(padding.unsqueeze(1), -torch.inf)
        heads = scores.argmax(dim=2) if heads is None else heads
        head_keys = keys.gather(1, heads.unsqueeze(2).expand_as(keys))
        labels = self.labels(queries.flatten(0, 1), head_keys.flatten(0, 1).unsqueeze(1))  # [B * N, 1, labels]
        return scores, heads, labels.view(*heads.shape, -1)


class LisaLayer(nn.Module):
    """A Transformer block whose attention knows distances. With `syntactic`, its first head follows a tree."""

    def __init__(
        self,
        dim: int,
        ffn_dim: int,
        heads: int,
        *,
        syntactic: bool,
        reach: int,
        dropout: float,
        attention_dropout: float,
        pre_norm: bool,
    ) -> None:
        super().__init__()
        self.head_dim, free_heads = dim // heads, heads - syntactic
        self.queries_and_keys = linear(dim, 2 * free_heads * self.head_dim, bias=False)
        self.values, self.output = linear(dim, dim), linear(dim, dim)
        self.distances = DistanceTable(reach, free_heads)
        self.dropout = nn.Dropout(attention_dropout)
        self.residual = Residual(dim, dropout=dropout, pre_norm=pre_norm)
        self.feed_forward = FeedForward(dim, ffn_dim, dropout=dropout, pre_norm=pre_norm)

    def forward(self, x: Tensor, padding: Tensor, heads: Tensor | None = None) -> Tensor:
        """Map x [B, N, D] to [B, N, D]. A syntactic layer needs `heads` [B, N]."""
        entered, width = self.residual.enter(x), x.size(1)
        queries, keys = self._split(self.queries_and_keys(entered)).chunk(2, dim=1)  # [B, H, N, E]
        scores = queries @ keys.transpose(2, 3) * self.head_dim**-0.5
        scores = scores + self.distances(torch.arange(width, device=x.device), width).permute(2, 0, 1)
        weights = self.dropout(scores.masked_fill(padding[:, None, None, :], -torch.inf).softmax(dim=3))
        if heads is not None:
            tree = torch.zeros_like(weights[:, :1]).scatter_(3, heads[:, None, :, None], 1)
            weights = torch.cat([tree, weights], dim=1)
        values = self._split(self.values(entered))
        attended = (weights.to(values.dtype) @ values).transpose(1, 2).flatten(2)
        return self.feed_forward(self.residual.leave(x, self.output(attended)))

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (-1, self.head_dim)).transpose(1, 2)
