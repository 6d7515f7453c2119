"""Measure how preprocessing and the start of training grow with the number of random trees.

    python benchmarks/growth.py [--counts 23000 230000]

The real commands run as child processes. Memory is their peak resident size. Training stops after one update on one
tree, so it includes the gradients and Adam's state. A run on 100 trees gives the fixed cost, which is mostly imports.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from random_trees import write_trees

PLUGIN = ["--user-dir", Path(__file__).resolve().parents[1] / "fairseq_graph", "--task", "graph2seq"]
PREPROCESS = shlex.split("--graph-format deptree --thresholdsrc 5 --thresholdtgt 5")
TRAIN = shlex.split(
    "--criterion copy_cross_entropy --optimizer adam --lr 1e-4 --cpu --distributed-world-size 1 --num-workers 0"
    " --batch-size 1 --max-update 1 --disable-validation --no-save"
)
BASE_COUNT = 100
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def run(command, *flags):
    """Return the CPU seconds and peak bytes of a command. A child inherits its parent's peak, so torch is not here."""
    arguments = [sys.executable, "-m", f"fairseq_cli.{command}", *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(arguments, env=os.environ | {"OMP_NUM_THREADS": "1"}, text=True, **pipes) as child:
        log = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(log)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT


def measure(count, arch):
    with tempfile.TemporaryDirectory() as scratch:
        trees, data = Path(scratch, "trees"), Path(scratch, "bin")
        write_trees(trees, count)
        return {
            "preprocess": run("preprocess", *PLUGIN, *PREPROCESS, "--trainpref", trees, "--destdir", data),
            "train": run("train", data, *PLUGIN, *TRAIN, "--arch", arch, "--save-dir", scratch),
        }


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--counts", type=int, nargs="+", default=[23_000, 230_000])
    parser.add_argument("--arch", default="graph_transformer")
    args = parser.parse_args(argv)

    print(f"{'command':12}{'trees':>9}{'CPU s':>8}{'added ms a tree':>17}{'peak GB':>9}")
    base = measure(BASE_COUNT, args.arch)
    for count in (BASE_COUNT, *args.counts):
        for command, (seconds, peak) in (base if count == BASE_COUNT else measure(count, args.arch)).items():
            added = (seconds - base[command][0]) / max(count - BASE_COUNT, 1)
            print(f"{command:12}{count:9,}{seconds:8.1f}{added * 1e3:17.3f}{peak / 1e9:9.2f}", flush=True)


if __name__ == "__main__":
    main()
