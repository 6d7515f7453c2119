"""From graph files to a data folder, in three passes that each run on several workers.

The passes parse, transform and count, and search for paths. Between them the chunks wait on disk, so
memory does not grow with the corpus, and the output does not depend on the number of workers.
"""

import logging
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fairseq_graph.data.counts import Counts, Cutoff
from fairseq_graph.data.example import Example, add_paths, placeholder, transform
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.parallel import chunked, ordered_map
from fairseq_graph.data.split import Pair, Split, pair_with_targets, parse_pair
from fairseq_graph.data.staging import staged_folder
from fairseq_graph.data.store import Record, encode_record, store_path, write_store
from fairseq_graph.data.vocabulary import Vocabulary
from fairseq_graph.errors import InputError, Location
from fairseq_graph.graph import Graph
from fairseq_graph.transforms import Pipeline, TransformOptions

__all__ = ["BinarizeOptions", "binarize"]

logger = logging.getLogger(__name__)

CHUNK_SIZE = 128


@dataclass(frozen=True)
class BinarizeOptions:
    """How to binarize.

    Attributes:
        base: A manifest whose fitted transforms to use in place of `transforms`.
        vocabularies: Vocabularies to use in place of the counted ones.
        dictionaries_only: Whether to write the manifest and the dictionaries, but no splits.
    """

    graph_format: str
    transforms: TransformOptions
    base: Manifest | None = None
    vocabularies: Mapping[str, Vocabulary] = field(default_factory=dict)
    node_cutoff: Cutoff = Cutoff()
    text_cutoff: Cutoff = Cutoff()
    paths: bool = True
    skip_invalid: bool = False
    dictionaries_only: bool = False
    workers: int = 1


class _Chunk(NamedTuple):
    """A worker's result. The payload stays pickled, so that the main process does not pay for it."""

    payload: bytes
    warnings: list[str]
    valid_count: int
    counts: Counts | None = None


def binarize(splits: Sequence[Split], destination: Path, options: BinarizeOptions) -> None:
    """Write the manifest, the dictionaries and one store a split. All is learnt from the split `train`."""
    with staged_folder(destination) as folder, tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        parsed = {split.name: Path(scratch, f"{split.name}.parsed") for split in splits}
        transformed = {split.name: Path(scratch, f"{split.name}.transformed") for split in splits}
        for split in splits:
            pairs = chunked(pair_with_targets(split, options.graph_format), CHUNK_SIZE)
            chunks = ordered_map(partial(_parse, split, options), pairs, options.workers)
            _spool(chunks, parsed[split.name], split)

        if options.base is None:
            chosen, pipeline = (
                options.transforms,
                Pipeline.fit(options.transforms, partial(_graphs, parsed["train"])),
            )
        else:
            chosen, pipeline = options.base.options, options.base.pipeline
        counts = Counts()
        for split in splits:
            work = partial(_transform, pipeline, options.skip_invalid, split.name == "train")
            chunks = ordered_map(work, _unspool(parsed[split.name]), options.workers)
            counts.merge(_spool(chunks, transformed[split.name], split))

        counted = counts.vocabularies(options.node_cutoff, options.text_cutoff)
        manifest = Manifest.create(chosen, pipeline, counted | dict(options.vocabularies))
        manifest.save(folder)
        sizes = ", ".join(f"{name} {len(vocabulary):,}" for name, vocabulary in manifest.vocabularies.items())
        logger.info("dictionary sizes: %s", sizes)
        for split in () if options.dictionaries_only else splits:
            encode = partial(_encode, manifest, options.paths)
            records = chain.from_iterable(ordered_map(encode, _unspool(transformed[split.name]), options.workers))
            write_store(store_path(folder, split.name), records, fingerprint=manifest.fingerprint, paths=options.paths)
    logger.info("wrote %s", destination)


def _parse(split: Split, options: BinarizeOptions, pairs: list[Pair]) -> _Chunk:
    """Return a chunk of graphs, with a placeholder example for each skipped record."""
    items: list[Graph | Example] = []
    warnings: list[str] = []
    for pair in pairs:
        try:
            items.append(parse_pair(pair, split, options.graph_format, warnings.append))
        except InputError as error:
            items.append(_skip(error, options.skip_invalid, pair.references, warnings))
    return _Chunk(pickle.dumps(items), warnings, sum(isinstance(item, Graph) for item in items))


def _transform(pipeline: Pipeline, skip_invalid: bool, is_training: bool, payload: bytes) -> _Chunk:
    examples: list[Example] = []
    warnings: list[str] = []
    for item in pickle.loads(payload):
        try:
            examples.append(transform(item, pipeline) if isinstance(item, Graph) else item)
        except InputError as error:
            examples.append(_skip(error, skip_invalid, item.text, warnings))
    graphs = [example.graph for example in examples if not example.skipped]
    counts = Counts()
    for graph in graphs if is_training else ():
        counts.add(graph)
    return _Chunk(pickle.dumps(examples), warnings, len(graphs), counts)


def _encode(manifest: Manifest, paths: bool, payload: bytes) -> list[Record]:
    examples = pickle.loads(payload)
    return [encode_record(example) for example in (add_paths(examples, manifest) if paths else examples)]


def _skip(error: InputError, allowed: bool, references: Sequence[str], warnings: list[str]) -> Example:
    if not allowed:
        raise error
    warnings.append(f"skipped {error}")
    return placeholder(references)


def _spool(chunks: Iterable[_Chunk], path: Path, split: Split) -> Counts:
    """Write the payloads, log the warnings and sum the counts."""
    counts, valid_count = Counts(), 0
    with path.open("wb") as file:
        for chunk in chunks:
            pickle.dump(chunk.payload, file)
            valid_count += chunk.valid_count
            for warning in chunk.warnings:
                logger.warning("%s", warning)
            if chunk.counts is not None:
                counts.merge(chunk.counts)
    if not valid_count:
        raise InputError("the file holds no valid graph", Location(str(split.graphs)))
    logger.info("[%s] %s %d graphs", split.name, path.suffix[1:], valid_count)
    return counts


def _unspool(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _graphs(path: Path) -> Iterator[Graph]:
    for payload in _unspool(path):
        yield from (item for item in pickle.loads(payload) if isinstance(item, Graph))
