"""What an encoder makes of a graph: its vectors, how far its heads look, and its latent graph."""

from typing import Any, NamedTuple

import numpy as np

from fairseq_graph.graph import Graph
from fairseq_graph.graph.statistics import distances
from fairseq_graph.models.base import GraphModel

__all__ = ["Embedding", "attention_distances", "embed_batch", "inspect_batch"]


class Embedding(NamedTuple):
    """The encoder's float32 vectors for one graph.

    Attributes:
        labels: The N nodes that the model sees, after transforms that may simplify, split or add nodes.
        nodes: [N, D], a vector for each label.
        graph: [D], the vector of the whole graph.
        node_map: For each label, the index of the given graph's node that it stands for, or -1 for none.
    """

    labels: tuple[str, ...]
    nodes: np.ndarray
    graph: np.ndarray
    node_map: tuple[int, ...]


def embed_batch(model: GraphModel, sample: dict[str, Any]) -> list[Embedding]:
    """Return the vectors of each graph of a sample."""
    encoded = model.encode(sample["net_input"])
    states, vectors = encoded.states.float().cpu().numpy(), encoded.graph_vector.float().cpu().numpy()
    graphs = [example.graph for example in sample["records"].examples]
    return [
        Embedding(
            graph.nodes,
            states[row, : len(graph.nodes)].copy(),
            vectors[row].copy(),
            graph.node_map or tuple(range(len(graph.nodes))),
        )
        for row, graph in enumerate(graphs)
    ]


def inspect_batch(model: GraphModel, sample: dict[str, Any]) -> list[dict[str, Any]]:
    """Return for each graph of a sample the JSON values that `fairseq-graph report` draws."""
    details = model.encode(sample["net_input"], inspect=True).details
    tables = {name: tensor.float().cpu().numpy() for name, tensor in details.items()}
    records = []
    for row, example in enumerate(sample["records"].examples):
        graph, size = example.graph, len(example.graph.nodes)
        record: dict[str, Any] = {"nodes": size}
        # Without edges, as in plain text, no node has a distance to another.
        if "attention" in tables and graph.edges:
            lengths = attention_distances(tables["attention"][row, ..., :size, :size], graph)
            record = {"nodes": lengths.shape[-1], "attention_distance": _rounded(lengths.mean(axis=-1))}
        if "heads" in tables:
            # The report measures and draws heads by position, and a file may list its words in any order.
            order = np.argsort(graph.order or range(size), kind="stable")
            heads = tables["heads"][row][np.ix_(order, order)]
            record["latent_graph"] = {"words": [graph.nodes[node] for node in order], "heads": _rounded(heads)}
        records.append(record)
    return records


def attention_distances(weights: np.ndarray, graph: Graph) -> np.ndarray:
    """Map [layers, heads, N, N] to [layers, heads, nodes]: how far each node is from the one it attends to most.

    Distances ignore the direction of edges. Nodes of other components have none, and are passed over.
    A node with no weights at all is left out: T5 reads the words of a split label as one node.
    """
    hops = distances(graph)
    read = np.flatnonzero(weights.any(axis=(0, 1, 3))) if weights.any() else np.arange(len(hops))
    most_attended = np.where(hops[read] >= 0, weights[:, :, read], -1).argmax(axis=-1)
    return hops[read, most_attended]


def _rounded(table: np.ndarray) -> Any:
    return table.astype(float).round(6).tolist()
