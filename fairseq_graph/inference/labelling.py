"""Adds semantic roles to graphs whose nodes are words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from fairseq_graph.data.graph_batch import MAIN_EDGES
from fairseq_graph.data.role_codec import ROLE_EDGES, ROLESET
from fairseq_graph.errors import InputError, UserError
from fairseq_graph.graph import Graph
from fairseq_graph.inference.batching import Batching
from fairseq_graph.models.base import GraphModel
from fairseq_graph.models.role_model import RoleModel, Roles

__all__ = ["Labeller"]


@dataclass(frozen=True)
class Labeller:
    """A role model and how to run it.

    Attributes:
        predicates: `given`, `find`, or `auto` for the given ones wherever a graph has the feature `roleset`.
        parse: The tree that LISA follows, `own` or `given`. Other models that read a tree read the given one.
    """

    model: GraphModel
    batching: Batching
    predicates: str = "auto"
    parse: str = "own"

    def __post_init__(self) -> None:
        if not isinstance(self.model, RoleModel):
            raise UserError("this model writes text, so use fairseq-graph generate; labellers have --task graph_srl")

    def __call__(self, graphs: Sequence[Graph]) -> list[Graph]:
        """Return the graphs with their `roleset` feature and `sem` edges replaced."""
        model, results = cast(RoleModel, self.model), list(graphs)
        for graph in graphs:
            self._check(graph, model)
        for find in (False, True):
            chosen = [graph if self._finds(graph) == find else None for graph in graphs]
            step = partial(model.label, find_predicates=find, given_parse=self.parse == "given")
            for index, roles in enumerate(self.batching.map(step, model, chosen)):
                if roles is not None:
                    results[index] = _with_roles(graphs[index], roles, keep_rolesets=not find)
        return results

    def _finds(self, graph: Graph) -> bool:
        return self.predicates == "find" or (self.predicates == "auto" and ROLESET not in graph.features)

    def _check(self, graph: Graph, model: RoleModel) -> None:
        if graph.order != tuple(range(len(graph.nodes))):
            raise InputError("roles need a graph whose nodes are a sentence's words, in their order", graph.location)
        if self.predicates == "given" and ROLESET not in graph.features:
            cause = "--predicates given needs input that marks them, such as --graph-format propositions or conll2009"
            raise InputError(cause, graph.location)
        needs = model.codec.frame_needs
        reads_tree = self.parse == "given" if needs is None else needs.paths or MAIN_EDGES in needs.edge_sets
        if reads_tree and graph.root is None and not graph.edges:
            raise InputError("the model reads a dependency tree, and this sentence has none", graph.location)


def _with_roles(graph: Graph, roles: Roles, *, keep_rolesets: bool) -> Graph:
    """Senses are not predicted, so a predicate that was found gets the roleset LEMMA.XX."""
    lemmas = graph.features.get("lemma", graph.nodes)
    found = {word: f"{graph.nodes[word] if lemmas[word] == '_' else lemmas[word]}.XX" for word in roles.predicates}
    rolesets = graph.features[ROLESET] if keep_rolesets else tuple(found.get(word, "_") for word in range(len(lemmas)))
    return replace(
        graph,
        features={**graph.features, ROLESET: rolesets},
        edge_sets={**graph.edge_sets, ROLE_EDGES: tuple(roles.edges)},
    )
