"""A learned mix of a frozen encoder's layers."""

import torch
from torch import Tensor, nn

from fairseq_graph.modules.embedding import linear

__all__ = ["LayerMix", "MixedFeatures"]


class LayerMix(nn.Module):
    """h = gamma * sum_l s_l h_l, where s = softmax(a)."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.scores = nn.Parameter(torch.zeros(layers))
        self.gamma = nn.Parameter(torch.ones(1))

    def weights(self) -> Tensor:
        """Return s, as [layers]."""
        return self.scores.softmax(dim=0)

    def forward(self, layers: Tensor) -> Tensor:
        """Map [W, layers, D], in any precision, to [W, D]."""
        weights = (self.gamma * self.weights()).expand(len(layers), 1, -1)
        return torch.bmm(weights, layers.to(weights.dtype)).squeeze(1)


class MixedFeatures(nn.Module):
    """The mix of each node's layers, projected and laid out like the batch."""

    def __init__(self, layers: int, input_dim: int, output_dim: int, *, dropout: float) -> None:
        super().__init__()
        self.mix = LayerMix(layers)
        self.dropout = nn.Dropout(dropout)
        self.projection = linear(input_dim, output_dim)

    def forward(self, layers: Tensor, present: Tensor) -> Tensor:
        """Map the layers [W, layers, input_dim] of the W nodes that are `present` [B, N] to [B, N, output_dim]."""
        x = self.projection(self.dropout(self.mix(layers)))
        return x.new_zeros(*present.shape, x.size(1)).masked_scatter(present.unsqueeze(2), x)
