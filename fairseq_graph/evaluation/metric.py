"""A metric as counts that add up, so that any subset or resample of a test set is cheap to score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

__all__ = ["METRIC_TITLES", "Metric"]

METRIC_TITLES = {
    "bleu": "BLEU",
    "bleu1": "BLEU-1",
    "chrf++": "chrF++",
    "meteor": "METEOR",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}


@dataclass(frozen=True, eq=False)
class Metric:
    """One metric's view of one system.

    Attributes:
        counts: The sufficient statistics, one row for each input.
        formula: Turns a sum of rows into a score from 0 to 100.
        signature: Says how the score was computed.
    """

    counts: np.ndarray
    formula: Callable[[list[float]], float]
    signature: str

    def total(self, inputs: Sequence[int] | None = None) -> float:
        """Return the corpus score of the given inputs, or of all."""
        rows = self.counts if inputs is None else self.counts[list(inputs)]
        return self.formula(rows.sum(axis=0).tolist())

    def by_input(self) -> list[float]:
        """Return each input's own score."""
        return [self.formula(row) for row in self.counts.tolist()]
