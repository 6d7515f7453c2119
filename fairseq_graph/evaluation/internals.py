"""Summaries of what models show of their insides: attention distance and latent graphs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairseq_graph.evaluation.outputs import LatentGraph, Output
from fairseq_graph.graph.value import Graph

__all__ = ["LatentSummary", "mean_attention_distance", "summarise_latent_graphs"]


class LatentSummary(NamedTuple):
    """Means and standard deviations over all words. Entropy is in nats."""

    distance: float
    distance_deviation: float
    entropy: float
    entropy_deviation: float


def mean_attention_distance(outputs: Sequence[Output], graphs: Sequence[Graph]) -> np.ndarray | None:
    """Return Cai and Lam's Figure 4 as [layers, heads]: the mean over every node of every graph."""
    tables, weights = [], []
    for output, graph in zip(outputs, graphs, strict=True):
        if output.attention_distance is not None:
            tables.append(output.attention_distance)
            weights.append(output.nodes or len(graph.nodes))
    return np.average(tables, axis=0, weights=weights) if tables else None


def summarise_latent_graphs(graphs: Sequence[LatentGraph]) -> LatentSummary:
    """Measure how far each word is from its likeliest head, and how unsure the model is of that head."""
    distances = np.concatenate([np.abs(heads.argmax(axis=1) - np.arange(len(heads))) for _, heads in graphs])
    entropies = np.concatenate([(heads * np.log(1 / heads.clip(1e-30, 1))).sum(axis=1) for _, heads in graphs])
    return LatentSummary(*map(float, (distances.mean(), distances.std(), entropies.mean(), entropies.std())))
