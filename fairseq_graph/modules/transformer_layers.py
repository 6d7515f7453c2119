"""Transformer blocks, post-norm as in the paper or pre-norm."""

from collections.abc import Callable
from typing import Any

from fairseq.modules import MultiheadAttention
from torch import Tensor, nn

from fairseq_graph.modules.dropout import Dropout
from fairseq_graph.modules.embedding import linear
from fairseq_graph.modules.relation_attention import RelationAttention
from fairseq_graph.modules.relation_encoder import Relations

__all__ = ["DecoderLayer", "FeedForward", "RelationLayer", "Residual"]


class Residual(nn.Module):
    """Dropout, a skip connection and layer normalisation around a sublayer."""

    def __init__(self, dim: int, *, dropout: float, pre_norm: bool) -> None:
        super().__init__()
        self.pre_norm = pre_norm
        self.norm = nn.LayerNorm(dim)
        self.dropout = Dropout(dropout)

    def enter(self, x: Tensor) -> Tensor:
        """Return the sublayer's input."""
        return self.norm(x) if self.pre_norm else x

    def leave(self, x: Tensor, update: Tensor) -> Tensor:
        """Add the sublayer's output."""
        x = x + self.dropout(update)
        return x if self.pre_norm else self.norm(x)

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        return self.leave(x, sublayer(self.enter(x)))


class FeedForward(nn.Module):
    """The position-wise sublayer, with its residual."""

    def __init__(self, dim: int, hidden_dim: int, *, dropout: float, pre_norm: bool) -> None:
        super().__init__()
        self.layers = nn.Sequential(linear(dim, hidden_dim), nn.ReLU(inplace=True), linear(hidden_dim, dim))
        self.residual = Residual(dim, dropout=dropout, pre_norm=pre_norm)

    def forward(self, x: Tensor) -> Tensor:
        return self.residual(x, self.layers)


class RelationLayer(nn.Module):
    """One block of the graph encoder."""

    def __init__(self, attention: RelationAttention, dim: int, ffn_dim: int, *, dropout: float, pre_norm: bool) -> None:
        super().__init__()
        self.attention = attention
        self.residual = Residual(dim, dropout=dropout, pre_norm=pre_norm)
        self.feed_forward = FeedForward(dim, ffn_dim, dropout=dropout, pre_norm=pre_norm)

    def forward(
        self, x: Tensor, relations: Relations | None, padding: Tensor, need_weights: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """Map states [B, N, D] to new states, and to attention weights [B, H, N, N] if asked."""
        update, weights = self.attention(self.residual.enter(x), relations, padding, need_weights=need_weights)
        return self.feed_forward(self.residual.leave(x, update)), weights


class DecoderLayer(nn.Module):
    """Attention over the tokens so far, attention over the nodes, and a feed-forward sublayer."""

    def __init__(
        self,
        dim: int,
        ffn_dim: int,
        heads: int,
        *,
        node_dim: int,
        dropout: float,
        attention_dropout: float,
        pre_norm: bool,
    ) -> None:
        super().__init__()
        self.token_attention = MultiheadAttention(dim, heads, dropout=attention_dropout)
        self.token_residual = Residual(dim, dropout=dropout, pre_norm=pre_norm)
        self.node_attention = MultiheadAttention(
            dim,
            heads,
            kdim=node_dim,
            vdim=node_dim,
            dropout=attention_dropout,
            encoder_decoder_attention=True,
        )
        self.node_residual = Residual(dim, dropout=dropout, pre_norm=pre_norm)
        self.feed_forward = FeedForward(dim, ffn_dim, dropout=dropout, pre_norm=pre_norm)

    def forward(
        self,
        x: Tensor,
        tokens: Tensor | None,
        future: Tensor | None,
        nodes: Tensor,
        padding: Tensor,
        cache: dict[str, Any] | None,
    ) -> Tensor:
        """Update x [T, B, D] from `tokens` [T, B, D] (x itself if None) and `nodes` [N, B, node_dim]."""
        query = self.token_residual.enter(x)
        keys = query if tokens is None else tokens
        update, _ = self.token_attention(
            query, keys, keys, incremental_state=cache, need_weights=False, attn_mask=future
        )
        x = self.token_residual.leave(x, update)
        update, _ = self.node_attention(
            self.node_residual.enter(x),
            nodes,
            nodes,
            key_padding_mask=padding,
            incremental_state=cache,
            need_weights=False,
            static_kv=cache is not None,
        )
        return self.feed_forward(self.node_residual.leave(x, update))
