"""A graph made ready for a model. Training data and new input both come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairseq_graph.data.manifest import EDGES, Manifest
from fairseq_graph.errors import InputError
from fairseq_graph.graph import Graph
from fairseq_graph.graph.paths import path_tables
from fairseq_graph.graph.positions import node_positions
from fairseq_graph.transforms import Pipeline

__all__ = ["Example", "add_paths", "placeholder", "prepare", "split_tokens", "transform"]

MAX_TRANSFORMED_NODES = 2_000
MAX_TRANSFORMED_EDGES = 100_000
MAX_TARGET_TOKENS = 2_000


@dataclass(frozen=True)
class Example:
    """One record of a corpus.

    Attributes:
        source: The graph as read.
        graph: The graph after the transforms, which the model sees.
        positions: The absolute position of each node of `graph`.
        paths: The path tables of `graph`, where they were made.
        skipped: Whether this only holds the place of an invalid record. Its output is empty.
    """

    source: Graph
    graph: Graph
    positions: Sequence[int]
    paths: Mapping[str, np.ndarray] | None = None
    skipped: bool = False


def split_tokens(text: str) -> list[str]:
    """Return the tokens of a transformed reference."""
    return text.split(" ") if text else []


def placeholder(references: Sequence[str] = ()) -> Example:
    """Return the example that keeps outputs aligned where a record was skipped."""
    graph = Graph(nodes=("_",))
    return Example(replace(graph, text=tuple(references)), graph, (0,), skipped=True)


def transform(source: Graph, pipeline: Pipeline) -> Example:
    """Apply the transforms, and refuse a result that is past the limits."""
    graph = pipeline.apply(source)
    longest = max((text.count(" ") + 1 for text in graph.text), default=0)
    for count, limit, what in (
        (len(graph.nodes), MAX_TRANSFORMED_NODES, "the graph has {:,} nodes"),
        (len(graph.edges), MAX_TRANSFORMED_EDGES, "the graph has {:,} edges"),
        (longest, MAX_TARGET_TOKENS, "a reference has {:,} tokens"),
    ):
        if count > limit:
            raise InputError(f"after the transforms {what.format(count)}; the limit is {limit:,}", source.location)
    return Example(source, graph, node_positions(graph))


def add_paths(examples: Sequence[Example], manifest: Manifest) -> list[Example]:
    """Search the graphs for their shortest paths."""
    label_id = manifest.vocabularies[EDGES].index
    graphs = []
    for example in examples:
        edges = [(source, label_id(label), target) for source, label, target in example.graph.edges]
        graphs.append((len(example.graph.nodes), np.array(edges, dtype=np.int64).reshape(-1, 3)))
    return [replace(example, paths=paths) for example, paths in zip(examples, path_tables(graphs), strict=True)]


def prepare(graphs: Sequence[Graph | None], manifest: Manifest, *, paths: bool) -> list[Example]:
    """Make new input ready; None stands for a skipped record."""
    examples = [placeholder() if graph is None else transform(graph, manifest.pipeline) for graph in graphs]
    return add_paths(examples, manifest) if paths else examples
