"""Lower-casing and truecasing, and their undoing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.reserved import GLUE, SPACE

__all__ = ["Casing"]

_LABELS = "cased_labels"


@dataclass(frozen=True)
class Casing(Transform):
    """Lower-case everything (`lower`), or give a sentence's first word its usual case (`truecase`).

    Attributes:
        forms: The commonest form of each word that the targets hold inside a sentence.
        common_words: Words that the targets mostly lower-case even where a label has a capital.
        capitalize: Whether most of the targets' sentences start with a capital.
    """

    name = "case"
    mode: str
    forms: list[str]
    common_words: list[str]
    capitalize: bool

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "Casing | None":
        if options.case == "keep":
            return None
        counts: Counter[str] = Counter()
        lowered: Counter[str] = Counter()
        capitals = 0
        for graph in corpus:
            cased = {label.lower() for label in graph.nodes if label != label.lower()}
            for tokens in map(str.split, graph.text):
                starts = set(_sentence_starts(tokens))
                inner = [token for i, token in enumerate(tokens) if i not in starts]
                counts.update(inner)
                for token in inner:
                    if token.lower() in cased:
                        lowered[token.lower()] += 1 if token.islower() else -1
                capitals += sum(tokens[i][0].isupper() - tokens[i][0].islower() for i in starts)
        best = {form.lower(): form for form in sorted(counts, key=lambda form: (counts[form], form))}
        common = sorted(+lowered) if options.case == "lower" else []
        return cls(options.case, sorted(best.values()), common, capitalize=capitals > 0)

    @cached_property
    def _usual(self) -> dict[str, str]:
        return {form.lower(): form for form in self.forms}

    @cached_property
    def _common(self) -> frozenset[str]:
        return frozenset(self.common_words)

    def apply(self, graph: Graph) -> Graph:
        if self.mode == "lower":
            return replace(
                graph,
                nodes=tuple(label.lower() for label in graph.nodes),
                text=tuple(text.lower() for text in graph.text),
                metadata={**graph.metadata, _LABELS: " ".join(graph.nodes)},
            )
        return replace(
            graph,
            nodes=graph.nodes if graph.order is None else tuple(self._truecase(list(graph.nodes))),
            # A word that the graph holds as it stands is a name, and must stay copyable.
            text=tuple(" ".join(self._truecase(text.split(), graph)) for text in graph.text),
        )

    def _truecase(self, tokens: list[str], graph: Graph | None = None) -> list[str]:
        labels = graph.nodes if graph is not None and graph.order is None else ()
        result = list(tokens)
        for i in _sentence_starts(tokens):
            lower = tokens[i].lower()
            if self.capitalize and self._usual.get(lower) == lower and tokens[i] not in labels:
                result[i] = lower if _capitalized(lower) == tokens[i] else tokens[i]
        return result

    def restore(self, tokens: list[str], prepared: Graph) -> list[str]:
        tokens = self._recase(tokens, prepared) if self.mode == "lower" else list(tokens)
        if self.capitalize:
            for i in list(_sentence_starts(tokens)):
                tokens[i] = _capitalized(tokens[i])
        return tokens

    def _recase(self, tokens: list[str], prepared: Graph) -> list[str]:
        """Trust two neighbouring labels most, then one label, then the training targets."""
        labels = prepared.metadata[_LABELS].split()
        # A source sentence's first capital says nothing about a word, unless nothing else is known.
        weak = set() if prepared.order is None else set(_sentence_starts(labels))
        usual = self._usual
        single = {label.lower(): label for label in labels if label.lower() not in usual}
        for i, label in enumerate(labels):
            if label != label.lower() and i not in weak and label.lower() not in self._common:
                single[label.lower()] = label
        result = [single.get(token) or usual.get(token, token) for token in tokens]
        pairs = {(a.lower(), b.lower()): (a, b) for i, (a, b) in enumerate(pairwise(labels)) if i not in weak}
        for i, pair in enumerate(pairwise(tokens)):
            if pair in pairs and pairs[pair][1][0].isupper():
                result[i : i + 2] = pairs[pair]
        return result


def _capitalized(token: str) -> str:
    """Leave words such as `mRNA` alone."""
    return token[0].upper() + token[1:] if token.islower() else token


def _sentence_starts(tokens: list[str]) -> Iterator[int]:
    """Yield the index of each sentence's first word, which may follow brackets and quotation marks."""
    waiting = True
    for i, token in enumerate(tokens):
        if token in (".", "!", "?"):
            waiting = token == "." or tokens[i + 1 : i + 2] not in (['"'], ["”"], ["“"])
        elif token == ":" and tokens[i + 1 : i + 2] in (['"'], ["“"], ["„"]):
            waiting = True
        elif token == GLUE and i and tokens[i - 1] in (".", "!", "?"):
            waiting = False
        elif waiting and token not in (GLUE, SPACE) and any(map(str.isalnum, token)):
            waiting = False
            yield i
