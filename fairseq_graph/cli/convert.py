"""`fairseq-graph convert`: print each record as read, as one line of JSON."""

import argparse
import json
import sys

from fairseq_graph.formats import FORMATS, read_graphs
from fairseq_graph.graph import Graph

__all__ = ["add_arguments", "run"]

# JSON allows these in a string, but many programs take them for the end of a line.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a graph file, a WebNLG folder, or - for standard input")
    parser.add_argument("--graph-format", choices=FORMATS, default="penman", help="default: %(default)s")
    parser.add_argument(
        "--skip-invalid",
        action="store_true",
        help="report each faulty record and print an empty graph in its place, so that lines stay aligned",
    )


def run(args: argparse.Namespace) -> None:
    for graph in read_graphs(args.file, args.graph_format, skip_invalid=args.skip_invalid):
        line = json.dumps((graph or Graph(nodes=())).to_dict(), ensure_ascii=False)
        # The output is a file format, so it is UTF-8 whatever the locale.
        sys.stdout.buffer.write(f"{line.translate(_LINE_SEPARATORS)}\n".encode())
