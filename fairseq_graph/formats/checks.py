"""The checks that every graph passes, whichever file or program it comes from."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from fairseq_graph.errors import InputError
from fairseq_graph.formats.record import Warn, quote
from fairseq_graph.graph import Edge, Graph
from fairseq_graph.graph.limits import MAX_EDGES, MAX_LABEL_LENGTH, MAX_NODES

__all__ = ["BLANK_LABEL", "as_list", "check_graph", "check_size"]

BLANK_LABEL = "_"

_NAME = re.compile("[A-Za-z0-9_-]{1,64}")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LINE_BREAK = re.compile("[\r\n]+[ \t\r\n]*")


def check_graph(graph: Graph, warn: Warn) -> Graph:
    """Return the graph in its regular form, or raise `InputError`.

    Lists become tuples, blank labels `_` and line breaks spaces. Blank references are dropped.
    A repeated edge counts once, with a warning.
    """
    if not isinstance(graph, Graph):
        raise InputError(f"expected a Graph, not {quote(graph)}")
    location = graph.location
    try:
        return _checked(graph, warn if location is None else lambda cause: warn(f"{location}: {cause}"))
    except InputError as error:
        raise InputError(error.cause, location) from None


def check_size(count: int, limit: int, things: str) -> None:
    """Refuse a graph with too many nodes or edges."""
    if count > limit:
        raise InputError(f"the graph has {count:,} {things}, over the limit of {limit:,}")


def as_list(value: Any, what: str) -> list[Any] | tuple[Any, ...]:
    """Refuse anything but a list or a tuple: a string above all, which would pass for its letters."""
    if not isinstance(value, list | tuple):
        raise InputError(f"{what} must be a list, not {quote(value)}")
    return value


def _checked(graph: Graph, warn: Warn) -> Graph:
    size = len(as_list(graph.nodes, "nodes"))
    if not size:
        raise InputError("the graph is empty")
    check_size(size, MAX_NODES, "nodes")
    nodes = _labels(graph.nodes, "nodes")
    references = (_line(text, "a reference").strip() for text in as_list(graph.text, "text"))
    return Graph(
        nodes=nodes,
        edges=_edges(graph.edges, nodes, "edges", warn),
        text=tuple(filter(None, references)),
        id=_line(graph.id, "id"),
        root=None if graph.root is None else _index(graph.root, 0, size, "root"),
        order=_indices(graph.order, size, 0, "order"),
        features={
            name: _labels(_per_node(values, size, f"features.{name}"), f"features.{name}")
            for name, values in _named(graph.features, "features").items()
        },
        edge_sets={
            name: _edges(edges, nodes, f"edge_sets.{name}", warn)
            for name, edges in _named(graph.edge_sets, "edge_sets").items()
        },
        metadata={
            _line(key, "a key of metadata"): _line(value, f"metadata {quote(key)}")
            for key, value in _mapping(graph.metadata, "metadata").items()
        },
        node_map=_indices(graph.node_map, size, -1, "node_map"),
        location=graph.location,
    )


def _line(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, not {quote(value)}")
    if value.isprintable():
        return value
    if match := _NOT_TEXT.search(value):
        raise InputError(f"{what} holds U+{ord(match[0]):04X}, which is not a character of text")
    # A copied label or a printed reference must not add a line to the output.
    return _LINE_BREAK.sub(" ", value)


def _label(value: Any, what: str) -> str:
    label = _line(value, f"a label in {what}")
    if len(label) > MAX_LABEL_LENGTH:
        raise InputError(f"the label {quote(label)} is over the limit of {MAX_LABEL_LENGTH:,} characters")
    return label if label.strip() else BLANK_LABEL


def _is_regular(label: Any) -> bool:
    return type(label) is str and 0 < len(label) <= MAX_LABEL_LENGTH and label[0] != " " and label.isprintable()


def _labels(values: Any, what: str) -> tuple[str, ...]:
    return tuple([value if _is_regular(value) else _label(value, what) for value in values])


def _index(value: Any, low: int, high: int, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) < high:
        raise InputError(f"{what} must be an index from {low} to {high - 1}, not {quote(value)}")
    return int(value)


def _indices(values: Any, size: int, low: int, what: str) -> tuple[int, ...] | None:
    if values is None:
        return None
    return tuple(
        value
        if type(value) is int and low <= value < MAX_NODES
        else _index(value, low, MAX_NODES, f"each item of {what}")
        for value in _per_node(values, size, what)
    )


def _per_node(values: Any, size: int, what: str) -> Any:
    if len(as_list(values, what)) != size:
        raise InputError(f"{what} has {len(values)} items for {size} nodes")
    return values


def _mapping(value: Any, what: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must map names to values, not be {quote(value)}")
    return value


def _named(value: Any, what: str) -> Mapping[str, Any]:
    for name in _mapping(value, what):
        # These names become parts of file names.
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(f"the name {quote(name)} in {what} must be 1 to 64 of A-Z, a-z, 0-9, _ and -")
    return value


def _edge(edge: Any, size: int, what: str) -> Edge:
    if not isinstance(edge, list | tuple) or len(edge) != 3:
        raise InputError(f"{what} must be [from, label, to], not {quote(edge)}")
    source = _index(edge[0], 0, size, f"the start of {what}")
    return Edge(source, _label(edge[1], what), _index(edge[2], 0, size, f"the end of {what}"))


def _edges(values: Any, nodes: tuple[str, ...], what: str, warn: Warn) -> tuple[Edge, ...]:
    check_size(len(as_list(values, what)), MAX_EDGES, what)
    size = len(nodes)
    edges: dict[Edge, None] = {}
    repeated = []
    for number, edge in enumerate(values, 1):
        if not (
            type(edge) is Edge
            and type(edge[0]) is type(edge[2]) is int
            and 0 <= edge[0] < size
            and 0 <= edge[2] < size
            and _is_regular(edge[1])
        ):
            edge = _edge(edge, size, f"item {number} of {what}")
        if edge in edges:
            repeated.append(edge)
        edges[edge] = None
    if repeated:
        source, label, target = repeated[0]
        more = f" (and {len(repeated) - 1} more)" if len(repeated) > 1 else ""
        shown = f"{quote(label)} from {quote(nodes[source])} to {quote(nodes[target])}"
        warn(f"the edge {shown} is repeated{more}; it counts once")
    return tuple(edges)
