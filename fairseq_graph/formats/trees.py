"""Dependency trees from each word's head and label."""

from collections.abc import Sequence

from fairseq_graph.formats.record import RawRecord, Warn, quote
from fairseq_graph.graph import Edge

__all__ = ["link_words"]


def link_words(
    heads: Sequence[str], labels: Sequence[str], offsets: Sequence[int], raw: RawRecord, warn: Warn
) -> tuple[tuple[Edge, ...], int]:
    """Return the edges from head to dependent, and the first root.

    Heads count words from 1, with 0 for a root. `offsets` says on which line of `raw` each is written.
    """
    size = len(heads)
    parents = [int(head) - 1 if head.isdecimal() and len(head) < 9 else size for head in heads]
    if max(parents) >= size:
        word = next(word for word, parent in enumerate(parents) if parent >= size)
        cause = f"the head of word {word + 1} is {quote(heads[word])}, not a number from 0 to {size}"
        raise raw.error(cause, offsets[word])

    roots = parents.count(-1)
    walked_from = [-1] * size
    for start in range(size):
        word = start
        while word >= 0 and walked_from[word] < 0:
            walked_from[word] = start
            word = parents[word]
        if word >= 0 and walked_from[word] == start:
            rootless = "" if roots else "the sentence has no root: "
            raise raw.error(f"{rootless}its heads form a cycle through word {word + 1}", offsets[word])
    if roots > 1:
        warn(f"{raw.location}: the sentence has {roots} roots; all of its trees are kept")
    edges = [Edge(parent, labels[word], word) for word, parent in enumerate(parents) if parent >= 0]
    return tuple(edges), parents.index(-1)
