"""Cai and Lam's relation encoder: a bidirectional GRU over the shortest path between two nodes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fairseq_graph.graph.paths import step_count
from fairseq_graph.modules.trie_gru import trie_gru

__all__ = ["RelationEncoder", "Relations"]


class Relations(NamedTuple):
    """The relation r_ij of graph b is `vectors[index[b, i, j]]`."""

    vectors: Tensor  # [P, 2 * hidden_dim]
    index: Tensor  # type: ignore[assignment]  # [B, N, N]


class RelationEncoder(nn.Module):
    """Encode each distinct path of a batch once.

    A pair with tied paths gets one of them at random in training, and their mean otherwise or with
    `sample_ties=False`. Dropout falls on the step embeddings, with one mask for all uses in a batch.
    """

    def __init__(
        self,
        edge_label_count: int,
        *,
        embed_dim: int,
        hidden_dim: int,
        dropout: float,
        sample_ties: bool = True,
    ) -> None:
        super().__init__()
        self.output_dim = 2 * hidden_dim
        self.sample_ties = sample_ties
        self.embed_steps = nn.Embedding(step_count(edge_label_count), embed_dim)
        self.dropout = nn.Dropout(dropout)
        # Forward then backward direction; in each the reset, update and candidate gates, as in nn.GRU.
        self.input_proj = nn.Linear(embed_dim, 2 * 3 * hidden_dim)
        self.recurrent_weight = nn.Parameter(torch.empty(2, 3 * hidden_dim, hidden_dim))
        self.recurrent_bias = nn.Parameter(torch.empty(2, 3 * hidden_dim))
        for parameter in (*self.input_proj.parameters(), self.recurrent_weight, self.recurrent_bias):
            nn.init.uniform_(parameter, -(hidden_dim**-0.5), hidden_dim**-0.5)

    def forward(self, paths: Mapping[str, Any]) -> Relations:
        """Encode the result of `collate_paths`."""
        step_gates = self.input_proj(self.dropout(self.embed_steps(paths["steps"])))
        vectors = trie_gru(step_gates, self.recurrent_weight, self.recurrent_bias, paths)
        index, sizes, members = paths["index"], paths["tie_sizes"], paths["tie_paths"]
        if not len(sizes):
            return Relations(vectors, index)

        if self.training and self.sample_ties:
            ties = index.take(paths["tied_pairs"]) - len(vectors)
            choices = (sizes.cumsum(0) - sizes)[ties] + torch.randint_like(ties, 1 << 30) % sizes[ties]
            index = index.flatten().index_copy(0, paths["tied_pairs"], members[choices]).view_as(index)
        else:
            ties = torch.repeat_interleave(sizes, output_size=len(members))
            sums = vectors.new_zeros(len(sizes), self.output_dim)
            sums.index_add_(0, ties, vectors.index_select(0, members))
            vectors = torch.cat([vectors, sums / sizes[:, None]])
        # Every layer projects every row, so it pays to drop those at which no pair points.
        used, index = torch.unique(index, return_inverse=True)
        return Relations(vectors.index_select(0, used), index)
