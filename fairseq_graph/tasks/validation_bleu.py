"""Corpus BLEU during validation, from counts that add up over batches and ranks."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from fairseq.logging import metrics
from sacrebleu import BLEU

__all__ = ["bleu_counts", "log_bleu"]

_ORDERS = range(1, 5)
_KEYS = (
    *(f"_bleu_correct_{order}" for order in _ORDERS),
    *(f"_bleu_total_{order}" for order in _ORDERS),
    "_bleu_output_length",
    "_bleu_reference_length",
)


def bleu_counts(outputs: Sequence[str], references: Sequence[Sequence[str]], *, lowercase: bool) -> dict[str, int]:
    """Return sacreBLEU's statistics for outputs that each have any number of references."""
    streams: list[Any] = list(zip_longest(*(each or [""] for each in references)))
    score = BLEU(lowercase=lowercase, force=True).corpus_score(outputs, streams)
    return dict(zip(_KEYS, (*score.counts, *score.totals, score.sys_len, score.ref_len), strict=True))


def log_bleu(logging_outputs: Sequence[Mapping[str, Any]]) -> None:
    """Add a step's statistics to the running `bleu` metric. Training steps have none."""
    if any(_KEYS[0] in log for log in logging_outputs):
        for key in _KEYS:
            metrics.log_scalar_sum(key, int(sum(log.get(key, 0) for log in logging_outputs)))
        metrics.log_derived("bleu", _corpus_bleu)


def _corpus_bleu(meters: Mapping[str, Any]) -> float:
    counts = [int(meters[key].sum) for key in _KEYS]
    return round(BLEU.compute_bleu(counts[:4], counts[4:8], counts[8], counts[9], smooth_method="exp").score, 2)
