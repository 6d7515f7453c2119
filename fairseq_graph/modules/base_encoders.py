"""The lecture's base encoders, which read nodes as a sequence and ignore the edges."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from fairseq_graph.modules.embedding import linear

__all__ = ["BiRnnLayer", "ConvolutionLayer", "Residual", "SequenceEncoder"]

_CELLS = {"gru": nn.GRU, "lstm": nn.LSTM}


class Residual(nn.Module):
    """LayerNorm(x + dropout(layer(x, context)))."""

    def __init__(self, layer: nn.Module, dim: int, dropout: float) -> None:
        super().__init__()
        self.layer = layer
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(dim)

    def forward(self, x: Tensor, context: object) -> Tensor:
        return self.norm(x + self.dropout(self.layer(x, context)))


class ConvolutionLayer(nn.Module):
    """A ReLU over a window of odd `width`, with zeros beyond each end of the sentence."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.width = width
        # A matrix product, because cuDNN would plan a convolution anew for each shape of batch.
        self.window = linear(width * dim, dim)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        """Map x [B, N, D] to [B, N, D]."""
        reach = self.width // 2
        padded = nn.functional.pad(x.masked_fill(padding.unsqueeze(2), 0), (0, 0, reach, reach))
        windows = torch.cat([padded[:, start : start + x.size(1)] for start in range(self.width)], dim=2)
        return self.window(windows).relu()


class BiRnnLayer(nn.Module):
    """A GRU or LSTM in each direction, each with half of the units."""

    def __init__(self, dim: int, cell: str) -> None:
        super().__init__()
        self.rightwards = _CELLS[cell](dim, dim - dim // 2, batch_first=True)
        self.leftwards = _CELLS[cell](dim, dim // 2, batch_first=True)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        """Map x [B, N, D] to [B, N, D]."""
        # Mirroring each sentence leaves its padding last. Packing would make the GPU wait for the lengths.
        steps = torch.arange(x.size(1), device=x.device)
        mirror = torch.where(padding, steps, (~padding).sum(dim=1, keepdim=True) - 1 - steps)  # [B, N]
        # Autocast would run cuDNN in float16, with no loss scaling, and many CPUs have no bfloat16 LSTM.
        with torch.autocast(x.device.type, enabled=False):
            x = x.to(next(self.parameters()).dtype)
            rightwards, _ = self.rightwards(x)
            leftwards, _ = self.leftwards(_permute(x, mirror))
        return torch.cat([rightwards, _permute(leftwards, mirror)], dim=2)


class SequenceEncoder(nn.Module):
    """Residual layers over the nodes in word order. With no layers it is a bag of words."""

    def __init__(self, layers: Iterable[nn.Module], dim: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Residual(layer, dim, dropout) for layer in layers)

    def forward(self, x: Tensor, padding: Tensor, positions: Tensor) -> Tensor:
        """Map x [B, N, D] to [B, N, D], with each node in its own row."""
        if not self.layers:
            return x
        order = _reading_order(positions, padding)
        x = _permute(x, order)
        for layer in self.layers:
            x = layer(x, padding)
        return _permute(x, order.argsort(dim=1))


def _reading_order(positions: Tensor, padding: Tensor) -> Tensor:
    """Positions that all differ are a word order. Others are depths, and the nodes then stay as listed."""
    ranked, order = positions.masked_fill(padding, torch.iinfo(positions.dtype).max).sort(dim=1, stable=True)
    tied = ((ranked[:, 1:] == ranked[:, :-1]) & ~padding[:, 1:]).any(dim=1, keepdim=True)
    return torch.where(tied, torch.arange(order.size(1), device=order.device), order)


def _permute(x: Tensor, order: Tensor) -> Tensor:
    return x.gather(1, order.unsqueeze(2).expand_as(x))
