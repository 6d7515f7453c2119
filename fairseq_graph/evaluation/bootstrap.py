"""The paired bootstrap: would the gap between two systems survive another test set of the same kind?"""

import logging
from typing import NamedTuple

import numpy as np

from fairseq_graph.errors import UserError
from fairseq_graph.evaluation.scores import Scores

__all__ = ["Difference", "paired_bootstrap"]

logger = logging.getLogger(__name__)

_FEW_INPUTS = 30


class Difference(NamedTuple):
    """A system's score less the other's, its 95% percentile interval, and the two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


def paired_bootstrap(system: Scores, other: Scores, *, samples: int = 1000, seed: int = 1) -> dict[str, Difference]:
    """Compare two results of `score` on the same inputs, for each metric that both have."""
    if (system.protocol, system.inputs) != (other.protocol, other.inputs):
        raise UserError(
            f"cannot pair {system.inputs} outputs under the protocol {system.protocol} "
            f"with {other.inputs} under {other.protocol}"
        )
    if samples < 1 or seed < 0:
        raise UserError(f"samples must be 1 or more and seed 0 or more, not {samples} and {seed}")
    size = system.inputs
    if size < _FEW_INPUTS:
        logger.warning("a bootstrap over only %d inputs gives p-values that are too small", size)

    random = np.random.default_rng(seed)
    gaps: dict[str, list[float]] = {name: [] for name in system if name in other}
    for _ in range(samples):
        draws = np.bincount(random.integers(size, size=size), minlength=size)
        for name, sampled in gaps.items():
            first, second = (
                metric.formula((draws @ metric.counts).tolist())
                for metric in (system.metrics[name], other.metrics[name])
            )
            sampled.append(first - second)
    return {name: _summarise(system[name] - other[name], np.array(sampled)) for name, sampled in gaps.items()}


def _summarise(observed: float, sampled: np.ndarray) -> Difference:
    # Moved to centre on zero, the resampled gaps are what equal systems would give. Ties count, so
    # that a system compared with itself gets 1.
    as_large = int((np.abs(sampled - observed) >= abs(observed) - 1e-9).sum())
    low, high = np.percentile(sampled, [2.5, 97.5]).tolist()
    return Difference(observed, low, high, (as_large + 1) / (len(sampled) + 1))
