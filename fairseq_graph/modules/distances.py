"""Learned vectors for the distance between two words."""

import torch
from torch import Tensor, nn

__all__ = ["DistanceTable"]

# Lets Adam move these few numbers as fast as the sums of products that they are added to.
_SCALE = 8


class DistanceTable(nn.Module):
    """A vector for each signed distance between two words. Distances past `reach` share one."""

    def __init__(self, reach: int, dim: int, *, std: float = 0.0) -> None:
        super().__init__()
        self.reach = reach
        self.table = nn.Parameter(torch.randn(2 * reach + 1, dim) * std / _SCALE)

    def forward(self, origins: Tensor, width: int) -> Tensor:
        """Map word indices [P] to the vectors [P, width, dim] of each word's distance from them."""
        distances = torch.arange(width, device=origins.device) - origins.unsqueeze(1)
        return nn.functional.embedding(distances.clamp(-self.reach, self.reach) + self.reach, self.table * _SCALE)
