"""The layer probe's plot."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from fairseq_graph.evaluation.probe import ProbeResult

__all__ = ["plot_probe"]


def plot_probe(results: Mapping[str, ProbeResult], title: str) -> Figure:
    """Draw a panel for each task: mean mixing weights with their range over the runs, and the centre of gravity."""
    figure = Figure(figsize=(6.4, 0.9 + 1.5 * len(results)), dpi=120, layout="constrained")
    panels = figure.subplots(len(results), sharex=True, sharey=True, squeeze=False)[:, 0]
    for panel, (task, result) in zip(panels, results.items(), strict=True):
        weights, centre = np.array(result.weights), float(np.mean(result.centres))
        layers = np.arange(weights.shape[1])
        panel.bar(layers, weights.mean(axis=0), color="#6f9fcf")
        panel.vlines(layers, weights.min(axis=0), weights.max(axis=0), color="#23405e", linewidth=1)
        panel.axvline(centre, color="#b3401f", linestyle="--")
        panel.set_title(f"{task.capitalize()}: {np.mean(result.accuracies):.1f}% right", loc="left", fontsize=10)
        panel.set_title(f"centre of gravity {centre:.1f}", loc="right", fontsize=10, color="#b3401f")
        panel.set(ylabel="Mixing weight", xticks=layers)
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("Layer (0 is the embeddings)")
    figure.suptitle(title, parse_math=False)
    return figure
