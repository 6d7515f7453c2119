"""A graph as T5's pieces, each of which is tied to a node."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairseq_graph.data.t5_pieces import Pieces, respell
from fairseq_graph.data.vocabulary import EOS
from fairseq_graph.graph import Edge, Graph
from fairseq_graph.transforms.linearization import linearize

__all__ = ["KIND_COUNT", "LINEARIZATIONS", "NODE", "Source", "write_source"]

LINEARIZATIONS = ("auto", "nested", "triples")

# What a piece spells: a node's label, the label of an edge that leads to the node, or punctuation.
KIND_COUNT = 3
NODE, EDGE, MARK = range(KIND_COUNT)

_LINKS = ("next-word", "next-piece")
_CAMEL_CASE = re.compile(r"(?<=[a-z0-9])[A-Z](?=[a-z])")


class Source(NamedTuple):
    """The encoder's input for one graph.

    Attributes:
        table: [3, pieces]: the id, the anchor (1 + the node, or 0 for the global node) and the kind.
        stand_ins: The words that were transliterated.
    """

    table: np.ndarray
    stand_ins: dict[str, str]


class _Span(NamedTuple):
    content: str | list[int]
    node: int
    kind: int


def write_source(graph: Graph, pieces: Pieces, *, linearization: str, prefix: str) -> Source:
    """Linearise a transformed graph. `auto` keeps a word order, nests a rooted graph, and lists any other."""
    graph, first_nodes = _join_labels(graph)
    if linearization == "auto" and graph.order is not None:
        nodes = sorted(range(len(graph.nodes)), key=graph.order.__getitem__)
        spans = [_Span(graph.nodes[node], node, NODE) for node in nodes]
    elif linearization == "nested" or (linearization == "auto" and graph.root is not None):
        spans = list(_nested(graph, pieces))
    else:
        spans = list(_triples(graph, pieces))

    stand_ins = pieces.stand_ins(span.content for span in spans if isinstance(span.content, str))
    rows = [(id_, 0, MARK) for id_ in pieces.encode(prefix)]
    for content, node, kind in spans:
        ids = pieces.encode(respell(content, stand_ins)) if isinstance(content, str) else content
        rows += [(id_, 1 + first_nodes[node], kind) for id_ in ids]
    return Source(np.array([*rows, (EOS, 0, MARK)], dtype=np.int32).T, stand_ins)


def _join_labels(graph: Graph) -> tuple[Graph, list[int]]:
    """Make one node again of a label that the transforms split. Also return each label's first node."""
    origins = graph.node_map
    links = {
        edge
        for edge in graph.edges
        if origins and edge.label in _LINKS and origins[edge.source] == origins[edge.target]
    }
    later = {edge.target for edge in links if edge.source < edge.target}
    firsts = [node for node in range(len(graph.nodes)) if node not in later]
    if not later:
        return graph, firsts
    place = {first: number for number, first in enumerate(firsts)}
    ends = [*firsts[1:], len(graph.nodes)]
    joined = Graph(
        nodes=tuple(" ".join(graph.nodes[first:end]) for first, end in zip(firsts, ends, strict=True)),
        edges=tuple(Edge(place[a], label, place[b]) for a, label, b in graph.edges if b not in later),
        root=None if graph.root is None else place[graph.root],
        order=None if graph.order is None else tuple(graph.order[first] for first in firsts),
    )
    return joined, firsts


def _readable(relation: str) -> str:
    return _CAMEL_CASE.sub(lambda capital: " " + capital[0].lower(), relation).replace("_", " ")


def _triples(graph: Graph, pieces: Pieces) -> Iterator[_Span]:
    for source, label, target in graph.edges:
        yield _Span([pieces.head], source, MARK)
        yield _Span(graph.nodes[source], source, NODE)
        yield _Span([pieces.relation], target, EDGE)
        yield _Span(_readable(label), target, EDGE)
        yield _Span([pieces.tail], target, MARK)
        yield _Span(graph.nodes[target], target, NODE)
    linked = {node for edge in graph.edges for node in (edge.source, edge.target)}
    for node, label in enumerate(graph.nodes):
        if node not in linked:
            yield _Span([pieces.head], node, MARK)
            yield _Span(label, node, NODE)


def _nested(graph: Graph, pieces: Pieces) -> Iterator[_Span]:
    """A role and an opening bracket belong to the next node, and a closing bracket to the node it closes."""
    colon, closing = pieces.continuation(":"), pieces.continuation(")")
    waiting: list[str] = []
    opened: list[int] = []
    for token, node in linearize(graph):
        if node >= 0:
            for earlier in waiting:
                if earlier == "(":
                    opened.append(node)
                    yield _Span(earlier, node, MARK)
                else:
                    yield _Span(colon, node, EDGE)
                    yield _Span(_readable(earlier[1:]), node, EDGE)
            waiting.clear()
            yield _Span(token, node, NODE)
        elif token == ")":
            yield _Span(closing, opened.pop(), MARK)
        else:
            waiting.append(token)
