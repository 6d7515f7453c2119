"""`fairseq-graph generate`: print finished text for raw graphs, in their order."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from tqdm.contrib.logging import tqdm_logging_redirect

from fairseq_graph.formats import FORMATS, read_graphs, split_records
from fairseq_graph.graph import Graph

if TYPE_CHECKING:
    from fairseq_graph.inference.decoding import Hypothesis

__all__ = ["add_arguments", "run"]

_BUFFER_SIZE = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a folder that fairseq-graph export wrote")
    add("file", metavar="FILE", nargs="?", default="-", help="a graph file or WebNLG folder (default: standard input)")
    add("--graph-format", choices=FORMATS, help="default: the format that the model was trained on")
    add("--skip-invalid", action="store_true", help="report each faulty record and give it an empty output")
    add("--json", action="store_true", help="print one object an input, with its id, text and score")
    add("--inspect", action="store_true", help="print JSON with attention distances or latent graphs, for the report")
    add("--beam", type=int, default=5, metavar="N", help="beam size (default: %(default)s)")
    add("--nbest", type=int, metavar="N", help="print the N best outputs of each input, best first")
    add("--lenpen", type=float, default=1.0, metavar="X", help="above 1 favours longer outputs (default: %(default)s)")
    add("--max-len-b", type=int, default=200, metavar="N", help="most tokens in an output (default: %(default)s)")
    add("--batch-size", type=int, metavar="N", help="most graphs in a batch")
    add("--max-tokens", type=int, metavar="N", help="largest cost of a batch (default: 12000 without --batch-size)")
    add(
        "--buffer-size",
        type=int,
        metavar="N",
        help=f"graphs to read, sort by size and answer together (default: {_BUFFER_SIZE}, or 1 from a terminal)",
    )
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--user-dir", metavar="DIR", help="the package that registers an encoder of your own")


def run(args: argparse.Namespace) -> None:
    # torch takes seconds to load, which --help and a mistyped command should not wait for.
    from fairseq_graph.inference.batching import Batching, check_count
    from fairseq_graph.inference.checkpoints import import_user_dir
    from fairseq_graph.inference.decoding import BeamSearch, warn_of_cuts, without_references
    from fairseq_graph.inference.folder import load_exported
    from fairseq_graph.inference.inspection import inspect_batch

    logging.getLogger().setLevel(logging.WARNING)
    typed = args.file == "-" and sys.stdin.isatty()
    buffer_size = (1 if typed else _BUFFER_SIZE) if args.buffer_size is None else args.buffer_size
    check_count(buffer_size, "--buffer-size")
    batching = Batching(batch_size=args.batch_size, max_tokens=args.max_tokens, skip_invalid=args.skip_invalid)
    import_user_dir(args.user_dir)
    task, model = load_exported(args.model, device=args.device)
    nbest = 1 if args.nbest is None else args.nbest
    search = BeamSearch(task, model, beam=args.beam, nbest=nbest, lenpen=args.lenpen, max_len_b=args.max_len_b)
    graph_format = args.graph_format or task.manifest.options.graph_format or "penman"
    graphs = read_graphs(args.file, graph_format, skip_invalid=args.skip_invalid)

    def step(sample: dict[str, Any]) -> list[tuple[list["Hypothesis"], dict[str, Any]]]:
        insides = inspect_batch(model, sample) if args.inspect else [{}] * sample["nsentences"]
        return list(zip(search(sample), insides, strict=True))

    shows_bar = sys.stderr.isatty() and not typed
    total = _count(args.file, graph_format) if shows_bar else None
    with tqdm_logging_redirect(total=total, unit=" graphs", disable=not shows_bar, leave=False) as bar:
        while buffer := without_references(list(islice(graphs, buffer_size))):
            results = [result or ([], {}) for result in batching.map(step, model, buffer, progress=bar.update)]
            warn_of_cuts(buffer, [hypotheses for hypotheses, _ in results], search.length_limit)
            bar.clear()
            for graph, (hypotheses, insides) in zip(buffer, results, strict=True):
                if args.json or args.inspect:
                    lines = [_json_line(_record(graph, hypotheses, args.nbest is not None) | insides)]
                else:
                    lines = [each.text for each in hypotheses] + [""] * (nbest - len(hypotheses))
                # The output is a file format, so it is UTF-8 whatever the locale.
                sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
            sys.stdout.buffer.flush()


def _count(path: str, graph_format: str) -> int | None:
    """A pipe can be read only once, so its bar has no total."""
    if path == "-" or path.startswith("/dev/") or not (os.path.isfile(path) or os.path.isdir(path)):
        return None
    return sum(1 for _ in split_records(path, graph_format))


def _record(graph: Graph | None, hypotheses: Sequence["Hypothesis"], with_nbest: bool) -> dict[str, Any]:
    outputs = [
        {"text": each.text, "score": each.score} | ({"truncated": True} if each.truncated else {})
        for each in hypotheses
    ]
    best = outputs[0] if outputs else {"text": "", "score": None, "skipped": True}
    return {"id": graph.id if graph else "", **best} | ({"nbest": outputs} if with_nbest else {})


def _json_line(record: dict[str, Any]) -> str:
    line = json.dumps(record, ensure_ascii=False)
    # An id or a label may hold a character that JSON allows and many programs take for the end of a line.
    return line if line.isprintable() else json.dumps(record)
