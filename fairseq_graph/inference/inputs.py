"""The forms in which Python callers may give graphs."""

import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairseq_graph.errors import InputError, Location
from fairseq_graph.formats import check_graph, parse_line
from fairseq_graph.formats.record import quote
from fairseq_graph.formats.triples import link_triples
from fairseq_graph.graph import Graph

__all__ = ["GraphInput", "Graphs", "as_graphs"]

logger = logging.getLogger(__name__)

GraphInput = str | Graph | Mapping[str, Any] | Sequence[Sequence[str | int | float]]
Graphs = GraphInput | Iterable[GraphInput | None]

_FORMS = "a PENMAN or JSON string, a dict, a list of triples or a Graph"


def as_graphs(graphs: Graphs, graph_format: str | None) -> list[Graph | None]:
    """Return checked graphs for a model trained on `graph_format`. One graph counts as a list of one."""
    if isinstance(graphs, str | Graph | Mapping):
        values: list[Any] = [graphs]
    elif isinstance(graphs, Iterable) and not isinstance(graphs, bytes):
        values = list(graphs)
        if values and _is_triple(values[0]):
            values = [values]
    else:
        raise InputError(f"expected a list of graphs, each {_FORMS}, not {quote(graphs)}")
    return [
        None if value is None else _as_graph(value, graph_format, Location(f"graphs[{index}]"))
        for index, value in enumerate(values)
    ]


def _is_triple(value: Any) -> bool:
    """A graph is never a flat list, so a list of such lists is one graph and not several."""
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], str | int | float)


def _as_graph(value: Any, graph_format: str | None, place: Location) -> Graph:
    if isinstance(value, Mapping):
        try:
            value = json.dumps({key: item for key, item in value.items() if key != "text"})
        except (TypeError, ValueError) as error:
            raise InputError(f"a dict must hold JSON values only ({error})", place) from None
    if isinstance(value, str):
        return parse_line(value.replace("\r\n", "\n"), place, graph_format)
    if isinstance(value, list | tuple):
        try:
            value = link_triples(value)
        except InputError as error:
            raise InputError(error.cause, place) from None
    if not isinstance(value, Graph):
        raise InputError(f"expected {_FORMS}, not {quote(value)}", place)
    return check_graph(replace(value, text=(), location=value.location or place), logger.warning)
