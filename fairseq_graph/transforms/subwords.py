"""Byte-pair encoding of targets and nodes, with subword-nmt."""

import contextlib
import io
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.reserved import is_reserved
from fairseq_graph.transforms.rewriting import split_nodes
from fairseq_graph.transforms.tokenization import Tokenize, join_subwords

__all__ = ["Subwords"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subwords(Transform):
    """Split targets and nodes with the same merges, so that a word is copied piece by piece.

    Attributes:
        merges: The lines of a subword-nmt codes file, version 0.2.
        whole_labels: Labels that are never split. Merges learnt from the targets alone would shatter
            the source language's common words, which are translated rather than copied.
        link: Whether `next-piece` edges join a node's pieces. Unparsed text stays without edges.
    """

    name = "bpe"
    merges: list[str]
    whole_labels: list[str]
    link: bool

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "Subwords | None":
        if not options.bpe_merges:
            return None
        if corpus.find(Tokenize).presplit:
            logger.warning("--bpe-merges is ignored for targets that are already split with @@")
            return None
        words: Counter[str] = Counter()
        labels: Counter[str] = Counter()
        copied: Counter[str] = Counter()
        for graph in corpus:
            tokens = " ".join(graph.text).split()
            words.update(tokens)
            if options.bpe_joint:
                words.update(" ".join(graph.nodes).split())
            else:
                labels.update(set(graph.nodes))
                copied.update(set(graph.nodes).intersection(tokens))
        merges = _learn(words, options.bpe_merges)
        logger.info("learnt %d of %d BPE merges from %d words", len(merges), options.bpe_merges, len(words))
        whole = sorted(label for label, count in labels.items() if count >= 5 and 10 * copied[label] < count)
        return cls(merges, whole, link=corpus.kind != "words" or any(each.edges for each in corpus.sample))

    @cached_property
    def _split_word(self) -> Callable[[str], tuple[str, ...]]:
        from subword_nmt.apply_bpe import encode

        ranks = {tuple(merge.split(" ")): rank for rank, merge in reversed(list(enumerate(self.merges)))}

        @lru_cache(maxsize=2**17)  # The library's own cache has no bound.
        def split_word(word: str) -> tuple[str, ...]:
            if is_reserved(word):
                return (word,)
            *pieces, last = encode(word, ranks, {}, None, "@@", (0, 2), {})
            return (*(piece + "@@" for piece in pieces), last)

        return split_word

    @cached_property
    def _whole(self) -> frozenset[str]:
        return frozenset(self.whole_labels)

    def _split(self, text: str) -> list[str]:
        return [piece for word in text.split() for piece in self._split_word(word)]

    def apply(self, graph: Graph) -> Graph:
        pieces = [[label] if label in self._whole else self._split(label) or [label] for label in graph.nodes]
        graph = split_nodes(graph, pieces, link="next-piece" if self.link else None)
        return replace(graph, text=tuple(" ".join(self._split(text)) for text in graph.text))

    def restore(self, tokens: list[str], prepared: Graph) -> list[str]:
        return join_subwords(tokens)


def _learn(words: Counter[str], count: int) -> list[str]:
    from subword_nmt.learn_bpe import learn_bpe

    lines = [f"{word} {n}" for word, n in sorted(words.items()) if len(word) > 1 and not is_reserved(word)]
    if not lines:
        return []
    codes = io.StringIO()
    with contextlib.redirect_stderr(io.StringIO()):  # It always draws a progress bar.
        learn_bpe(lines, codes, count, is_dict=True)
    return codes.getvalue().splitlines()[1:]
