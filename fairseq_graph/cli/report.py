"""`fairseq-graph report`: write one HTML page that analyses and compares systems."""

import argparse
from collections import Counter
from pathlib import Path

from fairseq_graph.cli.score import add_scoring_arguments, score_outputs
from fairseq_graph.errors import UserError
from fairseq_graph.evaluation.outputs import aligned_outputs, read_outputs
from fairseq_graph.evaluation.references import read_references
from fairseq_graph.evaluation.report import System, render_report
from fairseq_graph.evaluation.roles import ROLE_FORMATS
from fairseq_graph.formats import FORMATS

__all__ = ["add_arguments", "run"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graphs", metavar="GRAPHS", help="the inputs")
    parser.add_argument(
        "systems",
        metavar="HYP",
        nargs="+",
        help="outputs as FILE or NAME=FILE, the baseline first: text, or the lines of generate --json",
    )
    parser.add_argument("--graph-format", choices=list(FORMATS), required=True)
    parser.add_argument(
        "--references",
        metavar="FILE",
        nargs="+",
        default=[],
        help="text files, each with one reference for every input (default: the graphs' own sentences)",
    )
    parser.add_argument("--output", "-o", metavar="PAGE", default="report.html", help="(default: %(default)s)")
    parser.add_argument(
        "--examples",
        type=int,
        default=3,
        help="how many best and worst for each system (default: %(default)s)",
    )
    add_scoring_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.examples < 0:
        raise UserError(f"--examples must be 0 or more, not {args.examples}")
    files = _name_systems(args.systems)
    page = Path(args.output)
    if page.resolve() in {Path(path).resolve() for path in (args.graphs, *args.references, *files.values())}:
        raise UserError(f"--output {page} is one of the input files")

    # With separate references, a role format is the source of a translation.
    roles = args.graph_format in ROLE_FORMATS and not args.references
    protocol = args.protocol or ("roles" if roles else "default")
    references = read_references(
        text_files=args.references,
        graph_files=[args.graphs],
        graph_format=args.graph_format,
        protocol=protocol,
    )
    outputs = {name: aligned_outputs(read_outputs(path), path, references, protocol) for name, path in files.items()}
    systems = [System(name, own, score_outputs(own, references, protocol, args)) for name, own in outputs.items()]
    html = render_report(references, systems, examples=args.examples, samples=args.samples, seed=args.seed)
    page.parent.mkdir(parents=True, exist_ok=True)
    # JSON and file names can hold lone surrogates, which UTF-8 cannot.
    page.write_text(html, encoding="utf-8", errors="backslashreplace")
    print(f"Wrote {page}")


def _name_systems(arguments: list[str]) -> dict[str, str]:
    files = {}
    stems = Counter(Path(argument).stem for argument in arguments)
    for argument in arguments:
        # Both halves may hold "=", as in lr=0.1=runs/lr=0.1/test.hyp, so find the split that names a file.
        splits = [(argument[:i], argument[i + 1 :]) for i, character in enumerate(argument) if character == "="]
        unnamed = (Path(argument).stem if stems[Path(argument).stem] == 1 else argument, argument)
        name, path = next((s for s in [unnamed, *splits] if Path(s[1]).exists()), (splits or [unnamed])[0])
        if not name or name in files:
            raise UserError(f"{argument}: each system needs a name of its own; give it as NAME=FILE")
        files[name] = path
    return files
