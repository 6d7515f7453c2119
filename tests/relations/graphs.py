"""Small graphs, and their shortest paths as networkx finds them."""

from itertools import pairwise, product

import networkx as nx
import numpy as np
import torch

from fairseq_graph.data.path_batch import collate_paths
from fairseq_graph.graph.paths import path_tables

# The stored encoding, spelt out so that a change to it fails the tests.
SELF, FROM_GLOBAL, TO_GLOBAL, TOO_LONG, NO_PATH = range(5)
LABELS = 4


def graph(count, *edges):
    return count, np.array(edges, dtype=np.int64).reshape(-1, 3)


SINGLE = graph(1)
CHAIN = graph(11, *[(node, node % 3, node + 1) for node in range(10)])
DIAMOND = graph(4, (0, 0, 1), (0, 1, 2), (1, 2, 3), (2, 3, 3))
TANGLE = graph(5, (0, 0, 1), (0, 1, 1), (1, 2, 2), (2, 2, 2), (4, 3, 3))
MIXED = [DIAMOND, SINGLE, CHAIN, TANGLE]


def shortest_paths(count, edges):
    """Map each pair of nodes to the sorted step sequences that the format keeps for it."""
    network = nx.MultiDiGraph()
    network.add_nodes_from(range(count))
    for source, label, target in edges.tolist():
        network.add_edge(source, target, key=5 + 2 * label)
        network.add_edge(target, source, key=6 + 2 * label)

    def between(source, target):
        if source == target:
            return [(SELF,)]
        if not nx.has_path(network, source, target):
            return [(NO_PATH,)]
        routes = list(nx.all_shortest_paths(network, source, target))
        if len(routes[0]) - 1 > 8:
            return [(TOO_LONG,)]
        return sorted({path for route in routes for path in product(*(network[a][b] for a, b in pairwise(route)))})[:8]

    return {pair: between(*pair) for pair in product(range(count), repeat=2)}


def as_stored(array):
    narrow = array.astype(np.min_scalar_type(array.max(initial=0)))
    narrow.flags.writeable = False
    return narrow


def collate(graphs, device="cpu"):
    """Return the collated paths and the padding mask."""
    counts = [count for count, _ in graphs]
    tables = [{name: as_stored(array) for name, array in table.items()} for table in path_tables(graphs)]
    paths = collate_paths(tables, counts)
    paths = {name: value.to(device) if torch.is_tensor(value) else value for name, value in paths.items()}
    return paths, (torch.arange(max(counts) + 1) > torch.tensor(counts)[:, None]).to(device)
