"""Lay graphs out: a sentence as words under arcs, anything else as a tree that grows to the right."""

import unicodedata
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from fairseq_graph.evaluation.outputs import LatentGraph
from fairseq_graph.graph.value import Edge, Graph

__all__ = ["MAX_DRAWN", "Drawing", "draw_graph", "draw_latent_graph"]

MAX_DRAWN = 300  # nodes or edges

# Pixels. The widths of a character follow the monospace sizes in page.css.
_NODE_CHARACTER, _EDGE_CHARACTER = 7.3, 6.1
_BOX_HEIGHT, _ROW, _ARC_LEVEL, _MARGIN = 22, 30, 19, 6
_LONGEST_LABEL = 36


class Box(NamedTuple):
    """A node, placed by its left edge and its middle. `style` is a class of page.css."""

    x: float
    y: float
    width: float
    text: str
    title: str
    style: str


class Arrow(NamedTuple):
    """An edge: a line through points, whose last is its target, and the place of its label."""

    points: list[tuple[float, float]]
    x: float
    y: float
    text: str
    title: str
    strength: float = 1.0

    @property
    def path(self) -> str:
        """The line as SVG path data."""
        return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in self.points)


class Drawing(NamedTuple):
    """Everything that the template needs to draw one graph."""

    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


def draw_graph(graph: Graph) -> Drawing | None:
    """Return a picture of every node and edge, or None for a graph too large to read."""
    edges = [*graph.edges, *(edge for edge_set in graph.edge_sets.values() for edge in edge_set)]
    if not graph.nodes or max(len(graph.nodes), len(edges)) > MAX_DRAWN:
        return None
    if graph.order is None:
        return _draw_tree(graph, edges)
    order = sorted(range(len(graph.nodes)), key=graph.order.__getitem__)
    place = {node: position for position, node in enumerate(order)}
    arcs = [(Edge(place[source], label, place[target]), 1.0) for source, label, target in edges]
    return _draw_arcs([graph.nodes[node] for node in order], arcs, place.get(-1 if graph.root is None else graph.root))


def draw_latent_graph(graph: LatentGraph) -> Drawing | None:
    """Return a picture of each word's likeliest head, with its probability."""
    if len(graph.words) > MAX_DRAWN:
        return None
    arcs = [
        (Edge(int(row.argmax()), f"{row.max():.2f}", word), float(row.max())) for word, row in enumerate(graph.heads)
    ]
    return _draw_arcs(graph.words, arcs, None)


def _draw_arcs(words: Sequence[str], arcs: list[tuple[Edge, float]], root: int | None) -> Drawing:
    # Short arcs lie lowest, and each takes the first level that is free along its span.
    arcs = sorted(arcs, key=lambda arc: abs(arc[0].source - arc[0].target))
    heights, levels = [0] * (2 * len(words)), []
    widths = [_box_width(_shorten(word)) for word in words]
    for (source, label, target), _ in arcs:
        left, right = sorted((source, target))
        span = range(2 * left + 1, 2 * right) or range(2 * left, 2 * left + 1)
        levels.append(1 + max(heights[cell] for cell in span))
        for cell in span:
            heights[cell] = levels[-1]
        if right - left <= 1:
            for word in (left, right):
                widths[word] = max(widths[word], _label_width(label) + 16)
    starts = list(accumulate((width + 8 for width in widths), initial=float(_MARGIN)))
    top: float = _MARGIN + 8 + _ARC_LEVEL * max(levels, default=0)

    arrows = []
    for ((source, label, target), strength), level in zip(arcs, levels, strict=True):
        start, end = (starts[word] + widths[word] / 2 for word in (source, target))
        # An arc leaves beside its word's middle, where arcs arrive, so that the two can be told apart.
        start += 8 if source <= target else -8
        if source == target:
            end -= 8
        y = top - _ARC_LEVEL * level
        points = [(start, top), (start, y), (end, y), (end, top)]
        arrows.append(Arrow(points, (start + end) / 2, y - 3, _shorten(label), label, strength))
    boxes = [
        Box(
            starts[i],
            top + _BOX_HEIGHT / 2,
            widths[i],
            _shorten(word),
            word,
            "root" if i == root else "plain",
        )
        for i, word in enumerate(words)
    ]
    return Drawing(starts[-1], top + _BOX_HEIGHT + _MARGIN, boxes, arrows)


