"""The benchmarks still run, at tiny sizes. Their timings are not judged here."""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

from tests import commands

BENCHMARKS = Path(__file__).resolve().parents[1] / "benchmarks"

# They change the process's threads and logging, so they get one of their own.
RUN_ALL = """
import importlib, json, sys
for name, *flags in json.loads(sys.argv[1]):
    importlib.import_module(name).main(flags)
"""


def test_each_benchmark_prints_its_figures(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    trees = str(tmp_path / "trees")
    importlib.import_module("random_trees").write_trees(trees, 30)
    tiny, batch = ["--arch", "graph_transformer_tiny"], ["--batch-size", "2", "--batches", "1"]
    runs = [
        ["update", trees, *tiny, *batch, "--relation-dims", "8", "--label-smoothing", "0.1"],
        ["generation", trees, *tiny, *batch, "--max-words", "12"],
        ["attention", trees, "--graph-format", "deptree", *batch, "--max-nodes", "12", "--relation-hidden-dim", "8"],
        ["preprocessing", "--count", "300", "--sample", "2"],
        ["shapes", *tiny, "--max-tokens", "200", "--shapes", "1x1", "2x9+4x2", "20x5"],
    ]
    command = [sys.executable, "-c", RUN_ALL, json.dumps(runs)]
    output = subprocess.run(command, cwd=BENCHMARKS, check=True, stdout=subprocess.PIPE, text=True).stdout
    for row in ("--relation-dim 8", "graph_transformer_tiny", "torch", "store:", "2x9\\+4x2"):
        assert re.search(rf"^ *{row} +\d", output, re.MULTILINE), output
    assert "the same bytes: True" in output


def test_the_commands_accept_the_growth_benchmarks_flags(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    growth = importlib.import_module("growth")
    monkeypatch.setattr(growth, "run", lambda command, *flags: commands.run(f"fairseq-{command}", *flags))
    trained = growth.measure(20, "graph_transformer_tiny")["train"]
    assert "Stopping training due to num_updates: 1" in trained.stdout + trained.stderr
