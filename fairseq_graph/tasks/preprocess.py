"""The graph side of `fairseq-preprocess`: its flags, and what the stock ones mean for graphs."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fairseq.tasks import get_task

from fairseq_graph.data.binarize import BinarizeOptions, binarize
from fairseq_graph.data.counts import Cutoff
from fairseq_graph.data.manifest import MANIFEST_FILE, NODES, TEXT, Manifest
from fairseq_graph.data.split import Split
from fairseq_graph.data.vocabulary import Vocabulary
from fairseq_graph.errors import UserError
from fairseq_graph.formats import FORMATS
from fairseq_graph.tasks.base import GraphTask
from fairseq_graph.transforms import TransformOptions, add_transform_arguments

__all__ = ["add_arguments", "dispatch"]

# Stock flags that have no meaning for graphs, with their defaults.
_REFUSED = {
    "alignfile": None,
    "align_suffix": None,
    "joined_dictionary": False,
    "dataset_impl": "mmap",
    "padding_factor": 8,
    "bpe": None,
    "tokenizer": None,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags for graphs."""
    group = parser.add_argument_group("Graphs (--task graph2seq)")
    group.add_argument("--graph-format", choices=sorted(FORMATS), help="the format of the graph files")
    group.add_argument("--skip-invalid", action="store_true", help="report and skip invalid records")
    group.add_argument("--no-paths", action="store_true", help="store no path tables, which GCNs do not read")
    add_transform_arguments(group)


def dispatch(args: argparse.Namespace, stock_main: Callable[[argparse.Namespace], None]) -> None:
    """Binarize graphs for our tasks, and leave any other task to fairseq."""
    task = get_task(args.task)
    if not issubclass(task, GraphTask):
        if args.graph_format:
            raise UserError("--graph-format needs --task graph2seq")
        stock_main(args)
        return
    for name, default in _REFUSED.items():
        if getattr(args, name, default) != default:
            raise UserError(f"--{name.replace('_', '-')} cannot be used with --task {args.task}")
    if not args.graph_format:
        raise UserError(f"--task {args.task} needs --graph-format, one of {', '.join(sorted(FORMATS))}")
    task.check_transforms(TransformOptions.from_args(args))
    try:
        binarize(_splits(args, task.needs_text), Path(args.destdir), _options(args))
    except OSError as error:
        raise UserError(str(error)) from None


def _splits(args: argparse.Namespace, needs_text: bool) -> list[Split]:
    has_text = needs_text and not args.only_source
    splits = []
    for kind, prefixes in (("train", args.trainpref), ("valid", args.validpref), ("test", args.testpref)):
        listed = [] if not prefixes else [prefixes] if kind == "train" else prefixes.split(",")
        for number, prefix in enumerate(listed):
            graphs = Path(f"{prefix}.{args.source_lang}" if args.source_lang else prefix)
            targets = Path(f"{prefix}.{args.target_lang}") if has_text and args.target_lang else None
            for path in filter(None, (graphs, targets)):
                if not path.exists():
                    hint = "; for graphs with no targets, pass --only-source" if path is targets else ""
                    raise UserError(f"--{kind}pref: {path} does not exist{hint}")
            name = f"{kind}{number or ''}"
            splits.append(Split(name, graphs, targets, has_text and kind != "test", drops_text=not has_text))
    if not splits:
        raise UserError("give at least one of --trainpref, --validpref and --testpref")
    return splits


def _options(args: argparse.Namespace) -> BinarizeOptions:
    given = {name: Path(path) for name, path in ((NODES, args.srcdict), (TEXT, args.tgtdict)) if path}
    options = BinarizeOptions(
        args.graph_format,
        TransformOptions.from_args(args),
        vocabularies={name: Vocabulary.read(path) for name, path in given.items()},
        node_cutoff=Cutoff(args.thresholdsrc, args.nwordssrc),
        text_cutoff=Cutoff(args.thresholdtgt, args.nwordstgt),
        paths=not args.no_paths,
        skip_invalid=args.skip_invalid,
        dictionaries_only=args.dict_only,
        workers=args.workers,
    )
    folder = next((path.parent for path in given.values() if (path.parent / MANIFEST_FILE).is_file()), None)
    if folder is None:
        if not args.trainpref:
            raise UserError(
                "without --trainpref, --srcdict must name a dictionary in a preprocessed graph folder"
            )
        return options
    # A dictionary only fits graphs that were transformed like its own, so it brings its manifest along.
    manifest = Manifest.load(folder)
    corpus = {
        name: getattr(manifest.options, name) for name in ("graph_format", "source_lang", "target_lang")
    }
    if not options.transforms.is_default and replace(options.transforms, **corpus) != manifest.options:
        raise UserError(
            f"the transforms come from {folder / MANIFEST_FILE} with its dictionary; drop the other transform flags"
        )
    recounted = {NODES, TEXT} if args.trainpref else set()
    inherited = {
        name: vocabulary for name, vocabulary in manifest.vocabularies.items() if name not in recounted
    }
    return replace(options, base=manifest, vocabularies=inherited | dict(options.vocabularies))
