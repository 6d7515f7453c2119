"""Runs a model over new graphs in batches of like size, and returns results in the order of the input."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from fairseq import utils

from fairseq_graph.data.codec import Codec, Item
from fairseq_graph.data.dataset import batch_by_cost
from fairseq_graph.data.example import add_paths, split_tokens, transform
from fairseq_graph.errors import InputError, UserError
from fairseq_graph.graph import Graph
from fairseq_graph.models.base import GraphModel

__all__ = ["Batching", "check_count"]

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# fairseq-generate's default.
_MAX_TOKENS = 12_000


def check_count(value: Any, flag: str) -> None:
    """Refuse anything but a whole number from 1 up."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise UserError(f"{flag} must be a whole number from 1 up, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Batching:
    """The limits of a batch, and whether a graph that the model cannot take is skipped or an error."""

    batch_size: int | None = None
    max_tokens: int | None = None
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        for value, flag in ((self.batch_size, "--batch-size"), (self.max_tokens, "--max-tokens")):
            if value is not None:
                check_count(value, flag)

    def map(
        self,
        step: Callable[[dict[str, Any]], Sequence[Result]],
        model: GraphModel,
        graphs: Sequence[Graph | None],
        progress: Callable[[int], Any] = lambda done: None,
    ) -> list[Result | None]:
        """Call `step`, which returns a result for each graph of a sample. A skipped graph's result is None."""
        device = next(model.parameters()).device
        results: list[Result | None] = [None] * len(graphs)
        items, costs = self._items(graphs, model.codec)
        progress(len(graphs) - len(items))
        for batch in self._batches(items, np.array(costs), model.codec):
            for sample in self._samples(batch, model.codec):
                with torch.no_grad():
                    outputs = step(utils.apply_to_sample(lambda tensor: tensor.to(device), sample))
                for index, output in zip(sample["id"].tolist(), outputs, strict=True):
                    results[index] = output
            progress(len(batch))
        return results

    def _items(self, graphs: Sequence[Graph | None], codec: Codec) -> tuple[list[Item], list[int]]:
        """Transform the graphs and find their costs. Either step may refuse a graph as too large."""
        items, costs = [], []
        for index, graph in enumerate(graphs):
            if graph is None:
                continue
            try:
                item = Item(index, transform(graph, codec.manifest.pipeline))
                nodes = len(item.example.graph.nodes)
                # An output that is yet to be written will have about as many tokens as its graph has nodes.
                length = len(split_tokens(item.target or "")) or nodes
                costs.append(int(codec.costs([item], np.array([nodes]), np.array([length]))[0]))
                items.append(item)
            except InputError as error:
                self._skip(error)
        return items, costs

    def _batches(self, items: Sequence[Item], costs: np.ndarray, codec: Codec) -> Iterator[list[Item]]:
        if not items:
            return
        max_tokens = self.max_tokens or (None if self.batch_size else _MAX_TOKENS)
        for indices in batch_by_cost(np.argsort(costs, kind="stable"), costs, max_tokens, self.batch_size):
            batch = [items[index] for index in indices]
            if codec.needs.paths:
                # Paths grow with the square of a graph's size, so only one batch's exist at a time.
                examples = add_paths([item.example for item in batch], codec.manifest)
                batch = [item._replace(example=example) for item, example in zip(batch, examples, strict=True)]
            yield batch

    def _samples(self, batch: Sequence[Item], codec: Codec) -> list[dict[str, Any]]:
        """Return one sample, unless a graph lacks something that the model reads: halving finds that graph."""
        try:
            return [codec.collate(batch)]
        except InputError as error:
            if len(batch) == 1 or not self.skip_invalid:
                self._skip(error)
                return []
        middle = len(batch) // 2
        return self._samples(batch[:middle], codec) + self._samples(batch[middle:], codec)

    def _skip(self, error: InputError) -> None:
        if not self.skip_invalid:
            raise error
        logger.warning("skipped %s", error)
