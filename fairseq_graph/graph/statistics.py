"""The size and shape of a graph, and of a corpus as in Table 1 of Cai and Lam."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from fairseq_graph.graph.value import Graph

__all__ = ["CorpusStatistics", "diameter", "distances", "reentrancies"]


def distances(graph: Graph) -> np.ndarray:
    """Count the edges between each pair of nodes, ignoring direction: n x n, -1 where there is no path."""
    # Imported here, since it takes longer to load than most files take to convert.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import dijkstra

    size = len(graph.nodes)
    linked = np.zeros((size, size), dtype=bool)
    linked[[edge[0] for edge in graph.edges], [edge[2] for edge in graph.edges]] = True
    rows, columns = np.nonzero(linked | linked.T)
    starts = np.searchsorted(rows, np.arange(size + 1))
    adjacency = csr_matrix((np.ones(len(rows)), columns.copy(), starts), shape=(size, size))
    lengths = dijkstra(adjacency)
    return np.where(np.isinf(lengths), -1, lengths).astype(np.int64)


def diameter(graph: Graph) -> int:
    """Measure the longest shortest path, ignoring direction, within any one component."""
    if len(graph.edges) > 100:
        # The loop below spares small graphs the set-up of a search, but grows with edges times diameter.
        return int(distances(graph).max())
    neighbours = {(source, target) for source, _, target in graph.edges}
    # Bit j of reached[i] says that node j is within `steps` edges of node i.
    reached = [1 << node for node in range(len(graph.nodes))]
    steps = 0
    while True:
        further = reached.copy()
        for source, target in neighbours:
            further[source] |= reached[target]
            further[target] |= reached[source]
        if further == reached:
            return steps
        reached, steps = further, steps + 1


def reentrancies(graph: Graph) -> int:
    """Count the edges that enter a node which another edge enters already."""
    return len(graph.edges) - len({target for _, _, target in graph.edges})


@dataclass
class CorpusStatistics:
    """Running totals over a corpus."""

    totals: Counter[str] = field(default_factory=Counter)
    node_labels: set[str] = field(default_factory=set)
    edge_labels: set[str] = field(default_factory=set)
    max_nodes: int = 0

    def add(self, graph: Graph | None) -> None:
        """Count one graph, or one skipped record for None."""
        if graph is None:
            self.totals["skipped"] += 1
            return
        self.totals.update(
            graphs=1,
            references=len(graph.text),
            nodes=len(graph.nodes),
            edges=len(graph.edges),
            diameter=diameter(graph),
            reentrancies=reentrancies(graph),
        )
        self.node_labels.update(graph.nodes)
        self.edge_labels.update(label for _, label, _ in graph.edges)
        self.max_nodes = max(self.max_nodes, len(graph.nodes))

    def merge(self, other: "CorpusStatistics") -> None:
        """Count another corpus as well."""
        self.totals.update(other.totals)
        self.node_labels |= other.node_labels
        self.edge_labels |= other.edge_labels
        self.max_nodes = max(self.max_nodes, other.max_nodes)

    def to_dict(self) -> dict[str, int | float]:
        """Return one row of the table."""
        graphs = self.totals["graphs"]
        averaged = ("nodes", "edges", "diameter", "reentrancies")
        return {
            "graphs": graphs,
            "references": self.totals["references"],
            "edge_types": len(self.edge_labels),
            "node_types": len(self.node_labels),
            **{f"avg_{name}": self.totals[name] / max(graphs, 1) for name in averaged},
            "max_nodes": self.max_nodes,
            "skipped": self.totals["skipped"],
        }