@dataclass
class _Branch:
    """One box of the tree. An edge to a node that is already drawn ends in a repeat of it, as in PENMAN."""

    node: int
    edge: Edge | None = None
    repeat: bool = False
    children: list["_Branch"] = field(default_factory=list)
    x: float = _MARGIN
    y: float = 0


def _spanning_forest(graph: Graph, edges: list[Edge]) -> list[_Branch]:
    """Return every branch, parents before children and siblings top to bottom."""
    drawn: dict[int, _Branch] = {}
    unused = dict(enumerate(edges))
    roots = []

    def attach(number: int, parent: int, node: int) -> int:
        branch = _Branch(node, unused.pop(number), repeat=node in drawn)
        drawn[parent].children.append(branch)
        return drawn.setdefault(node, branch).node

    targets = {edge.target for edge in edges}
    for root in sorted(range(len(graph.nodes)), key=lambda node: (node != graph.root, node in targets)):
        if root in drawn:
            continue
        roots.append(drawn.setdefault(root, _Branch(root)))
        queue = deque([root])
        while queue:
            parent = queue.popleft()
            for number, edge in list(unused.items()):
                if edge.source == parent:
                    queue.append(attach(number, parent, edge.target))
            # An edge is followed backwards only when nothing else reaches its source.
            backward = next((n for n, edge in unused.items() if edge.target in drawn), None)
            if not queue and backward is not None:
                queue.append(attach(backward, edges[backward].target, edges[backward].source))

    branches, stack = [], roots[::-1]
    while stack:
        branches.append(stack.pop())
        stack += branches[-1].children[::-1]
    return branches


def _draw_tree(graph: Graph, edges: list[Edge]) -> Drawing:
    branches = _spanning_forest(graph, edges)
    leaves = [branch for branch in branches if not branch.children]
    for row, leaf in enumerate(leaves):
        leaf.y = _MARGIN + _ROW * (row + 0.5)
    for branch in reversed(branches):
        if branch.children:
            branch.y = (branch.children[0].y + branch.children[-1].y) / 2

    # Where two nodes share a label, a number says which one a repeat stands for.
    texts = [_shorten(label) for label in graph.nodes]
    namesakes = Counter(texts)
    repeated = dict.fromkeys(b.node for b in branches if b.repeat and namesakes[texts[b.node]] > 1)
    for number, node in enumerate(repeated, 1):
        texts[node] += f" #{number}"

    boxes, arrows = [], []
    for branch in branches:
        style = "repeat" if branch.repeat else "root" if branch.node == graph.root else "plain"
        width = _box_width(texts[branch.node])
        boxes.append(Box(branch.x, branch.y, width, texts[branch.node], graph.nodes[branch.node], style))
        start = branch.x + width
        links = [(child, child.edge) for child in branch.children if child.edge]
        end = start + 34 + max((_label_width(edge.label) for _, edge in links), default=0)
        for child, edge in links:
            child.x = end
            points = [(start, branch.y), (start + 14, branch.y), (start + 14, child.y), (end, child.y)]
            if edge.source != branch.node:
                # The line turns back, so that its head lies on its own stretch and not on the shared trunk.
                points.append((start + 15, child.y))
            arrows.append(Arrow(points, (start + end) / 2 + 6, child.y - 4, _shorten(edge.label), edge.label))
    width = max(box.x + box.width for box in boxes) + _MARGIN
    return Drawing(width, 2 * _MARGIN + _ROW * len(leaves), boxes, arrows)


def _columns(text: str) -> int:
    return sum(
        0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
    )


def _shorten(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def _box_width(text: str) -> float:
    return _columns(text) * _NODE_CHARACTER + 14


def _label_width(label: str) -> float:
    return _columns(_shorten(label)) * _EDGE_CHARACTER
