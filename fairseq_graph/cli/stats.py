"""`fairseq-graph stats`: print the size and shape of a corpus, as in Table 1 of Cai and Lam."""

import argparse
import json

from fairseq_graph.formats import FORMATS, read_graphs
from fairseq_graph.graph.statistics import CorpusStatistics

__all__ = ["add_arguments", "run"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="graph files, WebNLG folders, or - for standard input")
    parser.add_argument("--graph-format", choices=FORMATS, default="penman", help="default: %(default)s")
    parser.add_argument("--skip-invalid", action="store_true", help="report faulty records and leave them out")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the table")


def run(args: argparse.Namespace) -> None:
    corpus = CorpusStatistics()
    rows = []
    for file in args.files:
        statistics = CorpusStatistics()
        for graph in read_graphs(file, args.graph_format, skip_invalid=args.skip_invalid):
            statistics.add(graph)
        corpus.merge(statistics)
        rows.append({"file": file, **statistics.to_dict()})
    if args.json:
        print(json.dumps({**corpus.to_dict(), "files": rows}, indent=2))
        return
    if len(rows) > 1:
        rows.append({"file": "all", **corpus.to_dict()})
    keys = [key for key in rows[0] if key != "skipped" or args.skip_invalid]
    table = [[key.replace("_", " ") for key in keys], *([_cell(row[key]) for key in keys] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *figures in table:
        print(name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), sep="  ")


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value if value.isprintable() else ascii(value)
    return f"{value:.2f}" if isinstance(value, float) else f"{value:,}"
