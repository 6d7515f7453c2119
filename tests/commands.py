"""Runs the real commands, each in a process of its own.

The processes are forked from a server that has loaded torch and fairseq, which saves seconds a command.
The server has not loaded the plugin, so `--user-dir` does its real work.
"""

import importlib
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PLUGIN = Path(__file__).resolve().parents[1] / "fairseq_graph"

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "torch",
        "torch._dynamo",
        "fairseq",
        "fairseq.trainer",
        "sacrebleu",
        "sacremoses",
        "scipy.sparse.csgraph",
    ]
)


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str

    def lines(self, kind):
        """The last column of fairseq's `KIND-n` lines, in the order of the input."""
        rows = [line.split("\t") for line in self.stdout.split("\n") if line.startswith(f"{kind}-")]
        return [row[-1] for row in sorted(rows, key=lambda row: int(row[0][2:]))]

    def logged(self, key):
        """Every value of a key in the log of `--log-format json`, such as valid_loss."""
        lines = [line for line in (self.stdout + self.stderr).splitlines() if f'"{key}"' in line]
        return [float(json.loads(line[line.index("{") :])[key]) for line in lines]

    def error(self):
        """The message of a command that must have failed with no traceback."""
        assert self.status != 0, self.stdout
        assert "Traceback" not in self.stderr, self.stderr
        return self.stderr.strip().splitlines()[-1]


class Running:
    """A started command."""

    def __init__(self, command, *arguments, cwd=None, stdin="", env=None):
        self._folder = tempfile.TemporaryDirectory()
        self._streams = [Path(self._folder.name, name) for name in ("stdin", "stdout", "stderr")]
        for stream, content in zip(self._streams, (stdin, "", ""), strict=True):
            stream.write_bytes(content.encode() if isinstance(content, str) else content)
        argv = [command, *map(str, arguments)]
        self.process = _CONTEXT.Process(
            target=_main, args=(argv, cwd or os.getcwd(), self._streams, {**os.environ, **(env or {})})
        )
        self.process.start()

    def wait(self, check=True, timeout=600):
        self.process.join(timeout)
        self.process.kill()
        self.process.join()
        result = Result(self.process.exitcode, *(stream.read_bytes().decode() for stream in self._streams[1:]))
        self._folder.cleanup()
        assert not check or result.status == 0, result.stdout[-2000:] + result.stderr[-4000:]
        return result


def run(command, *arguments, check=True, **options):
    """Run `fairseq-graph` or a stock command, such as `fairseq-train`."""
    return Running(command, *arguments, **options).wait(check)


def plugin(task="graph2seq"):
    return ["--user-dir", PLUGIN, "--task", task]


def preprocess(destination, *arguments, graph_format="penman", task="graph2seq", **options):
    fixed = [*plugin(task), "--graph-format", graph_format, "--destdir", destination]
    return run("fairseq-preprocess", *fixed, *arguments, **options)


def splits(corpus):
    return [part for name in ("train", "valid", "test") for part in (f"--{name}pref", corpus / name)]


def train_arguments(data, checkpoints, *arguments, arch="graph_transformer_tiny", cpu=True):
    """Later arguments override these."""
    fixed = "--criterion copy_cross_entropy --optimizer adam --lr 0.004 --clip-norm 1 --batch-size 16"
    fixed += " --num-workers 0 --no-epoch-checkpoints --log-format json --distributed-world-size 1"
    device = ["--cpu"] if cpu else []
    return [data, *plugin(), "--arch", arch, "--save-dir", checkpoints, *fixed.split(), *device, *arguments]


def train(data, checkpoints, *arguments, arch="graph_transformer_tiny", cpu=True, **options):
    return run("fairseq-train", *train_arguments(data, checkpoints, *arguments, arch=arch, cpu=cpu), **options)


def train_on_two_ranks(data, checkpoints, *arguments, arch="graph_transformer_tiny"):
    """Return the result of rank 0."""
    with tempfile.TemporaryDirectory() as folder:
        fixed = "--distributed-world-size 2 --distributed-no-spawn --distributed-backend gloo --ddp-backend legacy_ddp"
        shared = [*fixed.split(), "--distributed-init-method", f"file://{folder}/rendezvous", *arguments]
        ranks = [
            Running(
                "fairseq-train",
                *train_arguments(data, checkpoints, *shared, "--distributed-rank", rank, arch=arch),
                env={"GLOO_SOCKET_IFNAME": "lo"},
            )
            for rank in range(2)
        ]
        return [rank.wait() for rank in ranks][0]


def generate(data, checkpoint, *arguments, command="fairseq-generate", cpu=True, **options):
    fixed = [
        "--path",
        checkpoint,
        "--beam",
        2,
        "--max-len-b",
        25,
        "--num-workers",
        0,
        *(["--cpu"] if cpu else []),
    ]
    return run(command, data, *plugin(), *fixed, *arguments, **options)


def _main(argv, cwd, streams, env):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_WRONLY if descriptor else os.O_RDONLY), descriptor)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    multiprocessing.set_start_method(env.get("START_METHOD", "fork"), force=True)
    sys.argv = argv
    name = argv[0].removeprefix("fairseq-")
    try:
        if name == "graph":
            sys.exit(importlib.import_module("fairseq_graph.cli").main())
        importlib.import_module(f"fairseq_cli.{name}").cli_main()
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(1)
