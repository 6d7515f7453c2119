"""The graph side of `fairseq-preprocess`: its flags, and what the stock ones mean for graphs."""

import argparse
import logging
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from pathlib import Path

from fairseq.tasks import get_task

from fairseq_graph.data.binarize import BinarizeOptions, binarize
from fairseq_graph.data.counts import Cutoff
from fairseq_graph.data.destination import protect_own_files, warn_of_stale_splits
from fairseq_graph.data.manifest import CHARACTERS, MANIFEST_FILE, NODES, TEXT, Manifest, has_manifest
from fairseq_graph.data.split import Split
from fairseq_graph.data.vocabulary import SPECIAL_COUNT, Vocabulary
from fairseq_graph.errors import UserError
from fairseq_graph.formats import FORMATS
from fairseq_graph.tasks.base import GraphTask
from fairseq_graph.transforms import TransformOptions, add_transform_arguments

__all__ = ["add_arguments", "dispatch"]

logger = logging.getLogger(__name__)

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
        if args.skip_invalid or args.no_paths or not TransformOptions.from_args(args).is_default:
            raise UserError("the flags for graphs, such as --bpe-merges, need --task graph2seq and --graph-format")
        stock_main(args)
        return
    for name, default in _REFUSED.items():
        if getattr(args, name, default) != default:
            raise UserError(f"--{name.replace('_', '-')} cannot be used with --task {args.task}")
    if not args.graph_format:
        raise UserError(f"--task {args.task} needs --graph-format, one of {', '.join(sorted(FORMATS))}")
    task.check_transforms(TransformOptions.from_args(args))
    try:
        splits, folder = _splits(args, task.needs_text), Path(args.destdir)
        written = [] if args.dict_only else [split.name for split in splits]
        protect_own_files(folder, written)
        binarize(splits, folder, _options(args))
        warn_of_stale_splits(folder, written)
    except OSError as error:
        raise UserError(str(error)) from None
    except BrokenExecutor:
        raise UserError("a worker was killed, perhaps for lack of memory: try fewer --workers") from None


def _splits(args: argparse.Namespace, needs_text: bool) -> list[Split]:
    has_text = needs_text and not args.only_source
    splits = []
    for kind, prefixes in (("train", args.trainpref), ("valid", args.validpref), ("test", args.testpref)):
        listed = [] if not prefixes else [prefixes] if kind == "train" else prefixes.split(",")
        for number, prefix in enumerate(listed):
            graphs = Path(f"{prefix}.{args.source_lang}" if args.source_lang else prefix)
            targets = Path(f"{prefix}.{args.target_lang}") if has_text and args.target_lang else None
            name = f"{kind}{number or ''}"
            if not graphs.exists():
                hint = f"; leave out -s to read {prefix} itself" if Path(prefix).exists() else ""
                raise UserError(f"--{kind}pref: {graphs} does not exist{hint}")
            if targets is None or targets.exists():
                splits.append(Split(name, graphs, targets, has_text and kind != "test", drops_text=not has_text))
            elif kind == "test":
                logger.warning("--testpref: %s does not exist, so these graphs get no references", targets)
                splits.append(Split(name, graphs, drops_text=True))
            else:
                raise UserError(
                    f"--{kind}pref: {targets} does not exist; leave out -t to use the graphs' own sentences"
                )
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
    origins = {name: manifest for name, path in given.items() if (manifest := _manifest_of(name, path))}
    text = options.vocabularies.get(TEXT)
    if text is not None and TEXT not in origins and text.counted_size == SPECIAL_COUNT:
        raise UserError(f"--tgtdict: {given[TEXT]} has no word with a count above 0, so none could be generated")
    if not origins:
        if not args.trainpref:
            raise UserError("without --trainpref, --srcdict must name the node dictionary of a graph folder")
        return options
    # A dictionary only fits graphs that were transformed like its own, so it brings its manifest along.
    first, manifest = next(iter(origins.items()))
    path = given[first].parent / MANIFEST_FILE
    corpus = {name: getattr(manifest.options, name) for name in ("graph_format", "source_lang", "target_lang")}
    if not options.transforms.is_default and replace(options.transforms, **corpus) != manifest.options:
        raise UserError(f"the transforms come from {path} with its dictionary; drop the other transform flags")
    formats = {args.graph_format, manifest.options.graph_format}
    if len(formats) > 1 and "jsonl" not in formats:
        logger.warning("the transforms come from %s, and were made for %s files", path, manifest.options.graph_format)
    inherited = {
        name: vocabulary
        for name, vocabulary in manifest.vocabularies.items()
        if not args.trainpref or _counted_with(name) <= origins.keys()
    }
    return replace(options, base=manifest, vocabularies=inherited | dict(options.vocabularies))


def _manifest_of(name: str, path: Path) -> Manifest | None:
    """Return the manifest whose vocabulary `name` is this file, which a stock dictionary may only lie beside."""
    if not has_manifest(path.parent):
        return None
    manifest = Manifest.load(path.parent)
    return manifest if manifest.files[name] == path.name else None


def _counted_with(name: str) -> set[str]:
    """Name the dictionaries that are counted from the same data. Where one is counted anew, so is this."""
    return {TEXT: {TEXT}, CHARACTERS: {NODES, TEXT}}.get(name, {NODES})
