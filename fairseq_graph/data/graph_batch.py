"""What an encoder reads: a batch of graphs as integer tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_graph.data.bert import Bert
from fairseq_graph.data.bert_cache import node_features
from fairseq_graph.data.example import Example
from fairseq_graph.data.manifest import CHARACTERS, EDGES, NODES, Manifest, edge_set_name, feature_name
from fairseq_graph.data.path_batch import collate_paths
from fairseq_graph.data.vocabulary import BOS, EOS, PAD, Vocabulary
from fairseq_graph.errors import InputError, UserError
from fairseq_graph.graph import Graph

__all__ = ["MAIN_EDGES", "SPELLING_LENGTH", "Needs", "collate_graphs", "edge_vocabulary", "pad", "spell"]

MAIN_EDGES = "main"
_SPELLED_CHARACTERS = 20
SPELLING_LENGTH = _SPELLED_CHARACTERS + 2


@dataclass(frozen=True)
class Needs:
    """The optional parts of a batch that a model reads. `MAIN_EDGES` names `Graph.edges`."""

    paths: bool = False
    edge_sets: frozenset[str] = frozenset()
    features: frozenset[str] = frozenset()
    berts: frozenset[Bert] = frozenset()

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            self.paths or other.paths,
            self.edge_sets | other.edge_sets,
            self.features | other.features,
            self.berts | other.berts,
        )


def edge_vocabulary(manifest: Manifest, edge_set: str) -> Vocabulary:
    """Return the labels of an edge set."""
    name = EDGES if edge_set == MAIN_EDGES else edge_set_name(edge_set)
    if name not in manifest.vocabularies:
        prefix = edge_set_name("")
        known = [
            MAIN_EDGES,
            *(name.removeprefix(prefix) for name in manifest.vocabularies if name.startswith(prefix)),
        ]
        raise UserError(f"the data has no edge set {edge_set!r}; it has {', '.join(known)}")
    return manifest.vocabularies[name]


def pad(rows: Sequence[Sequence[int]], value: int = PAD, width: int = 0) -> Tensor:
    """Return the rows as one tensor of at least `width` columns, padded on the right."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    table = np.full((len(rows), lengths.max(initial=width)), value, dtype=np.int64)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.fromiter(chain.from_iterable(rows), np.int64)
    return torch.from_numpy(table)


def spell(words: Sequence[str], characters: Vocabulary) -> Tensor:
    """Return [words, SPELLING_LENGTH]: each word's first characters, between a start and an end mark."""
    return pad([[BOS, *characters.ids(word[:_SPELLED_CHARACTERS]), EOS] for word in words], width=SPELLING_LENGTH)


def collate_graphs(examples: Sequence[Example], manifest: Manifest, needs: Needs) -> dict[str, Any]:
    """Return the `net_input` of an encoder, for B graphs of up to N nodes.

    It holds `src_tokens` [B, N], `src_lengths` [B] and, under `graphs`:
        positions: [B, N].
        spellings: [W, SPELLING_LENGTH], the characters of the W distinct labels.
        spelling_index: [B, N], each node's row of `spellings`.
        features: By name, [B, N].
        edges: By edge set, [E, 4], rows of graph, source, label and target.
        berts: By `Bert`, the layers [nodes, layers, size] of all nodes but the padding, if needed.
        paths: The result of `collate_paths`, if needed.
    """
    vocabularies = manifest.vocabularies
    graphs = [example.graph for example in examples]
    counts = [len(graph.nodes) for graph in graphs]
    rows: dict[str, int] = {}
    spelling_index = pad([[rows.setdefault(label, len(rows)) for label in graph.nodes] for graph in graphs], 0)
    inputs = {
        "positions": pad([example.positions for example in examples], 0),
        "spellings": spell(list(rows), vocabularies[CHARACTERS]),
        "spelling_index": spelling_index,
        "features": {
            name: pad([vocabularies[feature_name(name)].ids(_feature(example, name)) for example in examples])
            for name in sorted(needs.features)
        },
        "edges": {name: _edges(graphs, name, edge_vocabulary(manifest, name)) for name in sorted(needs.edge_sets)},
    }
    if needs.berts:
        inputs["berts"] = {bert: node_features(bert, examples) for bert in needs.berts}
    if needs.paths:
        inputs["paths"] = collate_paths([example.paths or {} for example in examples], counts)
    return {
        "src_tokens": pad([vocabularies[NODES].ids(graph.nodes) for graph in graphs]),
        "src_lengths": torch.tensor(counts),
        "graphs": inputs,
    }


def _feature(example: Example, name: str) -> Sequence[str]:
    if name not in example.graph.features and not example.skipped:
        cause = f"the model reads the node feature {name!r}, which the graph {example.source.id!r} lacks"
        raise InputError(cause, example.source.location)
    return example.graph.features.get(name, ("",))


def _edges(graphs: Sequence[Graph], name: str, labels: Vocabulary) -> Tensor:
    rows = [
        (number, source, labels.index(label), target)
        for number, graph in enumerate(graphs)
        for source, label, target in (graph.edges if name == MAIN_EDGES else graph.edge_sets.get(name, ()))
    ]
    return torch.from_numpy(np.array(rows, dtype=np.int64).reshape(-1, 4))
