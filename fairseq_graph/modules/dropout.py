"""Dropout that is cheap on a CPU."""

import torch
from torch import Tensor, nn

__all__ = ["Dropout"]

_LEVELS = 1 << 16


class Dropout(nn.Dropout):
    """On a CPU torch spends 64 random bits on a number and keeps a mask of floats. This spends 16 and keeps bytes.

    The rate is thus rounded to a multiple of 1/65536 there. Other devices use torch's own fused kernel.
    """

    def forward(self, x: Tensor) -> Tensor:
        dropped = round(self.p * _LEVELS)
        if not (self.training and x.is_cpu and 0 < dropped < _LEVELS):
            return super().forward(x)
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(1 << 63), None)
        kept = bits.view(torch.int16)[: x.numel()].view(x.shape) >= dropped - _LEVELS // 2
        # Bytes become floats much faster than booleans do.
        return (x * kept.view(torch.uint8)).mul_(_LEVELS / (_LEVELS - dropped))
