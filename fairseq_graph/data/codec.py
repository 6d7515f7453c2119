"""How a model turns examples into batches, and its own ids back into text."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from fairseq_graph.data.example import Example, split_tokens
from fairseq_graph.data.graph_batch import SPELLING_LENGTH, Needs, collate_graphs, pad, spell
from fairseq_graph.data.manifest import CHARACTERS, TEXT, Manifest
from fairseq_graph.data.vocabulary import EOS, PAD, SPECIAL_COUNT, UNK
from fairseq_graph.errors import UserError

__all__ = ["Codec", "CopyCodec", "Item", "Records", "TextCodec"]

SameCodec = TypeVar("SameCodec", bound="Codec")

# A node or token takes at least the memory of this many node pairs. Without the floor, thousands of
# tiny graphs would share one batch.
_PAIRS_PER_TOKEN = 8


class Item(NamedTuple):
    """An example, with its index in the dataset and the index of the reference to learn or score."""

    id: int
    example: Example
    reference: int = 0

    @property
    def target(self) -> str | None:
        """The transformed reference, if there is one."""
        references = self.example.graph.text
        return references[self.reference] if references else None


@dataclass(frozen=True)
class Records:
    """A batch's examples. As an opaque value they pass unharmed through fairseq's walks over a sample."""

    examples: Sequence[Example]


@dataclass(frozen=True)
class Codec(ABC):
    """Builds the batches of one kind of model."""

    manifest: Manifest
    needs: Needs

    @abstractmethod
    def tensors(self, items: Sequence[Item]) -> dict[str, Any]:
        """Return `net_input`, `ntokens` and whatever the criterion reads."""

    def collate(self, items: Sequence[Item]) -> dict[str, Any]:
        """Return a fairseq sample."""
        if not items:
            return {}
        return self.tensors(items) | {
            "id": torch.tensor([item.id for item in items]),
            "nsentences": len(items),
            "records": Records([replace(item.example, paths=None) for item in items]),
        }

    def costs(self, items: Sequence[Item], node_counts: np.ndarray, target_lengths: np.ndarray) -> np.ndarray:
        """Return what each item counts against `--max-tokens`. Opening `items` reads the whole store."""
        tokens = node_counts + target_lengths
        if not self.needs.paths:
            return tokens
        return np.maximum((node_counts + 1) ** 2 + target_lengths, _PAIRS_PER_TOKEN * tokens)

    def check(self, items: Sequence[Item], costs: np.ndarray) -> None:  # noqa: B027
        """Refuse a stored split at once if `collate` would refuse one of its items for its size."""

    def joined(self: SameCodec, other: "Codec") -> SameCodec:
        """Return a codec that serves the models of both, for an ensemble."""
        if replace(other, needs=self.needs) != self:
            raise UserError("these models cannot form an ensemble, because they do not share one output vocabulary")
        return replace(self, needs=self.needs | other.needs)


class TextCodec(Codec):
    """A codec for models that write text. Their ids start with fairseq's four special ones."""

    @abstractmethod
    def inputs(self, examples: Sequence[Example]) -> tuple[dict[str, Any], int]:
        """Return the encoder's input, and the number of ids that the decoder scores for this batch."""

    @abstractmethod
    def encode(self, target: str, example: Example) -> list[int]:
        """Return the ids of a transformed reference, with no end symbol."""

    @abstractmethod
    def decode(self, ids: Sequence[int], example: Example) -> list[str]:
        """Return the tokens that the transforms restore to finished text."""

    def tensors(self, items: Sequence[Item]) -> dict[str, Any]:
        net_input, output_size = self.inputs([item.example for item in items])
        targets = [self.encode(item.target or "", item.example) for item in items]
        return {
            "net_input": net_input | {"prev_output_tokens": pad([[EOS, *target] for target in targets])},
            "target": pad([[*target, EOS] for target in targets]),
            "ntokens": sum(map(len, targets)) + len(targets),
            "output_size": output_size,
        }


@dataclass(frozen=True)
class CopyCodec(TextCodec):
    """Ids are the V entries of the text vocabulary, then a slot for each other label of that graph."""

    copies: bool = True

    def inputs(self, examples: Sequence[Example]) -> tuple[dict[str, Any], int]:
        """Add `copying` to the encoder's input, for graphs with up to C distinct labels and K slots.

        It holds `ids` [B, C], `index` [B, N] (each node's column of `ids`) and `slot_spellings` [B, K, length].
        """
        net_input = collate_graphs(examples, self.manifest, self.needs)
        size = len(self.manifest.vocabularies[TEXT])
        if not self.copies:
            return net_input | {"copying": {}}, size
        copyable = [self._copyable(example) for example in examples]
        columns = [{label: column for column, label in enumerate(labels)} for labels in copyable]
        slots = [[label for label, id_ in labels.items() if id_ >= size] for labels in copyable]
        used = pad([[1] * len(labels) for labels in slots], 0, width=1).bool()
        spellings = torch.full((*used.shape, SPELLING_LENGTH), PAD)
        spellings[used] = spell([label for labels in slots for label in labels], self.manifest.vocabularies[CHARACTERS])
        index = [[column[label] for label in e.graph.nodes] for e, column in zip(examples, columns, strict=True)]
        copying = {
            "ids": pad([list(labels.values()) for labels in copyable]),
            "index": pad(index, 0),
            "slot_spellings": spellings,
        }
        return net_input | {"copying": copying}, size + used.size(1)

    def encode(self, target: str, example: Example) -> list[int]:
        vocabulary, tokens = self.manifest.vocabularies[TEXT], split_tokens(target)
        if not self.copies:
            return vocabulary.ids(tokens)
        copyable, generated = self._copyable(example), vocabulary.counted_size
        pairs = zip(tokens, vocabulary.ids(tokens), strict=True)
        return [copyable.get(token, id_ if id_ < generated else UNK) for token, id_ in pairs]

    def decode(self, ids: Sequence[int], example: Example) -> list[str]:
        vocabulary = self.manifest.vocabularies[TEXT]
        labels = {id_: label for label, id_ in self._copyable(example).items()}
        return [labels.get(id_) or vocabulary[id_] for id_ in ids if id_ >= SPECIAL_COUNT or id_ == UNK]

    def _copyable(self, example: Example) -> dict[str, int]:
        """Map each distinct label to its id."""
        vocabulary = self.manifest.vocabularies[TEXT]
        ids, next_slot = {}, len(vocabulary)
        for label in dict.fromkeys(example.graph.nodes):
            ids[label] = vocabulary.indices.get(label, next_slot)
            next_slot += ids[label] == next_slot
        return ids
