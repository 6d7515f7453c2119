"""AMR simplification."""

import re
from dataclasses import dataclass, replace

from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.options import TransformOptions

__all__ = ["Amr"]

_SENSE = re.compile(r"(?<=.)-\d{2,3}$")
_CONCEPT = re.compile(r"[^\W\d_][\w'-]*")
_CONSTANT_ROLES = {"mode", "value", "li", "wiki"}


@dataclass(frozen=True)
class Amr(Transform):
    """Tell concepts from constants and, with `simplify`, lower-case the concepts and drop their senses."""

    name = "amr"
    simplify: bool

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "Amr | None":
        return cls(options.simplify_amr) if corpus.kind == "amr" else None

    def apply(self, graph: Graph) -> Graph:
        kinds = graph.features.get("kind") or _guess_kinds(graph)
        nodes = tuple(
            _SENSE.sub("", label).lower() if self.simplify and kind == "concept" else label
            for label, kind in zip(graph.nodes, kinds, strict=True)
        )
        return replace(graph, nodes=nodes, features={**graph.features, "kind": kinds})


def _guess_kinds(graph: Graph) -> tuple[str, ...]:
    """For JSON that does not say: a constant is a leaf in a constant's role, or one unlike a concept."""
    inner = {edge.source for edge in graph.edges} | {graph.root}
    constants = set()
    for source, role, target in graph.edges:
        label = graph.nodes[target]
        in_name = graph.nodes[source] == "name" and role.startswith("op")
        like_concept = _CONCEPT.fullmatch(label) and label == label.lower()
        if target not in inner and (in_name or role in _CONSTANT_ROLES or not like_concept):
            constants.add(target)
    return tuple("constant" if node in constants else "concept" for node in range(len(graph.nodes)))
