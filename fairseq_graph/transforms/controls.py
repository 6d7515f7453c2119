"""Controls: baselines that remove or spoil a graph's structure, to show whether it helps."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from fairseq_graph.graph.value import Edge, Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.linearization import linearize
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.reserved import escape
from fairseq_graph.transforms.rewriting import node_facts

__all__ = ["Linearized", "NoEdgeLabels", "NoEdges", "ShuffledEdges"]


@dataclass(frozen=True)
class _Control(Transform):
    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> Transform | None:
        return cls() if options.control == cls.name.replace("_", "-") else None


@dataclass(frozen=True)
class NoEdges(_Control):
    """Leave a bag of nodes, or a plain sequence where they have a word order."""

    name = "no_edges"

    def apply(self, graph: Graph) -> Graph:
        return replace(graph, edges=(), root=None, edge_sets=dict.fromkeys(graph.edge_sets, ()))


@dataclass(frozen=True)
class NoEdgeLabels(_Control):
    """Give every edge the same label. Edges that then coincide count once."""

    name = "no_edge_labels"

    def apply(self, graph: Graph) -> Graph:
        return _map_edges(graph, lambda edge: edge._replace(label="edge"))


@dataclass(frozen=True)
class ShuffledEdges(_Control):
    """Keep the graph's shape and edge labels, but put its nodes in random places."""

    name = "shuffled_edges"

    def apply(self, graph: Graph) -> Graph:
        # Of a seeded generator, only `random` is promised to stay the same across versions of Python.
        draw = random.Random(json.dumps([graph.nodes, graph.edges])).random
        moved = sorted(range(len(graph.nodes)), key=lambda _: draw())
        graph = _map_edges(graph, lambda edge: Edge(moved[edge.source], edge.label, moved[edge.target]))
        return replace(graph, root=None if graph.root is None else moved[graph.root])


@dataclass(frozen=True)
class Linearized(_Control):
    """Replace the graph with the chain of its tokens, brackets and roles included."""

    name = "linearized"

    def apply(self, graph: Graph) -> Graph:
        tokens = linearize(graph)
        return replace(
            graph,
            nodes=tuple(token if node >= 0 else escape(token) for token, node in tokens),
            edges=tuple(Edge(i - 1, "next", i) for i in range(1, len(tokens))),
            root=None,
            order=tuple(range(len(tokens))),
            edge_sets=dict.fromkeys(graph.edge_sets, ()),
            **node_facts(graph, [node for _, node in tokens]),
        )


def _map_edges(graph: Graph, change: Callable[[Edge], Edge]) -> Graph:
    def changed(edges: tuple[Edge, ...]) -> tuple[Edge, ...]:
        return tuple(dict.fromkeys(map(change, edges)))

    edge_sets = {name: changed(edges) for name, edges in graph.edge_sets.items()}
    return replace(graph, edges=changed(graph.edges), edge_sets=edge_sets)
