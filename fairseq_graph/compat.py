"""Every patch to fairseq or torch, each with its reason. There are none anywhere else."""

import argparse
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType, TracebackType
from typing import Any

import numpy as np
import torch

from fairseq_graph.errors import UserError

__all__ = [
    "allow_checkpoint_types",
    "avoid_cudnn_attention",
    "complete_help",
    "extend_preprocess",
    "quieten_warnings",
    "repair_broadcast",
    "repair_checkpoint_copy",
    "repair_gradient_norm",
    "repair_valid_paths",
    "report_user_errors",
]

# How the messages begin with which the commands themselves refuse a mistake, and the advice that they lack.
_STOCK_REFUSALS = {
    "--": "",
    "Must specify": "",
    "Model file not found": "",
    "Valid paths": "",
    "optimizer is required": " Add --optimizer adam, for instance",
    "Could not infer language pair": "; for graphs, add --task graph2seq",
    "Cannot load model parameters from checkpoint": " To start anew, choose another --save-dir",
}


@contextmanager
def _logging_kept() -> Iterator[None]:
    """Importing fairseq gives the root logger a handler and turns it to DEBUG, which is the caller's choice."""
    root, silent = logging.getLogger(), logging.NullHandler()
    level = root.level
    root.addHandler(silent)
    disabled = root.manager.disable
    logging.disable(max(disabled, logging.INFO))
    try:
        yield
    finally:
        logging.disable(disabled)
        root.removeHandler(silent)
        root.setLevel(level)


with _logging_kept():
    from fairseq import checkpoint_utils, options, utils
    from fairseq.data import data_utils
    from fairseq.distributed import utils as distributed_utils
    from fairseq.file_io import PathManager


def allow_checkpoint_types() -> None:
    """Let torch's safe loading open fairseq checkpoints, which hold a Namespace and numpy values."""
    rebuilders = [np.zeros(1).__reduce__()[0], np.float64(0).__reduce__()[0]]
    dtypes = [type(np.dtype(code)) for code in np.typecodes["AllInteger"] + np.typecodes["Float"] + "?"]
    allowed: list[Any] = [argparse.Namespace, np.ndarray, np.dtype, *rebuilders, *dtypes]
    torch.serialization.add_safe_globals(allowed)


def avoid_cudnn_attention() -> None:
    """Keep torch from choosing cuDNN's attention, which plans anew for each shape. Our batches all differ."""
    torch.backends.cuda.enable_cudnn_sdp(False)


def quieten_warnings() -> None:
    """Hide what hydra and torch say about fairseq's use of them, which a user cannot act on."""
    warnings.filterwarnings("ignore", module=r"hydra\.")
    warnings.filterwarnings("ignore", message=r"\s*'config' is validated against ConfigStore")
    warnings.filterwarnings("ignore", message=r".*torch\.cuda\.amp\.\w+\(.*is deprecated")
    warnings.filterwarnings("ignore", message="'pin_memory' argument is set as true")


def repair_broadcast() -> None:
    """Let several ranks resume: fairseq sends the checkpoint through `torch.load`, which now refuses it."""

    def broadcast(value: Any, src_rank: int, group: Any, dist_device: torch.device) -> Any:
        box = [value]
        torch.distributed.broadcast_object_list(box, src=src_rank, group=group, device=dist_device)
        return box[0]

    distributed_utils._broadcast_object_slow = broadcast


def repair_checkpoint_copy() -> None:
    """Keep a kill from cutting checkpoint_last.pt short: fairseq writes only a save's first file atomically."""
    copy_in_place = PathManager.copy

    def copy(src_path: str, dst_path: str, overwrite: bool = False) -> Any:
        if not overwrite or not os.path.isfile(src_path) or "://" in dst_path:
            return copy_in_place(src_path, dst_path, overwrite)
        copied = copy_in_place(src_path, f"{dst_path}.tmp", overwrite)
        os.replace(f"{dst_path}.tmp", dst_path)
        return copied

    PathManager.copy = staticmethod(copy)


def repair_gradient_norm() -> None:
    """Let --cpu clip gradients on a machine with a GPU, to which fairseq would move their norm."""

    def total_norm(gradients: list[torch.Tensor]) -> torch.Tensor:
        return torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients, 2, dtype=torch.float32)))

    # This is the hook for NVIDIA's apex, and as fast: fairseq's own loop launches a kernel for each tensor.
    utils.multi_tensor_l2norm_available = True
    utils.multi_tensor_total_norm = total_norm


