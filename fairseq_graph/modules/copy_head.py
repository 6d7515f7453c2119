"""The output layer: a mixture of generating a word and copying a node's label."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairseq_graph.modules.dropout import Dropout
from fairseq_graph.modules.embedding import linear

__all__ = ["CopyHead", "Mixture", "mix_copies"]


def mix_copies(generating: Tensor, copying: Tensor, copy_ids: Tensor, size: int, padding: int) -> Tensor:
    """Return log P(y) over `size` ids, as [B, T, size].

    Args:
        generating: [B, T, G], log(P(gen) gen(y)) for the first G ids.
        copying: [B, T, C], log(P(copy) * the attention on all nodes with that label).
        copy_ids: [B, C], the id of each distinct label, then `padding`.
    """
    columns = copy_ids.unsqueeze(1).expand_as(copying)
    in_vocabulary = columns < generating.size(-1)
    generated = generating.gather(-1, columns * in_vocabulary).masked_fill(~in_vocabulary, -math.inf)
    mixed = torch.logaddexp(generated, copying).masked_fill(columns == padding, -math.inf)
    return nn.functional.pad(generating, (0, size - generating.size(-1)), value=-math.inf).scatter_(-1, columns, mixed)


class Mixture(NamedTuple):
    """The parts of P(y), in float32. A loss reads a few numbers of them, which is far cheaper than mixing them all.

    Attributes:
        words: [B, T, G], log gen(y) for the first G ids.
        gate: [B, T, 1], log P(gen).
        copying: [B, T, C], as for `mix_copies`; None if the model does not copy.
        copy_ids: [B, C], the id of each distinct label, then `padding`.
    """

    words: Tensor
    gate: Tensor
    copying: Tensor | None
    copy_ids: Tensor
    size: int
    padding: int

    def log_probs(self) -> Tensor:
        """Return log P(y) for every id, as [B, T, size]."""
        if self.copying is None:
            return self.words
        return mix_copies(self.words + self.gate, self.copying, self.copy_ids, self.size, self.padding)

    def score(self, target: Tensor, smoothed_from: int | None) -> tuple[Tensor, Tensor | None]:
        """Return log P(target) [B, T] and, if asked, the mean of log P(y) over the ids from `smoothed_from` to G."""
        copy_ids = self.copy_ids.unsqueeze(1).expand(-1, target.size(1), -1)  # [B, T, C]
        ids = torch.cat([target.unsqueeze(-1), copy_ids], dim=-1)
        absent = (ids >= self.words.size(-1)) | (ids == self.padding)
        generated = self.words.gather(-1, ids.masked_fill(absent, 0)) + self.gate  # [B, T, 1 + C]
        scores = generated[..., 0].masked_fill(absent[..., 0], -math.inf)
        if self.copying is not None:
            scores = torch.logaddexp(scores, self.copying.masked_fill(copy_ids != ids[..., :1], -math.inf).amax(-1))
        if smoothed_from is None:
            return scores, None
        count = self.words.size(-1) - smoothed_from
        total = self.words[..., smoothed_from:].sum(-1) + count * self.gate.squeeze(-1)
        if self.copying is not None:
            # Copying raises a generated word's log-probability by log(1 + copied / generated).
            ratios = (self.copying - generated[..., 1:]).masked_fill(absent[..., 1:], -math.inf)
            total = total + nn.functional.softplus(ratios).sum(-1)
        return scores, total / count


class CopyHead(nn.Module):
    """One attention head over the nodes, a tanh layer, and a gate between generating and copying.

    With one head, the query and key projections multiply into one matrix, and so do the value and
    output projections. Nodes are then never projected, and beam search needs no cache here.
    """

    def __init__(
        self,
        dim: int,
        *,
        node_dim: int,
        output_dim: int,
        generated_size: int,
        never_generated: tuple[int, ...],
        padding: int,
        dropout: float,
        copies: bool,
        tied: bool,
    ) -> None:
        super().__init__()
        self.padding, self.generated_size = padding, generated_size
        self.query = linear(dim, node_dim)
        self.context = linear(node_dim, dim)
        self.norm = nn.LayerNorm(dim)
        self.dropout = Dropout(dropout)
        self.hidden = linear(dim, output_dim)
        self.gate = linear(output_dim, 2) if copies else None
        self.words = None if tied else nn.Parameter(torch.randn(generated_size, output_dim) * output_dim**-0.5)
        self.word_bias = nn.Parameter(torch.zeros(generated_size))
        banned = torch.zeros(generated_size, dtype=torch.bool)
        banned[list(never_generated)] = True
        self.banned: Tensor
        self.register_buffer("banned", banned, persistent=False)

    def forward(
        self, states: Tensor, nodes: Tensor, padding: Tensor, copying: dict[str, Tensor], embeddings: Tensor
    ) -> tuple[Mixture, Tensor]:
        """Return the distribution over V + K ids, and the attention [B, T, N].

        Args:
            states: [B, T, D], from the decoder.
            nodes: [B, N, node_dim], with `padding` [B, N].
            copying: The tensors of `CopyCodec.inputs`.
            embeddings: [V, output_dim], the decoder's input table, which a tied head scores with.
        """
        scores = (self.query(states) * nodes.size(-1) ** -0.5) @ nodes.transpose(1, 2)  # [B, T, N]
        attention = scores.float().masked_fill(padding.unsqueeze(1), -math.inf).softmax(dim=-1)
        states = self.norm(states + self.dropout(self.context(attention.to(nodes.dtype) @ nodes)))
        hidden = self.dropout(self.hidden(states).tanh())
        words = embeddings[: self.generated_size] if self.words is None else self.words
        logits = nn.functional.linear(hidden, words, self.word_bias.masked_fill(self.banned, -math.inf))
        generating = logits.log_softmax(dim=-1, dtype=torch.float32)
        if self.gate is None:
            certain, no_ids = torch.zeros_like(attention[..., :1]), padding.new_empty(len(states), 0, dtype=torch.long)
            return Mixture(generating, certain, None, no_ids, self.generated_size, self.padding), attention

        gate = self.gate(hidden).log_softmax(dim=-1, dtype=torch.float32)
        mass = attention.new_zeros(*states.shape[:2], copying["ids"].size(1))  # [B, T, C]
        mass = mass.scatter_add(-1, copying["index"].unsqueeze(1).expand_as(attention), attention)
        # The logarithm of an exact zero would make the gradient NaN.
        copied = gate[..., 1:] + mass.clamp_min(1e-30).log()
        size = embeddings.size(0) + copying["slot_spellings"].size(1)
        return Mixture(generating, gate[..., :1], copied, copying["ids"], size, self.padding), attention
