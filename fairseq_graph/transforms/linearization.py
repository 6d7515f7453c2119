"""Write a graph as a sequence of tokens."""

from collections.abc import Iterator

from fairseq_graph.graph.value import Graph

__all__ = ["linearize"]

Token = tuple[str, int]
_OPEN, _CLOSE = ("(", -1), (")", -1)


def linearize(graph: Graph) -> list[Token]:
    """Return tokens, each with the index of its node, or -1 for a bracket or a role.

    A graph with a root or a word order is nested, as `( want :ARG0 otter :ARG1 ( swim :ARG0 otter ) )`,
    one component after another. Any other graph is listed by edge, as `( Quill :depth 12 )`. Every node
    appears, and every main edge appears once.
    """
    if graph.root is not None or graph.order is not None:
        return list(_Nesting(graph).tokens())
    tokens = []
    for source, label, target in graph.edges:
        tokens += [
            _OPEN,
            (graph.nodes[source], source),
            (f":{label}", -1),
            (graph.nodes[target], target),
            _CLOSE,
        ]
    linked = {node for _, node in tokens}
    return tokens + [(label, node) for node, label in enumerate(graph.nodes) if node not in linked]


class _Nesting:
    """A depth-first walk, which follows an edge backwards only to a node that it could not reach forwards."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.position = graph.order or range(len(graph.nodes))
        self.incident: list[list[tuple[int, int, bool]]] = [[] for _ in graph.nodes]  # (other, edge, forwards)
        for edge, (source, _, target) in enumerate(graph.edges):
            self.incident[source].append((target, edge, True))
            self.incident[target].append((source, edge, False))
        self.reachable: set[int] = set()
        self.opened: set[int] = set()
        self.inverted: set[int] = set()

    def tokens(self) -> Iterator[Token]:
        targets = {edge.target for edge in self.graph.edges}
        nodes = range(len(self.graph.nodes))
        for top in sorted(nodes, key=lambda n: (n != self.graph.root, n in targets, self.position[n])):
            if top in self.opened:
                continue
            self._reach(top)
            stack = [self._expand(top)]
            while stack:  # Not recursive: a chain may be deeper than Python's stack.
                item = next(stack[-1], None)
                if item is None:
                    stack.pop()
                elif isinstance(item, int):
                    stack.append(self._expand(item))
                else:
                    yield item

    def _reach(self, start: int) -> None:
        waiting = [start]
        while waiting:
            if (node := waiting.pop()) not in self.reachable:
                self.reachable.add(node)
                waiting += [other for other, _, forwards in self.incident[node] if forwards]

    def _expand(self, node: int) -> Iterator[Token | int]:
        """Yield a node's tokens, with the index of each neighbour where that neighbour's tokens belong."""
        branches = []
        if node not in self.opened:
            self.opened.add(node)
            for other, edge, forwards in sorted(self.incident[node], key=lambda each: self.position[each[0]]):
                label = self.graph.edges[edge].label
                if forwards and edge not in self.inverted:
                    branches.append((f":{label}", other))
                elif not forwards and other not in self.reachable:
                    self.inverted.add(edge)
                    self._reach(other)
                    branches.append((f":{label}-of", other))
        if branches:
            yield _OPEN
        yield self.graph.nodes[node], node
        for role, other in branches:
            yield role, -1
            yield other
        if branches:
            yield _CLOSE
