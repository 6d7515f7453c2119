"""One split of a corpus as one memory-mapped file.

The file holds `MAGIC`, the records, the index, a JSON summary, the summary's length (8 bytes) and
`MAGIC` again. A record, like the index, is a run of packed arrays: for each a header of two uint32 (item
size, item count), and after all headers the items, as little-endian unsigned integers. A record's arrays
are the zlib-compressed JSON of the graph as read and as transformed, the positions, and then the path
tables that the summary names. Labels stay text, so that each model can spell them in its own way.
"""

import json
import mmap
import struct
import zlib
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fairseq_graph.data.example import Example, split_tokens
from fairseq_graph.data.manifest import MANIFEST_FILE, check_version
from fairseq_graph.errors import InputError, Location
from fairseq_graph.graph import Graph
from fairseq_graph.graph.paths import PATH_FIELDS

__all__ = ["Record", "Store", "encode_record", "store_path", "write_store"]

MAGIC = b"FSQGRAPH"
STORE_VERSION = 1
_TRAILER = struct.Struct("<Q8s")


class Record(NamedTuple):
    """An example's bytes, and the sizes that batching needs without opening them."""

    data: bytes
    node_count: int
    target_lengths: list[int]
    skipped: bool


def store_path(folder: Path, split: str) -> Path:
    """Return the file of a split."""
    return folder / f"{split}.graphs"


def encode_record(example: Example) -> Record:
    """Serialise an example."""
    graphs = json.dumps([example.source.to_dict(), example.graph.to_dict()], ensure_ascii=False, separators=(",", ":"))
    arrays = [np.frombuffer(zlib.compress(graphs.encode()), np.uint8), np.asarray(example.positions)]
    if example.paths is not None:
        arrays += [example.paths[name] for name in PATH_FIELDS]
    lengths = [len(split_tokens(text)) + 1 for text in example.graph.text]
    return Record(_pack(arrays), len(example.graph.nodes), lengths, example.skipped)


def write_store(path: Path, records: Iterable[Record], *, fingerprint: str, paths: bool) -> None:
    """Write the records, keeping only their sizes in memory."""
    index = offsets, node_counts, skipped, reference_counts, target_lengths = [array("q") for _ in range(5)]
    with path.open("wb") as file:
        file.write(MAGIC)
        for record in records:
            offsets.append(file.tell())
            file.write(record.data)
            node_counts.append(record.node_count)
            skipped.append(record.skipped)
            reference_counts.append(len(record.target_lengths))
            target_lengths.extend(record.target_lengths)
        summary = {
            "version": STORE_VERSION,
            "fingerprint": fingerprint,
            "path_fields": list(PATH_FIELDS) if paths else [],
            "index": file.tell(),
        }
        file.write(_pack([np.asarray(column) for column in index]))
        file.write(_TRAILER.pack(file.write(json.dumps(summary).encode()), MAGIC))


class Store(Sequence[Example]):
    """Reads a split. Pickling it, for a spawned data worker, copies the index only.

    Attributes:
        node_counts: The nodes of each transformed graph.
        skipped: Whether each record only holds a place.
        reference_counts: The references of each record.
        target_lengths: The tokens of every reference, with its end symbol, in order.
    """

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path = path
        try:
            summary = self._read_summary()
            check_version(summary["version"], STORE_VERSION, str(path))
            index = [column.astype(np.int64) for column in _unpack(self._buffer, summary["index"], 5)]
        except (ValueError, struct.error, TypeError):
            raise self._damaged() from None
        if summary["fingerprint"] != fingerprint:
            cause = f"this split was made with other dictionaries than {MANIFEST_FILE}: preprocess it again"
            raise InputError(cause, Location(str(path)))
        self._path_fields: list[str] = summary["path_fields"]
        self._offsets, self.node_counts, skipped, self.reference_counts, self.target_lengths = index
        self.skipped = skipped.astype(bool)

    @property
    def has_paths(self) -> bool:
        """Whether the records hold path tables."""
        return bool(self._path_fields)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Example:  # type: ignore[override]
        try:
            graphs, positions, *tables = _unpack(self._buffer, self._offsets[index], 2 + len(self._path_fields))
            source, graph = map(Graph.from_dict, json.loads(zlib.decompress(graphs.data)))
        except (ValueError, TypeError, zlib.error):
            raise self._damaged() from None
        paths = dict(zip(self._path_fields, tables, strict=True)) or None
        return Example(source, graph, positions.tolist(), paths, bool(self.skipped[index]))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_buffer"}

    @cached_property
    def _buffer(self) -> mmap.mmap:
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def _read_summary(self) -> dict[str, Any]:
        length, magic = _TRAILER.unpack(self._buffer[-_TRAILER.size :])
        if magic != MAGIC:
            raise self._damaged()
        return json.loads(self._buffer[-_TRAILER.size - length : -_TRAILER.size])

    def _damaged(self) -> InputError:
        return InputError("the store is truncated or damaged: preprocess it again", Location(str(self.path)))


def _pack(arrays: Sequence[np.ndarray]) -> bytes:
    narrow = [values.astype(np.min_scalar_type(int(values.max(initial=0))).newbyteorder("<")) for values in arrays]
    header = np.array([(values.itemsize, values.size) for values in narrow], dtype="<u4")
    return b"".join(values.tobytes() for values in (header, *narrow))


def _unpack(buffer: mmap.mmap, offset: int, count: int) -> list[np.ndarray]:
    header = np.frombuffer(buffer, "<u4", 2 * count, offset)
    offset += header.nbytes
    arrays = []
    for item_size, size in header.reshape(-1, 2).tolist():
        arrays.append(np.frombuffer(buffer, f"<u{item_size}", size, offset))
        offset += item_size * size
    return arrays
