"""BLEU, BLEU-1 and chrF++, from sacreBLEU."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from fairseq_graph.evaluation.metric import Metric
from fairseq_graph.evaluation.protocols import TextProtocol

__all__ = ["overlap_metrics"]


def overlap_metrics(
    outputs: Sequence[str], references: Sequence[Sequence[str]], protocol: TextProtocol
) -> dict[str, Metric]:
    """Measure text that the protocol has already prepared."""

    def bleu(order: int) -> BLEU:
        return BLEU(
            lowercase=protocol.lowercase,
            tokenize=protocol.tokenize,
            smooth_method=protocol.smoothing,
            max_ngram_order=order,
            force=True,
        )

    def measure(scorer: BLEU | CHRF, settings: str = "") -> Metric:
        # sacreBLEU's own significance tests rest on these two methods; it has no public equivalent.
        counts = scorer._extract_corpus_statistics(outputs, list(zip_longest(*references)))
        return Metric(
            np.array(counts),
            lambda sums: scorer._compute_score_from_stats([int(count) for count in sums]).score,
            f"{protocol.signature}|{settings}{scorer.get_signature()}",
        )

    return {
        "bleu": measure(bleu(4)),
        "bleu1": measure(bleu(1), "order:1|"),
        "chrf++": measure(CHRF(word_order=2, lowercase=protocol.lowercase)),
    }
