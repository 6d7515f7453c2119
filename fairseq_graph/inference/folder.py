"""The exported folder: config.json, model.safetensors, the manifest and the dictionaries."""

import hashlib
import json
import os
import re
import shutil
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from fairseq.models import ARCH_MODEL_REGISTRY
from safetensors.torch import load_file, save_file
from torch import Tensor

from fairseq_graph.data.bert import Bert
from fairseq_graph.data.manifest import MANIFEST_FILE, check_version
from fairseq_graph.data.staging import staged_folder
from fairseq_graph.data.store import store_path
from fairseq_graph.errors import InputError, Location, UserError
from fairseq_graph.formats.lines import FilePath
from fairseq_graph.inference.checkpoints import UNKNOWN_ADVICE, build_task, load_average
from fairseq_graph.models.base import GraphModel
from fairseq_graph.tasks.base import GraphTask

__all__ = ["export", "load_exported"]

CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
BERT_FOLDER = "bert"
FORMAT, FOLDER_VERSION = "fairseq-graph-model", 1

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def export(checkpoints: FilePath | Sequence[FilePath], output: FilePath, *, data: FilePath | None = None) -> None:
    """Write the mean of the checkpoints as a self-contained folder.

    Args:
        checkpoints: One or more files from one run of `fairseq-train`.
        output: A new folder, an empty one, or an earlier export, which is replaced.
        data: The folder that the model was trained on, if it is not where the checkpoint says.
    """
    paths = [Path(checkpoints)] if isinstance(checkpoints, str | os.PathLike) else list(map(Path, checkpoints))
    if not paths:
        raise UserError("name at least one checkpoint")
    output = Path(output)
    _check_replaceable(output)
    trained = load_average(paths, None if data is None else Path(data))
    weights, aliases = _untie(trained.model.state_dict())
    with staged_folder(output) as staging:
        trained.task.manifest.save(staging)
        save_file(weights, staging / WEIGHTS_FILE)
        for bert in trained.model.codec.needs.berts:
            _save_bert(bert, staging / BERT_FOLDER)
        # The manifest has the dictionaries' checksums.
        checked = sorted(path for path in staging.rglob("*") if path.is_file() and not path.match("dict.*.txt"))
        for path in checked:
            # Some releases of safetensors make a file that only its owner can read.
            path.chmod((staging / MANIFEST_FILE).stat().st_mode)
        config = {
            "format": FORMAT,
            "version": FOLDER_VERSION,
            "task": trained.model.task_name,
            "arch": trained.arch,
            "model_options": _portable(asdict(trained.model.config)),
            "updates": trained.updates,
            "tied_weights": aliases,
            "sha256": {path.relative_to(staging).as_posix(): _digest(path) for path in checked},
        }
        (staging / CONFIG_FILE).write_text(json.dumps(config, indent=1) + "\n", encoding="utf-8")
        if (output / BERT_FOLDER / CONFIG_FILE).is_file():
            shutil.rmtree(output / BERT_FOLDER)
    for dictionary in output.glob("dict.*.txt"):
        if dictionary.name not in trained.task.manifest.files.values():
            dictionary.unlink()


def load_exported(folder: FilePath, *, device: str | torch.device | None = "cpu") -> tuple[GraphTask, GraphModel]:
    """Return a folder's task and its model, in evaluation mode. With `device=None`, use a GPU if there is one."""
    folder, target = Path(folder), _device(device)
    config = _read_config(folder)
    try:
        check_version(config["version"], FOLDER_VERSION, str(folder))
        _check_known(config, folder)
        for name in sorted({MANIFEST_FILE, WEIGHTS_FILE, *config["sha256"]}):
            _check_file(folder / name, config["sha256"][name])
        task = build_task(config["task"], folder)
        options = Namespace(**config["model_options"], _name=config["arch"], arch=config["arch"])
        if getattr(options, "bert_model", ""):
            options.bert_model = str(folder.resolve() / BERT_FOLDER)
        model = task.build_model(options, from_checkpoint=True)
        weights = load_file(folder / WEIGHTS_FILE)
        weights |= {alias: weights[name] for alias, name in config["tied_weights"].items()}
        model.load_state_dict(weights, strict=True)
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        # The other files have passed their checksums, so the fault is in this one.
        detail = f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
        cause = f"the file is damaged, or does not fit the weights ({detail})"
        raise InputError(cause, Location(str(folder / CONFIG_FILE))) from error
    return task, model.to(target).eval()


