"""The Levi graph, in which edges are nodes too."""

from dataclasses import dataclass, replace

from fairseq_graph.graph.value import Edge, Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.reserved import escape
from fairseq_graph.transforms.rewriting import node_facts

__all__ = ["Levi"]


@dataclass(frozen=True)
class Levi(Transform):
    """Replace each main edge with a node that bears its label. Named edge sets stay as they are."""

    name = "levi"

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "Levi | None":
        return cls() if options.levi else None

    def apply(self, graph: Graph) -> Graph:
        count, order = len(graph.nodes), graph.order
        edges = []
        for node, (source, _, target) in enumerate(graph.edges, start=count):
            edges += [Edge(source, "subject", node), Edge(node, "object", target)]
        return replace(
            graph,
            nodes=graph.nodes + tuple(escape(edge.label) for edge in graph.edges),
            edges=tuple(edges),
            # A dependency label stands where its dependent does.
            order=None if order is None else order + tuple(order[edge.target] for edge in graph.edges),
            **node_facts(graph, [*range(count), *[-1] * len(graph.edges)]),
        )
