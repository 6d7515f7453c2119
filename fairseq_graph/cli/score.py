"""`fairseq-graph score`: score outputs against references, and compare two systems."""

import argparse
import json
import os

from fairseq_graph.evaluation import PROTOCOLS, Difference, Scores, paired_bootstrap, score
from fairseq_graph.evaluation.metric import METRIC_TITLES
from fairseq_graph.evaluation.outputs import Output, aligned_outputs, read_outputs
from fairseq_graph.evaluation.references import References, read_references
from fairseq_graph.evaluation.roles import ROLE_FORMATS
from fairseq_graph.formats import FORMATS

__all__ = ["add_arguments", "add_scoring_arguments", "run", "score_outputs"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("outputs", metavar="HYP", help="one output a line, or the lines of generate --json")
    parser.add_argument(
        "references",
        metavar="REFS",
        nargs="+",
        help="text files, each with one reference for every input; with --graph-format, graph files in order",
    )
    parser.add_argument(
        "--graph-format",
        choices=list(FORMATS),
        help="take the references from graphs (default: webnlg for *.xml or a folder)",
    )
    parser.add_argument("--compare", metavar="OTHER_HYP", help="test the gap to another system's outputs")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_scoring_arguments(parser)


def add_scoring_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `report` shares."""
    parser.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        help="how to score (default: cased sacreBLEU; roles for role formats)",
    )
    parser.add_argument(
        "--language", default="de", help="the Moses rules of --protocol translation (default: %(default)s)"
    )
    parser.add_argument("--no-meteor", dest="meteor", action="store_false", help="leave METEOR out")
    parser.add_argument("--samples", type=int, default=1000, help="bootstrap resamples (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="the bootstrap's seed (default: %(default)s)")


def score_outputs(outputs: list[Output], references: References, protocol: str, args: argparse.Namespace) -> Scores:
    """Score one system as the shared options ask."""
    return score(
        [output.text for output in outputs],
        references.texts,
        protocol=protocol,
        categories=references.categories,
        language=args.language,
        meteor=args.meteor,
    )


def run(args: argparse.Namespace) -> None:
    protocol = args.protocol or ("roles" if args.graph_format in ROLE_FORMATS else "default")
    is_webnlg = args.references[0].lower().endswith(".xml") or os.path.isdir(args.references[0])
    graph_format = args.graph_format or ("webnlg" if is_webnlg else "")
    paths = [args.outputs] if args.compare is None else [args.outputs, args.compare]
    files = [read_outputs(path) for path in paths]
    as_text = graph_format in ("", "text")
    references = read_references(
        text_files=args.references if as_text else (),
        graph_files=() if as_text else args.references,
        graph_format=graph_format,
        protocol=protocol,
        outputs=min(map(len, files)),
    )
    systems = [aligned_outputs(own, path, references, protocol) for own, path in zip(files, paths, strict=True)]
    scores, *others = (score_outputs(outputs, references, protocol, args) for outputs in systems)
    record, table = scores.to_dict(), _score_table(scores)
    for other in others:
        gaps = paired_bootstrap(scores, other, samples=args.samples, seed=args.seed)
        signature = f"test:paired-bootstrap|sides:2|samples:{args.samples}|seed:{args.seed}"
        record["comparison"] = {
            **{name: {"other": other[name], **gap._asdict()} for name, gap in gaps.items()},
            "signature": signature,
        }
        table += ["", f"Against {args.compare} ({signature})", *_comparison_table(other, gaps)]
    print(json.dumps(record) if args.json else "\n".join(table))


def _score_table(scores: Scores) -> list[str]:
    columns = {"all" if scores.parts else "score": dict(scores)} | {p: scores.part(p) for p in scores.parts}
    lines = [f"{'':9}{''.join(f'{title:>8}' for title in columns)}  signature"]
    for name, metric in scores.metrics.items():
        values = "".join(f"{column[name]:8.2f}" for column in columns.values())
        lines.append(f"{METRIC_TITLES[name]:9}{values}  {metric.signature}")
    return lines


def _comparison_table(other: Scores, gaps: dict[str, Difference]) -> list[str]:
    lines = [f"{'':9}{'other':>8}{'gap':>8}{'95% interval':>20}{'p':>8}"]
    for name, (gap, low, high, p_value) in gaps.items():
        interval = f"{low:+.2f} to {high:+.2f}"
        lines.append(f"{METRIC_TITLES[name]:9}{other[name]:8.2f}{gap:+8.2f}{interval:>20}{p_value:8.4f}")
    return lines
