"""The one value that every reader yields, every transform maps and every model reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairseq_graph.errors import Location

__all__ = ["Edge", "Graph"]


class Edge(NamedTuple):
    """A labelled, directed edge between two indices into `Graph.nodes`."""

    source: int
    label: str
    target: int


@dataclass(frozen=True)
class Graph:
    """A directed graph with labelled nodes and edges, and the sentences that express it.

    Cycles, loops, parallel edges and several components are all allowed.

    Attributes:
        nodes: The labels, in reading order. A label is also the word that the decoder may copy.
        edges: The main edge set, from which paths are built.
        text: The references; none for new input.
        id: The record's name in its file.
        root: The top node, where the graph has one.
        order: Each node's word index, where the nodes are the words of a sentence.
        features: Further labels by name, one for each node, such as `upos` or `lemma`.
        edge_sets: Further edge sets by name, such as `sem` for semantic roles.
        metadata: Facts about the whole record, such as a WebNLG entry's `category`.
        node_map: After a transform that splits, merges or adds nodes, the node of the graph as read
            that each node stands for, or -1 for none.
        location: Where the record was read. It takes no part in comparisons or in the JSON form.
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...] = ()
    text: tuple[str, ...] = ()
    id: str = ""
    root: int | None = None
    order: tuple[int, ...] | None = None
    features: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    edge_sets: Mapping[str, tuple[Edge, ...]] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    node_map: tuple[int, ...] | None = None
    location: Location | None = field(default=None, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the record of the `jsonl` format, ready for `json.dumps`."""
        optional = {
            "root": self.root,
            "order": self.order,
            "features": dict(self.features) or None,
            "edge_sets": dict(self.edge_sets) or None,
            "metadata": dict(self.metadata) or None,
            "node_map": self.node_map,
        }
        record = {"id": self.id, "nodes": self.nodes, "edges": self.edges, "text": self.text}
        return record | {key: value for key, value in optional.items() if value is not None}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Graph":
        """Invert `to_dict`. Nothing is checked: users' JSON goes through the `jsonl` reader."""
        order, node_map = record.get("order"), record.get("node_map")
        return cls(
            nodes=tuple(record["nodes"]),
            edges=tuple(map(Edge._make, record["edges"])),
            text=tuple(record["text"]),
            id=record["id"],
            root=record.get("root"),
            order=None if order is None else tuple(order),
            features={name: tuple(values) for name, values in record.get("features", {}).items()},
            edge_sets={name: tuple(map(Edge._make, edges)) for name, edges in record.get("edge_sets", {}).items()},
            metadata=record.get("metadata", {}),
            node_map=None if node_map is None else tuple(node_map),
        )
