"""A GRU that attends to the nodes before each step, after Bahdanau et al."""

import math

import torch
from torch import Tensor, nn

from fairseq_graph.modules.embedding import linear

__all__ = ["AttentiveGru"]


class AttentiveGru(nn.Module):
    """s_t = GRU(s_{t-1}, [x_t; c_t]), where c_t weighs the nodes h_j by softmax(v . tanh(W [s_{t-1}; x_t] + U h_j))."""

    def __init__(self, dim: int, *, node_dim: int, attention_dropout: float) -> None:
        super().__init__()
        self.query = linear(2 * dim, dim)
        self.key = linear(node_dim, dim, bias=False)
        self.score = linear(dim, 1, bias=False)
        self.attention_dropout = nn.Dropout(attention_dropout)
        self.cell = nn.GRUCell(dim + node_dim, dim)

    def forward(self, x: Tensor, state: Tensor, nodes: Tensor, keys: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """Return the states [B, T, D] and contexts [B, T, node_dim] for x [B, T, D], starting from `state` [B, D].

        `keys` is `self.key(nodes)`, which search computes only once.
        """
        states, contexts = [], []
        for token in x.unbind(1):
            query = self.query(torch.cat([state, token], dim=1)).unsqueeze(1)  # [B, 1, D]
            scores = self.score((keys + query).tanh()).squeeze(2).masked_fill(padding, -math.inf)  # [B, N]
            context = (self.attention_dropout(scores.softmax(dim=1)).unsqueeze(1) @ nodes).squeeze(1)
            state = self.cell(torch.cat([token, context], dim=1), state)
            states.append(state)
            contexts.append(context)
        return torch.stack(states, dim=1), torch.stack(contexts, dim=1)
