"""fairseq datasets: a stored split, and the lines that `fairseq-interactive` reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset, data_utils
from torch import Tensor
from torch.utils.data import ConcatDataset

from fairseq_graph.data.codec import Codec, Item
from fairseq_graph.data.graph_batch import pad
from fairseq_graph.data.store import Store

__all__ = ["CombinedDataset", "GraphDataset", "LineDataset", "batch_by_cost"]


def batch_by_cost(indices: np.ndarray, costs: np.ndarray, max_cost: int | None, max_count: int | None) -> list[Any]:
    """Cut `indices` into batches. An example over `max_cost` gets a batch to itself."""
    clamped = np.minimum(costs[indices], max_cost) if max_cost else costs[indices]
    # With any other multiple, some builds of fairseq silently drop the last batch.
    return data_utils.batch_by_size(
        indices,
        num_tokens_fn=None,
        num_tokens_vec=clamped.astype(np.int64),
        max_tokens=max_cost,
        max_sentences=max_count,
        required_batch_size_multiple=1,
    )


class _CostedDataset(FairseqDataset):
    """Batches by cost, and never leaves an example out."""

    costs: np.ndarray

    def __len__(self) -> int:
        return len(self.costs)

    def num_tokens(self, index: int) -> int:
        return int(self.costs[index])

    def size(self, index: int) -> int:
        return self.num_tokens(index)

    def filter_indices_by_size(self, indices: np.ndarray, max_sizes: Any) -> tuple[np.ndarray, list[int]]:
        return indices, []

    def batch_by_size(
        self,
        indices: np.ndarray,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        required_batch_size_multiple: int = 1,
    ) -> list[Any]:
        return batch_by_cost(indices, self.costs, max_tokens, max_sentences)


class GraphDataset(_CostedDataset):
    """A stored split.

    For training it has an item for each reference, and none for a skipped record. Otherwise item i is
    record i, with its first reference, unless `keep_skipped` is off.
    """

    def __init__(self, store: Store, codec: Codec, *, training: bool, keep_skipped: bool = True) -> None:
        self.store, self.codec, self.training = store, codec, training
        counts = store.reference_counts
        repeats = np.maximum(counts, 1) * ~store.skipped if training else (keep_skipped | ~store.skipped).astype(int)
        self._records = np.repeat(np.arange(len(store)), repeats)
        self._references = np.arange(len(self._records)) - (np.cumsum(repeats) - repeats)[self._records]
        # A record with no reference points past the end, at the added length of the bare end symbol.
        rows = np.where(counts > 0, np.cumsum(counts) - counts, -1)[self._records] + self._references
        self._target_lengths = np.append(store.target_lengths, 1)[rows]
        self.costs = codec.costs(self, store.node_counts[self._records], self._target_lengths)
        codec.check(self, self.costs)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: int) -> Item:
        return Item(int(index), self.store[self._records[index]], int(self._references[index]))

    def collater(self, samples: Sequence[Item]) -> dict[str, Any]:
        return self.codec.collate(samples)

    def ordered_indices(self) -> np.ndarray:
        indices = np.random.permutation(len(self)) if self.training else np.arange(len(self))
        return indices[np.argsort(self.costs[indices], kind="stable")]

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        # A reused iterator keeps the batches of the epoch that the run began in, so resuming would change them.
        return not self.training


class CombinedDataset(_CostedDataset):
    """Several validation splits as one."""

    def __init__(self, parts: Sequence[GraphDataset]) -> None:
        self.collater = parts[0].collater
        self.costs = np.concatenate([part.costs for part in parts])
        self._items = ConcatDataset[Item](parts)

    def __getitem__(self, index: int) -> Item:
        return self._items[index]._replace(id=int(index))

    def ordered_indices(self) -> np.ndarray:
        return np.argsort(self.costs, kind="stable")


class LineDataset(_CostedDataset):
    """One-line graphs as bytes, which is all that `fairseq-interactive` passes on to the task."""

    def __init__(self, lines: Sequence[Tensor], constraints: Tensor | None = None) -> None:
        self.lines, self.constraints = lines, constraints
        self.costs = np.array([len(line) for line in lines])

    def __getitem__(self, index: int) -> int:
        return int(index)

    def collater(self, samples: Sequence[int]) -> dict[str, Any]:
        ids = torch.tensor(samples)
        tokens = pad([self.lines[index].tolist() for index in samples])
        sample = {
            "id": ids,
            "net_input": {"src_tokens": tokens, "src_lengths": torch.from_numpy(self.costs)[ids]},
        }
        return sample if self.constraints is None else sample | {"constraints": self.constraints[ids]}
