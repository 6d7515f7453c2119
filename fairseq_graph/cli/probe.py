"""`fairseq-graph probe`: show in which layers a frozen BERT holds tags, dependencies and roles."""

import argparse
import json
import logging
from pathlib import Path
from statistics import mean

from fairseq_graph.errors import UserError

__all__ = ["add_arguments", "run"]

logger = logging.getLogger(__name__)

_PLOT_TYPES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="BIN", type=Path, help="preprocessed sentences: probes learn on train and are scored on valid")
    add("--bert-model", required=True, metavar="NAME", help="a Hugging Face name or a folder")
    add("-o", "--output", type=Path, metavar="PLOT", help=f"write the plot, as {', '.join(_PLOT_TYPES)}")
    add("--json", action="store_true", help="print one JSON object, with the weights of every run")
    add("--updates", type=int, default=800, metavar="N", help="updates of each probe (default: %(default)s)")
    add("--runs", type=int, default=3, metavar="N", help="probes for each task, with seeds from 1 (default: 3)")
    add("--max-sentences", type=int, default=2000, metavar="N", help="most sentences of a split (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    if args.output and (args.output.suffix.lower() not in _PLOT_TYPES or not args.output.parent.is_dir()):
        raise UserError(f"--output must end in {', '.join(_PLOT_TYPES)}, in a folder that exists")
    # torch takes seconds to load, which --help and a mistyped command should not wait for.
    from fairseq_graph.data.bert import Bert
    from fairseq_graph.data.example import Example
    from fairseq_graph.data.manifest import Manifest
    from fairseq_graph.data.store import Store, store_path
    from fairseq_graph.evaluation.probe import probe_layers
    from fairseq_graph.evaluation.probe_plot import plot_probe
    from fairseq_graph.inference.batching import check_count

    logging.getLogger().setLevel(logging.WARNING)
    for flag, value in (("--updates", args.updates), ("--runs", args.runs), ("--max-sentences", args.max_sentences)):
        check_count(value, flag)
    manifest, splits = Manifest.load(args.data), []
    for name in ("train", "valid"):
        store = Store(store_path(args.data, name), manifest.fingerprint)
        kept = (~store.skipped).nonzero()[0]
        if len(kept) > args.max_sentences:
            logger.warning("--max-sentences: using the first %d of %d in %s", args.max_sentences, len(kept), name)
        sources = [store[index].source for index in kept[: args.max_sentences]]
        splits.append([Example(source, source, ()) for source in sources])
    results = probe_layers(Bert.find(args.bert_model), *splits, updates=args.updates, seeds=range(1, args.runs + 1))
    if args.output:
        plot_probe(results, args.bert_model).savefig(args.output)
    if args.json:
        print(json.dumps({task: each._asdict() | {"centres": each.centres} for task, each in results.items()}))
        return
    print(f"{'':14}{'accuracy':>9}{'centre':>8}  range over the runs")
    for task, each in results.items():
        spread = f"{min(each.centres):.2f} to {max(each.centres):.2f}"
        print(f"{task:14}{mean(each.accuracies):9.2f}{mean(each.centres):8.2f}  {spread}")
