"""Reading fairseq checkpoints, and averaging them into one model."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from fairseq import checkpoint_utils, tasks, utils
from fairseq.models import ARCH_MODEL_REGISTRY
from omegaconf import OmegaConf
from torch import Tensor

import fairseq_graph.plugin  # noqa: F401
from fairseq_graph.data.manifest import MANIFEST_FILE, Manifest
from fairseq_graph.errors import UserError
from fairseq_graph.models.base import GraphModel
from fairseq_graph.models.config import resolve_config
from fairseq_graph.tasks.base import GraphTask

__all__ = ["UNKNOWN_ADVICE", "Trained", "build_task", "import_user_dir", "load_average"]

logger = logging.getLogger(__name__)

UNKNOWN_ADVICE = "upgrade fairseq-graph or, for an encoder of your own, pass its --user-dir (in Python, import it)"

# These choose how a model is trained or computed, and may change when a run is resumed.
_FREE_OPTIONS = ("dropout", "_rate", "_kernel")


class Trained(NamedTuple):
    """A model with its weights loaded, and the number of updates behind each of its checkpoints."""

    task: GraphTask
    model: GraphModel
    arch: str
    updates: list[int]


class _Checkpoint(NamedTuple):
    path: Path
    cfg: Any
    arch: str
    weights: dict[str, Tensor]
    updates: int

    @property
    def fingerprint(self) -> str:
        return bytes(self.weights["data_fingerprint"].tolist()).hex()

    @property
    def options(self) -> dict[str, Any]:
        return asdict(resolve_config(ARCH_MODEL_REGISTRY[self.arch].config_class(), self.cfg.model))


def import_user_dir(folder: str | None) -> None:
    """Register a user's own architectures, as the stock commands do."""
    try:
        utils.import_user_module(Namespace(user_dir=folder))
    except FileNotFoundError:
        raise UserError(f"--user-dir {folder} does not exist") from None


def build_task(name: str, folder: Path) -> GraphTask:
    """Set up a task over the manifest of `folder`. A task's other options concern one run, and not the model."""
    # Unescaped, OmegaConf would take this part of a folder's name for an interpolation.
    return tasks.setup_task(OmegaConf.create({"_name": name, "data": str(folder).replace("${", r"\${")}))


def load_average(paths: Sequence[Path], data: Path | None = None) -> Trained:
    """Build the model of these checkpoints, with the mean of their weights. They are read one at a time."""
    first = _read(paths[0])
    task = build_task(first.cfg.task._name, _find_data(first, data))
    mean, updates = first.weights, [first.updates]
    for path in paths[1:]:
        other = _read(path)
        _check_alike(first, other)
        updates.append(other.updates)
        for name, tensor in other.weights.items():
            if not tensor.is_floating_point():
                # Counters, such as the one that sets a latent graph's temperature, take their latest value.
                mean[name] = torch.maximum(mean[name], tensor)
            elif not torch.equal(mean[name], tensor):
                # Not in place, because tied weights share their memory.
                mean[name] = torch.lerp(mean[name].float(), tensor.float(), 1 / len(updates))
    if hasattr(first.cfg.model, "relation_kernel"):
        # The kernel that suited the training machine may not run where the model is used.
        first.cfg.model.relation_kernel = "auto"
    model = task.build_model(first.cfg.model, from_checkpoint=True)
    try:
        model.load_state_dict(mean, strict=True)
    except RuntimeError as error:
        raise UserError(f"{first.path} does not fit its architecture: {' '.join(str(error).split())}") from None
    return Trained(task, model, first.arch, updates)


def _read(path: Path) -> _Checkpoint:
    if not path.is_file():
        hint = "it is a folder; name a file such as checkpoint_best.pt" if path.is_dir() else "there is no such file"
        raise UserError(f"cannot read the checkpoint {path}: {hint}")
    try:
        state = checkpoint_utils.load_checkpoint_to_cpu(str(path))
        cfg, weights = state["cfg"], state["model"]
        arch = getattr(cfg.model, "_name", None) or cfg.model.arch
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise UserError(
            f"{path} is not a fairseq checkpoint, is damaged, or holds code that is unsafe to load "
            f"({type(error).__name__})"
        ) from None
    if "data_fingerprint" not in weights:
        raise UserError(f"{path} is not of a fairseq-graph model: its architecture is {arch}")
    if arch not in ARCH_MODEL_REGISTRY:
        raise UserError(f"{path} has the architecture {arch}, which this release lacks: {UNKNOWN_ADVICE}")
    for name, tensor in weights.items():
        if tensor.is_floating_point() and tensor.isnan().any():
            raise UserError(f"{path} has NaN in {name}: its training diverged")
    return _Checkpoint(path, cfg, arch, weights, int(state["optimizer_history"][-1]["num_updates"]))


def _find_data(checkpoint: _Checkpoint, given: Path | None) -> Path:
    saved = Path(checkpoint.cfg.task.data)
    # A relative path starts where training ran, which is usually a folder above the checkpoint.
    candidates = [given] if given else [saved, *(above / saved for above in checkpoint.path.resolve().parents)]
    present = [folder for folder in dict.fromkeys(candidates) if (folder / MANIFEST_FILE).is_file()]
    for folder in present:
        if Manifest.load(folder).fingerprint == checkpoint.fingerprint:
            return folder
    advice = "pass --data with the folder that fairseq-preprocess wrote for this model"
    if present:
        raise UserError(f"{present[0]} is not the data that {checkpoint.path} was trained on: {advice}")
    if given:
        raise UserError(f"{given} has no {MANIFEST_FILE}: {advice}")
    raise UserError(f"{checkpoint.path} was trained on {saved}, which is no longer there: {advice}")


def _check_alike(first: _Checkpoint, other: _Checkpoint) -> None:
    if difference := _difference(first, other):
        raise UserError(f"cannot average {first.path} and {other.path}: {difference}")
    if first.cfg.common.seed != other.cfg.common.seed:
        logger.warning(
            "%s and %s were trained with different seeds; the average of separate runs is seldom a working model",
            first.path,
            other.path,
        )


def _difference(first: _Checkpoint, other: _Checkpoint) -> str | None:
    if first.fingerprint != other.fingerprint:
        return "they were trained on different data"
    if ARCH_MODEL_REGISTRY[first.arch] is not ARCH_MODEL_REGISTRY[other.arch]:
        return f"one is a {first.arch} and the other a {other.arch}"
    others = other.options
    for name, value in first.options.items():
        if value != others[name] and not name.endswith(_FREE_OPTIONS):
            return f"--{name.replace('_', '-')} is {value!r:.60} in one and {others[name]!r:.60} in the other"
    if first.weights.keys() != other.weights.keys():
        return f"only one has {min(first.weights.keys() ^ other.weights.keys())}"
    for name, tensor in other.weights.items():
        if first.weights[name].shape != tensor.shape:
            return f"they differ in the size of {name}"
    return None
