"""What role labellers share: read a sentence, find its predicates, and then label each one's arguments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from fairseq.utils import apply_to_sample
from torch import Tensor

from fairseq_graph.data.example import Example
from fairseq_graph.data.role_codec import Frame, RoleCodec, given_predicates
from fairseq_graph.graph import Edge
from fairseq_graph.models.base import GraphModel
from fairseq_graph.models.base_encoder import mean_state
from fairseq_graph.models.config import SMALL, TINY, EncoderConfig, option
from fairseq_graph.models.encoder import Encoded

__all__ = ["SMALL_ENCODER", "TINY_ENCODER", "Reading", "RoleConfig", "RoleModel", "Roles"]

SMALL_ENCODER, TINY_ENCODER = (
    {name: value for name, value in sizes.items() if hasattr(EncoderConfig, name)} for sizes in (SMALL, TINY)
)

# Bounds the memory of labelling a long sentence with many predicates.
_WORD_PAIRS_AT_ONCE = 500_000


@dataclass
class RoleConfig(EncoderConfig):
    """The options of every role labeller."""

    role_dim: int = option(200, "size of the predicate's and the argument's vector in the role classifier")
    max_distance: int = option(10, "words that are further apart than this count as equally far")


class Reading(NamedTuple):
    """What a labeller knows of B sentences before it turns to a predicate.

    Attributes:
        states: [B, N, D].
        padding: [B, N].
        scores: By the name of their target. `predicates` is [B, N, 2T], with odd classes for predicates.
    """

    states: Tensor
    padding: Tensor
    scores: Mapping[str, Tensor]


class Roles(NamedTuple):
    """A sentence's predicates, and an edge from each to the head word of each of its arguments."""

    predicates: list[int]
    edges: list[Edge]


class RoleModel(GraphModel):
    """Subclasses define `read` and `score_roles`."""

    task_name = "graph_srl"
    codec: RoleCodec

    def read(self, src_tokens: Tensor, graphs: Mapping[str, Any], given_parse: bool) -> Reading:
        """Do what is done once a sentence. `given_parse` matters to a model that can parse by itself."""
        raise NotImplementedError

    def score_roles(self, reading: Reading, frames: Mapping[str, Any]) -> Tensor:
        """Return [P, N, roles] for the tensors of `RoleCodec.frames`."""
        raise NotImplementedError

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor, graphs: Mapping[str, Any], frames: Mapping[str, Any]
    ) -> dict[str, Tensor]:
        """Return the scores of every decision, given the gold predicates and the gold parse."""
        reading = self.read(src_tokens, graphs, given_parse=True)
        return {**reading.scores, "roles": self.score_roles(reading, frames)}

    def encode(self, net_input: Mapping[str, Any], inspect: bool = False) -> Encoded:
        """Return the last word states that depend on no predicate."""
        states, padding, _ = self.read(net_input["src_tokens"], net_input["graphs"], given_parse=False)
        return Encoded(states, padding, mean_state(states, padding))

    @torch.no_grad()
    def label(self, sample: Mapping[str, Any], *, find_predicates: bool, given_parse: bool = False) -> list[Roles]:
        """Label a batch that is on the model's device."""
        examples, net_input = sample["records"].examples, sample["net_input"]
        reading = self.read(net_input["src_tokens"], net_input["graphs"], given_parse)
        if find_predicates:
            chances = reading.scores["predicates"].float().softmax(dim=2)[..., 1::2].sum(dim=2)
            found = ((chances > 0.5) & ~reading.padding).nonzero().tolist()
            frames = [Frame(row, word) for row, word in found if not examples[row].skipped]
        else:
            frames = [Frame(row, word) for row, each in enumerate(examples) for word in given_predicates(each.source)]
        results = [Roles([], []) for _ in examples]
        for (row, predicate), classes in zip(frames, self._classify(reading, examples, frames), strict=True):
            results[row].predicates.append(predicate)
            words = enumerate(classes[: len(examples[row].graph.nodes)])
            results[row].edges.extend(Edge(predicate, self.codec.roles[role], word) for word, role in words if role)
        return results

    def _classify(self, reading: Reading, examples: Sequence[Example], frames: Sequence[Frame]) -> Iterator[list[int]]:
        step = max(_WORD_PAIRS_AT_ONCE // reading.states.size(1) ** 2, 1)
        for start in range(0, len(frames), step):
            some = frames[start : start + step]
            tensors = apply_to_sample(
                lambda tensor: tensor.to(reading.states.device), self.codec.frames(examples, some)
            )
            yield from self.score_roles(reading, tensors).argmax(dim=2).tolist()