def repair_valid_paths() -> None:
    """Let a data folder have a colon in its path, at which the search for further validation splits would cut it."""
    find_in_list = data_utils._find_extra_valid_paths

    def find(data: str) -> set[str]:
        if not os.path.isfile(os.path.join(data, "valid.graphs")) and not (os.pathsep in data and os.path.isdir(data)):
            return find_in_list(data)
        # The corpus itself may lie here too, so `valid2.amr` is no split.
        return {match[1] for name in os.listdir(data) if (match := re.fullmatch(r"(valid\d+)\.graphs", name))}

    data_utils._find_extra_valid_paths = find


def complete_help() -> None:
    """Let `--arch A --help` list the flags of the model and the task: fairseq prints its help before it adds them."""
    parse_stock = options.parse_args_and_arch

    def parse(parser: Any, input_args: list[str] | None = None, *args: Any, **kwargs: Any) -> Any:
        given = sys.argv[1:] if input_args is None else input_args
        if {"-h", "--help"} & set(given) and {"-a", "--arch"} & {word.partition("=")[0] for word in given}:
            input_args = [word for word in given if word not in ("-h", "--help")]
            parser.parse_args = lambda *_: parser.parse_known_args(["--help"])
        try:
            return parse_stock(parser, input_args, *args, **kwargs)
        except RuntimeError as error:
            if error.args:
                raise
            raise UserError("--arch is required, such as --arch graph_transformer") from None

    if _loaded_commands():
        options.parse_args_and_arch = parse


def extend_preprocess(
    add_arguments: Callable[[argparse.ArgumentParser], None],
    dispatch: Callable[[argparse.Namespace, Callable[[argparse.Namespace], None]], None],
) -> None:
    """Give `fairseq-preprocess` more flags, and send its work to `dispatch(args, stock_main)`.

    The command never builds its task and takes no task flags, so there is no proper hook. It does
    import the plugin just before it adds its own flags.
    """
    add_stock_arguments = options.add_preprocess_args

    def add_all_arguments(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
        add_stock_arguments(parser)
        add_arguments(parser)
        for command in _loaded_commands():
            if _module_name(command) == "fairseq_cli.preprocess":
                stock_main = vars(command).setdefault("_stock_main", command.main)
                vars(command)["main"] = lambda args, stock_main=stock_main: dispatch(args, stock_main)
        return parser

    options.add_preprocess_args = add_all_arguments


def report_user_errors() -> None:
    """Inside fairseq's commands, print a user's mistake as one line instead of a traceback."""
    if not _loaded_commands():
        return
    _name_bad_checkpoints()
    if isinstance(sys.stdin, io.TextIOWrapper) and "fairseq_cli.interactive" in map(_module_name, _loaded_commands()):
        # Undecodable bytes then reach the task, which names their line.
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape")
    show_traceback = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        # The trainer wraps whatever loading a checkpoint raises in an Exception of its own.
        mistake = next((e for e in (error, error.__context__) if isinstance(e, UserError)), None)
        mistake = mistake or _stock_refusal(error)
        if mistake is None:
            show_traceback(kind, error, trace)
        else:
            print(f"error: {mistake}", file=sys.stderr)

    sys.excepthook = report


def _stock_refusal(error: BaseException) -> UserError | None:
    if isinstance(error, OSError) and error.filename is not None:
        return UserError(f"{error.filename}: {error.strerror}")
    advice = next((advice for start, advice in _STOCK_REFUSALS.items() if str(error).startswith(start)), None)
    return None if advice is None else UserError(f"{error}{advice}")


def _name_bad_checkpoints() -> None:
    """torch's own errors do not name the file, and advise switching safe loading off."""
    load_stock = checkpoint_utils.load_checkpoint_to_cpu

    def load(path: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return load_stock(path, *args, **kwargs)
        except IsADirectoryError:
            raise UserError(f"{path} is a folder; name a file such as checkpoint_best.pt") from None
        except (FileNotFoundError, PermissionError, MemoryError):
            raise
        except Exception as error:  # A damaged pickle can raise anything.
            cause = "is truncated, is no fairseq checkpoint, or holds code that is unsafe to load"
            raise UserError(f"{path} {cause} ({type(error).__name__})") from None

    checkpoint_utils.load_checkpoint_to_cpu = load


def _loaded_commands() -> list[ModuleType]:
    candidates = [module for name, module in list(sys.modules.items()) if name.startswith(("fairseq_cli.", "__main__"))]
    return [module for module in candidates if _module_name(module).startswith("fairseq_cli.")]


def _module_name(module: ModuleType) -> str:
    """The importable name, which under `python -m` is not `__name__`."""
    return getattr(module.__spec__, "name", "")