def _check_replaceable(output: Path) -> None:
    if output.is_file():
        raise UserError(f"{output} is a file; name the folder to write last, or with --output")
    if not output.is_dir() or not any(output.iterdir()):
        return
    if any(output.glob(store_path(output, "*").name)):
        raise UserError(f"{output} holds preprocessed data; export to a new folder")
    try:
        _read_config(output)
    except UserError:
        raise UserError(f"{output} is neither empty nor an exported model; export to a new folder") from None


def _untie(state: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return each tensor once, and the further names of the tied ones: safetensors refuses shared memory."""
    weights, aliases = {}, {}
    names: dict[tuple[Any, ...], str] = {}
    for name, tensor in state.items():
        first = names.setdefault((tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()), name)
        if first != name:
            aliases[name] = first
        elif tensor.is_contiguous() and tensor.nbytes == tensor.untyped_storage().nbytes():
            weights[name] = tensor
        else:
            weights[name] = tensor.clone(memory_format=torch.contiguous_format)
    return weights, aliases


def _save_bert(bert: Bert, folder: Path) -> None:
    """Copy the layers that the model reads: checkpoints only name a frozen BERT."""
    from transformers import AutoModel, AutoTokenizer

    AutoTokenizer.from_pretrained(bert.name, add_prefix_space=True).save_pretrained(folder)
    AutoModel.from_pretrained(bert.name, num_hidden_layers=bert.layers - 1, dtype=torch.float32).save_pretrained(folder)


def _portable(options: Mapping[str, Any]) -> dict[str, Any]:
    """Keep only the last part of a path, such as that of the pretrained model which training began from."""
    return {
        name: Path(value).name if name.endswith("_model") and not _HUB_NAME.fullmatch(value) else value
        for name, value in options.items()
        if name != "_name"
    }


def _digest(path: Path) -> str:
    if path.suffix == ".json":
        # Of the content, because git and editors change line ends.
        return hashlib.sha256(json.dumps(json.loads(path.read_bytes()), sort_keys=True).encode()).hexdigest()
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG_FILE
    if not folder.exists():
        raise UserError(f"there is no model folder {folder}")
    if not path.is_file():
        lack = "it is a file" if folder.is_file() else f"it has no {CONFIG_FILE}"
        raise UserError(f"{folder} is not an exported model ({lack}): make one with fairseq-graph export")
    try:
        config = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"the file is damaged or cut short ({error})", Location(str(path))) from None
    if not isinstance(config, dict) or config.get("format") != FORMAT:
        raise InputError("fairseq-graph export did not write this file", Location(str(path)))
    return config


def _check_known(config: Mapping[str, Any], folder: Path) -> None:
    """Refuse what a later release added: without one of its options, a model would silently be another."""
    kind = ARCH_MODEL_REGISTRY.get(config["arch"])
    if kind is None or not issubclass(kind, GraphModel):
        unknown = [f"--arch {config['arch']}"]
    elif config["task"] != kind.task_name:
        unknown = [f"--task {config['task']}"]
    else:
        names = sorted(config["model_options"].keys() - kind.config_class().__dataclass_fields__.keys())
        unknown = [f"--{name.replace('_', '-')}" for name in names]
    if unknown:
        raise UserError(f"{folder} uses {', '.join(unknown)}, which this release lacks: {UNKNOWN_ADVICE}")


def _check_file(path: Path, expected: str) -> None:
    try:
        intact = _digest(path) == expected
    except FileNotFoundError:
        raise InputError("the file is missing; copy the whole model folder", Location(str(path))) from None
    except ValueError:
        intact = False
    if not intact:
        cause = f"the file is damaged or cut short: it does not match its checksum in {CONFIG_FILE}"
        raise InputError(cause, Location(str(path)))


def _device(name: str | torch.device | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if ("cuda:0" if str(name) == "cuda" else str(name)) not in present:
        raise UserError(f"--device {name} is not available; this machine has {', '.join(present)}")
    return torch.device(name)
