"""Round numbers for a chart's axis."""

import math
from collections.abc import Sequence

__all__ = ["axis_ticks"]


def axis_ticks(series: Sequence[Sequence[float]]) -> list[float]:
    """Return two to seven evenly spaced round numbers that enclose every score."""
    low, high = min(map(min, series)), max(map(max, series))
    step = next((step for step in (1, 2, 5, 10) if high - low <= 4 * step), 20)
    last = max(1, math.ceil(round(high / step, 6)))
    return [step * tick for tick in range(min(math.floor(round(low / step, 6)), last - 1), last + 1)]
