"""Batches for role labelling. A frame is one predicate of one sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fairseq_graph.data.codec import Codec, Item
from fairseq_graph.data.example import Example, add_paths
from fairseq_graph.data.graph_batch import Needs, collate_graphs, pad
from fairseq_graph.data.manifest import EDGES, edge_set_name, feature_name
from fairseq_graph.errors import UserError
from fairseq_graph.graph import Graph

__all__ = ["IGNORED", "ROLESET", "ROLE_EDGES", "Frame", "RoleCodec", "given_predicates"]

ROLE_EDGES, ROLESET = "sem", "roleset"
IGNORED = -100

# English has about one predicate for this many words.
_WORDS_A_PREDICATE = 5


class Frame(NamedTuple):
    """A row of a batch, and the index of a word in it."""

    sentence: int
    predicate: int


def given_predicates(graph: Graph) -> list[int]:
    """Return the words that the file marks as predicates."""
    return [word for word, roleset in enumerate(graph.features.get(ROLESET, ())) if roleset != "_"]


@dataclass(frozen=True)
class RoleCodec(Codec):
    """Of the gold roles and rolesets, `net_input` holds only which words are predicates.

    Attributes:
        sentence_needs: What is read once a sentence.
        frame_needs: What an encoder reads that runs once a frame, if there is one.
        tag_feature: For a model that learns tags and the parse too, the feature that holds the tags.
    """

    sentence_needs: Needs
    frame_needs: Needs | None = None
    tag_feature: str | None = None

    def __post_init__(self) -> None:
        if ROLESET in self.needs.features:
            raise UserError(f"--node-features {ROLESET} would show a role labeller its answers")
        if ROLE_EDGES in self.needs.edge_sets:
            raise UserError(f"--edge-sets {ROLE_EDGES} would show a role labeller its answers")
        if not self.roles[1:]:
            raise UserError("the training data has no roles: preprocess a role file with --task graph_srl")

    @cached_property
    def roles(self) -> list[str]:
        """The name of each class. The first, an empty name, is for words that are no argument."""
        vocabulary = self.manifest.vocabularies.get(edge_set_name(ROLE_EDGES))
        return ["", *(role for role, _ in (vocabulary.entries() if vocabulary else ()))]

    def tensors(self, items: Sequence[Item]) -> dict[str, Any]:
        """Add `frames` to the encoder's input. `targets` holds the class of each of the model's decisions."""
        examples = [item.example for item in items]
        frames = [Frame(row, word) for row, each in enumerate(examples) for word in given_predicates(each.source)]
        targets = {"roles": self._role_targets(examples, frames), "predicates": self._predicate_targets(examples)}
        return {
            # A batch with no predicate gets a frame that counts for nothing, so that every weight is used.
            "net_input": collate_graphs(examples, self.manifest, self.sentence_needs)
            | {"frames": self.frames(examples, frames or [Frame(0, 0)])},
            "targets": targets | (self._parse_targets(examples) if self.tag_feature else {}),
            "ntokens": sum(len(example.graph.nodes) for example in examples),
        }

    def frames(self, examples: Sequence[Example], frames: Sequence[Frame]) -> dict[str, Any]:
        """Return `sentence` [P], `predicate` [P], `padding` [P, N] and, for `frame_needs`, the sentences' `graphs`."""
        sentences, predicates = zip(*frames, strict=True)
        lengths = torch.tensor([len(examples[row].graph.nodes) for row in sentences])
        result: dict[str, Any] = {
            "sentence": torch.tensor(sentences),
            "predicate": torch.tensor(predicates),
            "padding": torch.arange(int(lengths.max())) >= lengths.unsqueeze(1),
        }
        if self.frame_needs is not None:
            used = {row: examples[row] for row in sentences}
            if self.frame_needs.paths and any(example.paths is None for example in used.values()):
                used = dict(zip(used, add_paths(list(used.values()), self.manifest), strict=True))
            result["graphs"] = collate_graphs([used[row] for row in sentences], self.manifest, self.frame_needs)[
                "graphs"
            ]
        return result

    def costs(self, items: Sequence[Item], node_counts: np.ndarray, target_lengths: np.ndarray) -> np.ndarray:
        # An estimate from the length alone, so that sorting by cost leaves next to no padding.
        once = super().costs(items, node_counts, np.zeros_like(node_counts))
        return once if self.frame_needs is None else np.maximum(once, once * node_counts // _WORDS_A_PREDICATE)

    def _role_targets(self, examples: Sequence[Example], frames: Sequence[Frame]) -> Tensor:
        """[P, N], as wide as the longest sentence that has a frame."""
        classes = {role: number for number, role in enumerate(self.roles)}
        rows = {frame: [0] * len(examples[frame.sentence].graph.nodes) for frame in frames}
        for row, example in enumerate(examples):
            for predicate, role, word in example.source.edge_sets.get(ROLE_EDGES, ()):
                if Frame(row, predicate) in rows:
                    rows[Frame(row, predicate)][word] = classes.get(role, IGNORED)
        return pad(list(rows.values()) or [[IGNORED] * len(examples[0].graph.nodes)], IGNORED)

    def _predicate_targets(self, examples: Sequence[Example]) -> Tensor:
        """[B, N]: twice the tag's id, plus one for a predicate."""
        rows = []
        for example in examples:
            row = [0] * len(example.graph.nodes)
            if self.tag_feature and self.tag_feature in example.graph.features:
                tags = self.manifest.vocabularies[feature_name(self.tag_feature)]
                row = [2 * tag for tag in tags.ids(example.graph.features[self.tag_feature])]
            for word in given_predicates(example.source):
                row[word] += 1
            rows.append([IGNORED] if example.skipped else row)
        return pad(rows, IGNORED)

    def _parse_targets(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """Each word's head and label, as [B, N]. A root is its own head, and has no label."""
        heads = [[IGNORED] if each.skipped else list(range(len(each.graph.nodes))) for each in examples]
        labels = [[IGNORED] * len(row) for row in heads]
        for row, example in enumerate(examples):
            for head, label, word in example.graph.edges:
                heads[row][word], labels[row][word] = head, self.manifest.vocabularies[EDGES].index(label)
        return {"heads": pad(heads, IGNORED), "dependencies": pad(labels, IGNORED)}
