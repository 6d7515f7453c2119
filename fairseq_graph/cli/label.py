"""`fairseq-graph label`: print sentences with their semantic roles, in their order."""

import argparse
import json
import logging
import sys
from collections.abc import Iterator
from itertools import chain, islice

from tqdm import tqdm

from fairseq_graph.errors import UserError
from fairseq_graph.evaluation.roles import role_line
from fairseq_graph.formats import RawRecord, parse_record, split_records
from fairseq_graph.formats.role_writing import COLUMN_FORMATS, role_columns
from fairseq_graph.graph import Graph

__all__ = ["add_arguments", "run"]

logger = logging.getLogger(__name__)

_BUFFER_SIZE = 2000
_WORD_FORMATS = (*COLUMN_FORMATS, "conllu-words", "deptree", "jsonl", "text")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a role labeller that fairseq-graph export wrote")
    add("file", metavar="FILE", nargs="?", default="-", help="the sentences (default: standard input)")
    add(
        "--graph-format",
        choices=_WORD_FORMATS,
        help="default: conllu if rows have ten columns, and else the format that the model was trained on",
    )
    add(
        "--predicates",
        choices=("auto", "given", "find"),
        default="auto",
        help="default: the given ones if the input marks predicates, and else those that the model finds",
    )
    add("--parse", choices=("own", "given"), default="own", help="the tree that LISA follows (default: %(default)s)")
    add(
        "--output-format",
        choices=("columns", "jsonl", "roles"),
        help="the input with role columns (the default for CoNLL trees), JSON graphs, or PREDICATE:ARGUMENT:ROLE items",
    )
    add("--batch-size", type=int, metavar="N", help="most sentences in a batch")
    add("--max-tokens", type=int, metavar="N", help="largest cost of a batch (default: 12000 without --batch-size)")
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")


def run(args: argparse.Namespace) -> None:
    # torch takes seconds to load, which --help and a mistyped command should not wait for.
    from fairseq_graph.inference.batching import Batching
    from fairseq_graph.inference.folder import load_exported
    from fairseq_graph.inference.labelling import Labeller

    logging.getLogger().setLevel(logging.WARNING)
    batching = Batching(batch_size=args.batch_size, max_tokens=args.max_tokens)
    task, model = load_exported(args.model, device=args.device)
    labeller = Labeller(model, batching, args.predicates, args.parse)
    graph_format, records = _open(args.file, args.graph_format, str(task.manifest.options.graph_format))
    output_format = args.output_format or ("columns" if graph_format in COLUMN_FORMATS else "jsonl")
    if output_format == "columns" and graph_format not in COLUMN_FORMATS:
        raise UserError(f"--output-format columns needs --graph-format {', '.join(COLUMN_FORMATS)}; use jsonl or roles")
    with tqdm(unit=" sentences", disable=None, leave=False) as bar:
        while buffer := list(islice(records, _BUFFER_SIZE)):
            graphs = labeller([parse_record(raw, graph_format, logger.warning) for raw in buffer])
            bar.clear()
            for raw, graph in zip(buffer, graphs, strict=True):
                # The output is a file format, so it is UTF-8 whatever the locale.
                sys.stdout.buffer.write(f"{_show(raw, graph, graph_format, output_format)}\n".encode())
            sys.stdout.buffer.flush()
            bar.update(len(buffer))


def _open(path: str, graph_format: str | None, trained_format: str) -> tuple[str, Iterator[RawRecord]]:
    """Return the format and the records. The CoNLL formats are split alike, so a pipe is read only once."""
    records = split_records(path, graph_format or "conllu")
    if graph_format is not None:
        return graph_format, records
    first = list(islice(records, _BUFFER_SIZE))
    rows = (line.rstrip().split("\t") for raw in first for line in raw.text.split("\n"))
    has_roles = any(len(row) > 10 and row[0].isdecimal() for row in rows)
    return trained_format if has_roles else "conllu", chain(first, records)


def _show(raw: RawRecord, graph: Graph, graph_format: str, output_format: str) -> str:
    if output_format == "columns":
        return role_columns(raw, graph, graph_format)
    if output_format == "roles":
        return role_line(graph)
    line = json.dumps(graph.to_dict(), ensure_ascii=False)
    return line if line.isprintable() else json.dumps(graph.to_dict())
