"""METEOR from NLTK, an optional extra."""

import logging
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU

from fairseq_graph.evaluation.metric import Metric
from fairseq_graph.evaluation.protocols import TextProtocol

__all__ = ["meteor_metric"]

logger = logging.getLogger(__name__)


def meteor_metric(outputs: Sequence[str], references: Sequence[Sequence[str]], protocol: TextProtocol) -> Metric | None:
    """Return the mean of the sentence scores, or None, with one warning, without NLTK or WordNet."""
    wordnet = _load_wordnet()
    if wordnet is None:
        return None
    import nltk
    from nltk.translate.meteor_score import meteor_score

    # NLTK stems and looks up a word anew each time that it meets it.
    stemmer = SimpleNamespace(stem=cache(nltk.PorterStemmer().stem))
    synonyms = SimpleNamespace(synsets=cache(wordnet.synsets))
    tokenize = BLEU(tokenize=protocol.tokenize).tokenizer
    scores = [
        meteor_score(
            [tokenize(text).split() for text in texts],
            tokenize(output).split(),
            stemmer=stemmer,
            wordnet=synonyms,
        )
        for output, texts in zip(outputs, references, strict=True)
    ]
    return Metric(
        np.array([(score, 1.0) for score in scores]),
        lambda sums: 100 * sums[0] / sums[1],
        f"{protocol.signature}|case:lc|tok:{protocol.tokenize}|stem:porter"
        f"|wordnet:{wordnet.get_version()}|mean:sentence|nltk:{nltk.__version__}",
    )


@cache
def _load_wordnet() -> Any:
    try:
        from nltk.corpus import wordnet

        wordnet.ensure_loaded()
    except ImportError:
        logger.warning("no METEOR: NLTK is missing; run `pip install 'fairseq-graph[meteor]'`")
    except LookupError:
        logger.warning("no METEOR: NLTK's WordNet data is missing; run `python -m nltk.downloader wordnet`")
    else:
        return wordnet
    return None
