"""Graphs from (subject, relation, object) triples."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fairseq_graph.errors import InputError
from fairseq_graph.formats.checks import check_graph, check_size
from fairseq_graph.formats.record import quote
from fairseq_graph.graph import Edge, Graph
from fairseq_graph.graph.limits import MAX_EDGES

__all__ = ["graph_from_triples", "link_triples", "number_as_label"]


def graph_from_triples(triples: Iterable[Sequence[str]]) -> Graph:
    """Build a checked graph with one node for each distinct subject or object, and no root."""
    return check_graph(link_triples(triples), logging.getLogger(__name__).warning)


def link_triples(triples: Any) -> Graph:
    """Like `graph_from_triples`, but leave the common checks to the caller."""
    if isinstance(triples, str | Mapping) or not isinstance(triples, Iterable):
        raise InputError(f"triples must be a list of [subject, relation, object], not {quote(triples)}")
    triples = list(triples)
    check_size(len(triples), MAX_EDGES, "triples")
    nodes: dict[str, int] = {}
    edges = []
    for number, triple in enumerate(triples, 1):
        if not isinstance(triple, list | tuple):
            raise InputError(f"triple {number} must be [subject, relation, object], not {quote(triple)}")
        if len(triple) != 3:
            raise InputError(f"triple {number} has {len(triple)} fields, not 3 (subject, relation, object)")
        fields = [number_as_label(field) for field in triple]
        for field in fields:
            if not isinstance(field, str):
                raise InputError(f"triple {number} holds {quote(field)} where a string or a number belongs")
        subject, relation, object_ = map(str.strip, fields)
        source = nodes.setdefault(subject, len(nodes))
        edges.append(Edge(source, relation, nodes.setdefault(object_, len(nodes))))
    return Graph(tuple(nodes), tuple(edges))


def number_as_label(value: Any) -> Any:
    """Spell out a number that stands where a label belongs, and leave anything else as it is."""
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value
