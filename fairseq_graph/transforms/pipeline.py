"""The transforms of one data set, in order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from fairseq_graph.errors import UserError
from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.amr import Amr
from fairseq_graph.transforms.anonymization import Anonymize
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.casing import Casing
from fairseq_graph.transforms.controls import Linearized, NoEdgeLabels, NoEdges, ShuffledEdges
from fairseq_graph.transforms.labels import SplitLabels
from fairseq_graph.transforms.levi import Levi
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.subwords import Subwords
from fairseq_graph.transforms.tokenization import Tokenize, TokenizeSource, join_subwords

__all__ = ["Pipeline"]

# In the order in which they apply. Controls come before the splits, so that they spoil a graph's
# structure but not the spelling of its labels.
TRANSFORMS: tuple[type[Transform], ...] = (
    Amr,
    TokenizeSource,
    Tokenize,
    Anonymize,
    NoEdgeLabels,
    Levi,
    NoEdges,
    ShuffledEdges,
    Linearized,
    SplitLabels,
    Casing,
    Subwords,
)


@dataclass(frozen=True)
class Pipeline:
    """Fitted transforms: `apply` prepares a graph for the model, and `restore` finishes the model's text."""

    transforms: tuple[Transform, ...] = ()

    @classmethod
    def fit(cls, options: TransformOptions, graphs: Callable[[], Iterable[Graph]]) -> "Pipeline":
        """Learn from the training graphs: a first sample, and a whole pass each for case and for BPE."""
        corpus = Corpus(graphs, options.graph_format)
        for kind in TRANSFORMS:
            if (transform := kind.fit(options, corpus)) is not None:
                corpus.transforms.append(transform)
        return cls(tuple(corpus.transforms))

    def apply(self, graph: Graph) -> Graph:
        """Return the graph whose nodes the model embeds and copies, with tokens joined by spaces as text."""
        for transform in self.transforms:
            graph = transform.apply(graph)
        return graph

    def restore(self, tokens: Sequence[str], source: Graph, prepared: Graph) -> str:
        """Return one line of finished text for a model's tokens, where `prepared` is `apply(source)`."""
        words = " ".join(tokens).split()  # A copied label may hold whitespace.
        for transform in reversed(self.transforms):
            words = transform.restore(words, prepared)
        return " ".join(words)

    def reference(self, text: str) -> str:
        """Return a reference as it should be shown and scored beside finished text."""
        if any(isinstance(each, Tokenize) and each.presplit for each in self.transforms):
            return " ".join(join_subwords(text.split()))
        return text

    def to_json(self) -> list[dict[str, Any]]:
        """Return each transform's name and all that it has learnt, as plain JSON values."""
        return [{"name": each.name, **asdict(each)} for each in self.transforms]

    @classmethod
    def from_json(cls, data: Iterable[Mapping[str, Any]]) -> "Pipeline":
        kinds = {kind.name: kind for kind in TRANSFORMS}
        transforms = []
        for entry in data:
            state = dict(entry)
            name = state.pop("name", None)
            try:
                transforms.append(kinds[name](**state))
            except (KeyError, TypeError):
                raise UserError(
                    f"cannot load the transform {name!r}: the manifest is damaged, or from a newer version"
                ) from None
        return cls(tuple(transforms))

    def __reduce__(self) -> tuple[Callable[..., "Pipeline"], tuple[Any, ...]]:
        """Pickle the learnt state, without the transforms' caches."""
        return self.from_json, (self.to_json(),)
