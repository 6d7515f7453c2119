"""Change a graph's nodes while everything that refers to them stays right."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from fairseq_graph.graph.value import Edge, Graph

__all__ = ["node_facts", "split_nodes"]


def node_facts(graph: Graph, origins: Sequence[int]) -> dict:
    """Return the `features` and `node_map` of new nodes, given the old node of each, or -1 for none."""
    as_read = graph.node_map or range(len(graph.nodes))
    features = {
        name: tuple(values[old] if old >= 0 else "_" for old in origins) for name, values in graph.features.items()
    }
    return {"features": features, "node_map": tuple(as_read[old] if old >= 0 else -1 for old in origins)}


def split_nodes(graph: Graph, pieces: Sequence[Sequence[str]], link: str | None) -> Graph:
    """Replace each node with its pieces; a node with none is removed, with its edges.

    The first piece takes over the node's edges, and an edge labelled `link` leads to each next piece.
    """
    nodes = tuple(piece for group in pieces for piece in group)
    if all(len(group) == 1 for group in pieces):
        return graph if nodes == graph.nodes else replace(graph, nodes=nodes)
    origins = [old for old, group in enumerate(pieces) for _ in group]
    first = [0, *accumulate(map(len, pieces))]

    def moved(edges: Iterable[Edge]) -> tuple[Edge, ...]:
        return tuple(Edge(first[a], label, first[b]) for a, label, b in edges if pieces[a] and pieces[b])

    edges = moved(graph.edges)
    if link is not None:
        edges += tuple(Edge(i - 1, link, i) for i in range(1, len(nodes)) if origins[i - 1] == origins[i])
    return replace(
        graph,
        nodes=nodes,
        edges=edges,
        root=None if graph.root is None else first[graph.root],
        order=None if graph.order is None else _spread(graph.order, pieces),
        edge_sets={name: moved(each) for name, each in graph.edge_sets.items()},
        **node_facts(graph, origins),
    )


def _spread(order: Sequence[int], pieces: Sequence[Sequence[str]]) -> tuple[int, ...]:
    """Give each piece a position of its own. Nodes that shared a position still start together."""
    widths: dict[int, int] = {}
    for position, group in zip(order, pieces, strict=True):
        widths[position] = max(widths.get(position, 0), len(group))
    starts, shift = {}, 0
    for position in sorted(widths):
        starts[position] = position + shift
        shift += widths[position] - 1
    return tuple(starts[at] + i for at, group in zip(order, pieces, strict=True) for i in range(len(group)))
