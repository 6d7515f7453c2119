"""The output layer: a mixture of generating a word and copying a node's label."""

import math

import torch
from torch import Tensor, nn

from fairseq_graph.modules.embedding import linear

__all__ = ["CopyHead", "mix_copies"]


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
    return nn.functional.pad(generating, (0, size - generating.size(-1)), value=-math.inf).scatter_(
        -1, columns, mixed
    )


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
        self.dropout = nn.Dropout(dropout)
        self.hidden = linear(dim, output_dim)
        self.gate = linear(output_dim, 2) if copies else None
        self.words = (
            None if tied else nn.Parameter(torch.randn(generated_size, output_dim) * output_dim**-0.5)
        )
        self.word_bias = nn.Parameter(torch.zeros(generated_size))
        banned = torch.zeros(generated_size, dtype=torch.bool)
        banned[list(never_generated)] = True
        self.banned: Tensor
        self.register_buffer("banned", banned, persistent=False)

    def forward(
        self, states: Tensor, nodes: Tensor, padding: Tensor, copying: dict[str, Tensor], embeddings: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return float32 log-probabilities [B, T, V + K] and the attention [B, T, N].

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
            return generating, attention

        gate = self.gate(hidden).log_softmax(dim=-1, dtype=torch.float32)
        mass = attention.new_zeros(*states.shape[:2], copying["ids"].size(1))  # [B, T, C]
        mass = mass.scatter_add(-1, copying["index"].unsqueeze(1).expand_as(attention), attention)
        # The logarithm of an exact zero would make the gradient NaN.
        copied = gate[..., 1:] + mass.clamp_min(1e-30).log()
        size = embeddings.size(0) + copying["slot_spellings"].size(1)
        return mix_copies(generating + gate[..., :1], copied, copying["ids"], size, self.padding), attention
