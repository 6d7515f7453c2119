"""Cut row-wise work into blocks, so that its temporary tensors stay small."""

from collections.abc import Iterator

from torch import Tensor

__all__ = ["row_blocks"]

# Numbers in a block. A CPU wants them in its cache; a GPU wants few launches.
CPU_BLOCK_SIZE = 1 << 18
GPU_BLOCK_SIZE = 1 << 25


def row_blocks(width: int, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Split tensors of one length alike, for work that takes `width` numbers a row."""
    rows = max(1, (CPU_BLOCK_SIZE if tensors[0].is_cpu else GPU_BLOCK_SIZE) // width)
    return zip(*(tensor.split(rows) for tensor in tensors), strict=True)
