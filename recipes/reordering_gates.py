"""Plot how far a reordering model opens the gates of real and of fake edges, at each of its saved updates."""

import argparse
import csv
from pathlib import Path
from typing import Any, NamedTuple

import torch
from fairseq.checkpoint_utils import load_checkpoint_to_cpu, load_model_ensemble_and_task
from matplotlib.figure import Figure

import fairseq_graph.plugin  # noqa: F401
from fairseq_graph.data.graph_batch import MAIN_EDGES, edge_vocabulary
from fairseq_graph.modules.gcn import EdgeGates

COLOURS = {"real": "#0072b2", "fake": "#d55e00"}
LINES = {"along": "-", "against": "--"}


class MeanGate(NamedTuple):
    update: int
    layer: int
    kind: str
    direction: str
    gate: float


def measure_gates(data: Path, checkpoints: Path) -> list[MeanGate]:
    """Average the gates over the validation graphs."""
    paths = {int(path.stem.rpartition("_")[2]): str(path) for path in checkpoints.glob("checkpoint_*_*.pt")}
    (model,), _, task = load_model_ensemble_and_task([paths[min(paths)]], {"data": str(data), "user_dir": None})
    task.load_dataset("valid")
    dataset = task.dataset("valid")
    batch = dataset.collater([dataset[index] for index in range(len(dataset))])["net_input"]
    symbols = edge_vocabulary(task.manifest, MAIN_EDGES).symbols
    labels = [symbols[label] for label in batch["graphs"]["edges"][MAIN_EDGES][:, 2].tolist()]
    of_kind = {kind: torch.tensor([label.startswith(kind) for label in labels]) for kind in COLOURS}

    layers: list[Any] = []
    for module in model.modules():
        if isinstance(module, EdgeGates):
            module.register_forward_hook(lambda _module, _inputs, gates: layers.append(gates.view(2, -1)))
    means = []
    for update, path in sorted(paths.items()):
        model.load_state_dict(load_checkpoint_to_cpu(path)["model"])
        layers.clear()
        with torch.no_grad():
            model.eval().encode(batch)
        means += [
            MeanGate(update, layer, kind, direction, round(gates[chosen].mean().item(), 4))
            for layer, both_ways in enumerate(layers, 1)
            for direction, gates in zip(LINES, both_ways, strict=True)
            for kind, chosen in of_kind.items()
        ]
    return means


def plot_gates(means: list[MeanGate]) -> Figure:
    """Draw a panel for each layer."""
    layers = max(mean.layer for mean in means)
    figure = Figure(figsize=(max(3 * layers, 8), 3.2), layout="constrained")
    panels = figure.subplots(1, layers, sharey=True, squeeze=False)[0]
    for layer, panel in enumerate(panels, 1):
        for kind, colour in COLOURS.items():
            for direction, style in LINES.items():
                curve = [mean for mean in means if (mean.layer, mean.kind, mean.direction) == (layer, kind, direction)]
                updates, gates = [mean.update for mean in curve], [mean.gate for mean in curve]
                panel.plot(updates, gates, style, color=colour, label=f"{direction} {kind} edges")
        panel.set(title=f"GCN layer {layer}", xlabel="update", xlim=(0, None), ylim=(0, 1))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("mean gate")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoints", type=Path)
    parser.add_argument("folder", type=Path, help="where gates.tsv and gates.png go")
    args = parser.parse_args()
    measured = measure_gates(args.data, args.checkpoints)
    if not measured:
        parser.exit(0, "this model has no edge gates, so there is no plot\n")
    with (args.folder / "gates.tsv").open("w", newline="") as table:
        csv.writer(table, delimiter="\t", lineterminator="\n").writerows([MeanGate._fields, *measured])
    plot_gates(measured).savefig(args.folder / "gates.png", dpi=110)
