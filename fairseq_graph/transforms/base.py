"""What a transform is, and what it may learn from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, TypeVar

from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.options import TransformOptions

__all__ = ["Corpus", "Transform"]

SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class Transform:
    """A frozen dataclass whose fields are plain JSON. Its name and fields are saved in manifests."""

    name: ClassVar[str]

    @classmethod
    def fit(cls, options: TransformOptions, corpus: "Corpus") -> "Transform | None":
        """Return the transform, or None where the options and the corpus do not call for it."""
        raise NotImplementedError

    def apply(self, graph: Graph) -> Graph:
        """Map a graph. The new nodes and edges must not depend on its references."""
        raise NotImplementedError

    def restore(self, tokens: list[str], prepared: Graph) -> list[str]:
        """Undo on a model's tokens what `apply` does to references."""
        return tokens


T = TypeVar("T", bound=Transform)


class Corpus:
    """The training graphs, and the transforms that have been fitted to them so far.

    Attributes:
        sample: The first graphs, as read.
        kind: `amr`, `words` (the nodes are a sentence's words) or `triples` (any other graph).
    """

    def __init__(self, read: Callable[[], Iterable[Graph]], graph_format: str | None) -> None:
        self._read = read
        self.transforms: list[Transform] = []
        self.sample = list(islice(read(), SAMPLE_SIZE))
        # `convert` writes any format as JSON, so the graphs count as well as the format's name.
        if graph_format == "penman" or self._all(_marks_constants):
            self.kind = "amr"
        elif self._all(lambda graph: graph.order is not None):
            self.kind = "words"
        else:
            self.kind = "triples"

    def _all(self, test: Callable[[Graph], bool]) -> bool:
        return bool(self.sample) and all(map(test, self.sample))

    @property
    def sample_texts(self) -> list[str]:
        return [text for graph in self.sample for text in graph.text]

    def find(self, kind: type[T]) -> T:
        """Return an earlier transform that every pipeline has."""
        return next(each for each in self.transforms if isinstance(each, kind))

    def __iter__(self) -> Iterator[Graph]:
        """Stream the whole corpus through the transforms so far."""
        for graph in self.sample if len(self.sample) < SAMPLE_SIZE else self._read():
            for transform in self.transforms:
                graph = transform.apply(graph)
            yield graph


def _marks_constants(graph: Graph) -> bool:
    return "kind" in graph.features and set(graph.features["kind"]) <= {"concept", "constant"}
