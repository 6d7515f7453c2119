"""`fairseq-graph demo`: the three stock commands on a built-in corpus."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import penman
from sacrebleu import corpus_bleu

from fairseq_graph.cli.demo_corpus import write_corpus
from fairseq_graph.errors import UserError

__all__ = ["add_arguments", "run"]

_SHOWN_GRAPHS = 4
_COMMANDS = {
    "preprocess": "--graph-format penman -s amr --trainpref train --validpref valid --testpref test --destdir bin",
    "train": "bin --arch graph_transformer_tiny --criterion copy_cross_entropy --label-smoothing 0.05 "
    "--optimizer adam --adam-betas (0.9,0.98) --lr 0.004 --clip-norm 1 --lr-scheduler polynomial_decay "
    "--warmup-updates 60 --total-num-update {updates} --max-update {updates} --batch-size 32 --num-workers 0 "
    "--distributed-world-size 1 --save-dir checkpoints --no-epoch-checkpoints --log-format simple",
    "generate": "bin --path checkpoints/checkpoint_best.pt --beam 4 --batch-size 50 --num-workers 0",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the corpus, the model and the logs here")
    parser.add_argument("--updates", type=int, default=700, help="how long to train (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    if args.keep is None:
        with tempfile.TemporaryDirectory() as folder:
            _demonstrate(Path(folder), args.updates)
    elif args.keep.exists() and any(args.keep.iterdir()):
        raise UserError(f"--keep: {args.keep} is not empty")
    else:
        _demonstrate(args.keep, args.updates)


def _demonstrate(folder: Path, updates: int) -> None:
    write_corpus(folder, train=2000, valid=100, test=100)
    print("Wrote train.amr, valid.amr and test.amr. No name in the test graphs occurs in training.\n")
    for command, arguments in _COMMANDS.items():
        printed = _run_stock_command(command, arguments.format(updates=updates).split(), folder)
    rows = [line.split("\t") for line in printed.splitlines() if line.startswith("D-")]
    outputs = [row[2] for row in sorted(rows, key=lambda row: int(row[0].removeprefix("D-")))]
    trees = list(penman.iterparse((folder / "test.amr").read_text(encoding="utf-8")))
    references = [tree.metadata["snt"] for tree in trees]
    for tree, output, reference in list(zip(trees, outputs, references, strict=True))[:_SHOWN_GRAPHS]:
        print(f"{penman.format(penman.Tree(tree.node), indent=4)}\n  output:    {output}\n  reference: {reference}\n")
    print(f"BLEU = {corpus_bleu(outputs, [references]).score:.2f}")


def _run_stock_command(command: str, arguments: list[str], folder: Path) -> str:
    """Run the command of this very interpreter, which need not be on PATH, and return its output."""
    arguments = [*arguments, "--user-dir", str(Path(__file__).parents[1]), "--task", "graph2seq"]
    print(f"$ fairseq-{command} {shlex.join(arguments)}\n", flush=True)
    result = subprocess.run(
        [sys.executable, "-m", f"fairseq_cli.{command}", *arguments],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    (folder / f"{command}.log").write_text(result.stderr + result.stdout, encoding="utf-8")
    if result.returncode:
        raise UserError(f"fairseq-{command} failed:\n{result.stderr[-2000:]}")
    return result.stdout
