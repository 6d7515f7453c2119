"""The absolute position of each node."""

from collections import deque
from collections.abc import Sequence

from fairseq_graph.graph.value import Graph

__all__ = ["node_positions"]


def node_positions(graph: Graph) -> Sequence[int]:
    """Return word indices where nodes are words, and otherwise distances from the root.

    Distances ignore the direction of edges. A component that lacks the root is measured from its
    first node with no incoming edge, or else from its first node.
    """
    if graph.order is not None:
        return graph.order
    neighbours: list[list[int]] = [[] for _ in graph.nodes]
    for source, _, target in graph.edges:
        neighbours[source].append(target)
        neighbours[target].append(source)
    has_parent = {edge.target for edge in graph.edges}
    depths = [-1] * len(graph.nodes)
    for top in sorted(range(len(depths)), key=lambda node: (node != graph.root, node in has_parent)):
        if depths[top] >= 0:
            continue
        depths[top] = 0
        queue = deque([top])
        while queue:
            node = queue.popleft()
            for neighbour in neighbours[node]:
                if depths[neighbour] < 0:
                    depths[neighbour] = depths[node] + 1
                    queue.append(neighbour)
    return depths
