"""The batches of `graph_t5`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from fairseq_graph.data.codec import Codec, Item, TextCodec
from fairseq_graph.data.example import Example
from fairseq_graph.data.path_batch import collate_paths
from fairseq_graph.data.t5_pieces import Pieces, respell
from fairseq_graph.data.t5_source import Source, write_source
from fairseq_graph.data.vocabulary import PAD
from fairseq_graph.errors import InputError, UserError

__all__ = ["MAX_TARGET_PIECES", "T5Codec"]

MAX_TARGET_PIECES = 2_048
_CACHED_GRAPHS = 2**16


@dataclass(frozen=True)
class T5Codec(TextCodec):
    """Ids are those of `Pieces`, and the decoder scores `output_size` of them."""

    pieces: Pieces
    output_size: int
    linearization: str
    prefix: str
    max_source_pieces: int
    _sources: dict[Any, Source] = field(default_factory=dict, init=False, compare=False, repr=False)

    def inputs(self, examples: Sequence[Example]) -> tuple[dict[str, Any], int]:
        """Return `src_tokens` [B, S] and, under `graphs`, `anchors` and `kinds` [B, S], `node_counts` and `paths`."""
        tables = [self._checked_table(example) for example in examples]
        lengths = [table.shape[1] for table in tables]
        batch = np.zeros((3, len(tables), max(lengths)), dtype=np.int64)
        batch[0] = PAD
        for row, table in enumerate(tables):
            batch[:, row, : table.shape[1]] = table
        tokens, anchors, kinds = map(torch.from_numpy, batch)
        counts = [len(example.graph.nodes) for example in examples]
        graphs: dict[str, Any] = {"anchors": anchors, "kinds": kinds, "node_counts": torch.tensor(counts)}
        if self.needs.paths:
            graphs["paths"] = collate_paths([example.paths or {} for example in examples], counts)
        return {"src_tokens": tokens, "src_lengths": torch.tensor(lengths), "graphs": graphs}, self.output_size

    def encode(self, target: str, example: Example) -> list[int]:
        ids = self._target(target, example)
        if len(ids) > MAX_TARGET_PIECES:
            cause = f"a reference of {_name(example)} has {len(ids):,} pieces; the limit is {MAX_TARGET_PIECES:,}"
            raise InputError(cause, example.source.location)
        return ids

    def decode(self, ids: Sequence[int], example: Example) -> list[str]:
        originals = {stand_in: word for word, stand_in in self.source(example).stand_ins.items()}
        return respell(self.pieces.decode(ids), originals).split()

    def costs(self, items: Sequence[Item], node_counts: np.ndarray, target_lengths: np.ndarray) -> np.ndarray:
        """Count the pieces of both sides."""
        return np.array([self._cost(items[index]) for index in range(len(items))], dtype=np.int64)

    def check(self, items: Sequence[Item], costs: np.ndarray) -> None:
        for index in np.flatnonzero(costs > min(self.max_source_pieces, MAX_TARGET_PIECES)).tolist():
            item = items[index]
            self._checked_table(item.example)
            self.encode(item.target or "", item.example)

    def joined(self, other: Codec) -> "T5Codec":
        """The models of an ensemble read one input, which must be within the limit of each."""
        if not isinstance(other, T5Codec):
            return super().joined(other)
        if (self.linearization, self.prefix) != (other.linearization, other.prefix):
            raise UserError("the models of an ensemble need the same --linearization and --source-prefix")
        limit = min(self.max_source_pieces, other.max_source_pieces)
        return Codec.joined(replace(self, max_source_pieces=limit), replace(other, max_source_pieces=limit))

    def source(self, example: Example) -> Source:
        """Return the linearised graph."""
        graph = example.graph
        key = graph.nodes, graph.edges, graph.root, graph.order, graph.node_map
        if (source := self._sources.get(key)) is None:
            source = write_source(graph, self.pieces, linearization=self.linearization, prefix=self.prefix)
            if len(self._sources) >= _CACHED_GRAPHS:
                self._sources.clear()
            self._sources[key] = source
        return source

    def _checked_table(self, example: Example) -> np.ndarray:
        table = self.source(example).table
        if table.shape[1] > self.max_source_pieces:
            raise InputError(
                f"{_name(example)} is {table.shape[1]:,} pieces long, and the model's --max-source-pieces is "
                f"{self.max_source_pieces:,}: split the graph, or train with a higher limit",
                example.source.location,
            )
        return table

    def _target(self, target: str, example: Example) -> list[int]:
        return self.pieces.encode(respell(target, self.source(example).stand_ins))

    def _cost(self, item: Item) -> int:
        return self.source(item.example).table.shape[1] + len(self._target(item.target or "", item.example)) + 1


def _name(example: Example) -> str:
    source = example.source
    return f"the graph {source.id!r}" if source.id else f"the graph that starts with {source.nodes[0][:40]!r}"
