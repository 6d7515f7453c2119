"""Counting a training corpus, and the vocabularies that follow from the counts."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from fairseq_graph.data.example import split_tokens
from fairseq_graph.data.manifest import CHARACTERS, EDGES, NODES, TEXT, edge_set_name, feature_name
from fairseq_graph.data.vocabulary import SPECIAL_COUNT, Vocabulary
from fairseq_graph.graph import Graph

__all__ = ["Counts", "Cutoff"]


@dataclass(frozen=True)
class Cutoff:
    """The lowest count that a symbol needs, and the largest size of its vocabulary (-1 for any)."""

    threshold: int = 1
    limit: int = -1


class Counts:
    """How often each node label, edge label, feature and target token occurs."""

    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._copied: Counter[str] = Counter()

    def add(self, graph: Graph) -> None:
        """Count one transformed graph."""
        self._counts[NODES].update(graph.nodes)
        self._counts[EDGES].update(edge.label for edge in graph.edges)
        for name, edges in graph.edge_sets.items():
            self._counts[edge_set_name(name)].update(edge.label for edge in edges)
        for name, values in graph.features.items():
            self._counts[feature_name(name)].update(values)
        copyable = set(graph.nodes)
        for reference in graph.text:
            tokens = split_tokens(reference)
            self._counts[TEXT].update(tokens)
            self._copied.update(filter(copyable.__contains__, tokens))

    def merge(self, other: "Counts") -> None:
        """Add the counts of another part of the corpus."""
        for name, counts in other._counts.items():
            self._counts[name].update(counts)
        self._copied.update(other._copied)

    def vocabularies(self, nodes: Cutoff, text: Cutoff) -> dict[str, Vocabulary]:
        """Return every vocabulary by name."""
        characters = Counter("".join([*self._counts[NODES], *self._counts[TEXT]]))
        own = {
            NODES: Vocabulary.from_counts(self._counts[NODES], threshold=nodes.threshold, limit=nodes.limit),
            TEXT: self._text_vocabulary(text),
            CHARACTERS: Vocabulary.from_counts(characters),
        }
        counted = sorted(self._counts.items())
        return {name: own[name] if name in own else Vocabulary.from_counts(counts) for name, counts in counted} | own

    def _text_vocabulary(self, cutoff: Cutoff) -> Vocabulary:
        """Words that often cannot be copied come first; other frequent words follow with count 0."""
        uncopied = self._counts[TEXT] - self._copied
        vocabulary = Vocabulary.from_counts(uncopied, threshold=cutoff.threshold, limit=cutoff.limit)
        frequent = Vocabulary.from_counts(self._counts[TEXT], threshold=cutoff.threshold)
        for word in frequent.symbols[SPECIAL_COUNT:]:
            if not 0 < cutoff.limit <= len(vocabulary):
                vocabulary.add_symbol(word, 0)
        return vocabulary
