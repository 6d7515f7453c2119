"""Scores by the size and shape of the input: Cai and Lam's Figure 3, and BLEU by sentence length."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from fairseq_graph.evaluation.references import References
from fairseq_graph.evaluation.scores import Scores
from fairseq_graph.graph.statistics import diameter, reentrancies

__all__ = ["Breakdown", "Group", "breakdowns", "group_inputs"]


class Group(NamedTuple):
    """The inputs whose value lies in a range."""

    label: str
    inputs: list[int]


class Breakdown(NamedTuple):
    """One metric by one property of the input. `values[system][group]` is a score."""

    title: str
    metric: str
    groups: list[Group]
    values: list[list[float]]


def group_inputs(values: Sequence[int], classes: int) -> list[Group]:
    """Split inputs into at most `classes` ranges of about equal count. Equal values stay together."""
    counts = sorted(Counter(values).items())
    groups: list[Group] = []
    start, held, left = 0, 0, len(values)
    for position, (high, count) in enumerate(counts):
        held += count
        later, open_classes = counts[position + 1 :], classes - len(groups)
        # Close the range when the next value would take it further from a fair share of what is left.
        if len(later) < open_classes or held + later[0][1] / 2 >= left / open_classes:
            low = counts[start][0]
            inputs = [i for i, value in enumerate(values) if low <= value <= high]
            groups.append(Group(str(low) if low == high else f"{low}–{high}", inputs))
            start, held, left = position + 1, 0, left - held
    return groups


def breakdowns(references: References, systems: Sequence[Scores]) -> list[Breakdown]:
    """Return the charts' data, leaving out any property that is the same for every input."""
    graphs = references.graphs
    roles = systems[0].protocol == "roles"
    results = []

    def add(title: str, groups: list[Group], metric: str) -> None:
        values = [[scores.metrics[metric].total(group.inputs) for group in groups] for scores in systems]
        results.append(Breakdown(title, "F1" if roles else "Corpus BLEU", groups, values))

    sentence_scores = [] if roles else [scores.metrics["chrf++"].by_input() for scores in systems]
    for title, property_values in (
        ("Graph size (nodes)", [len(graph.nodes) for graph in graphs]),
        ("Graph diameter", [diameter(graph) for graph in graphs]),
        ("Reentrancies", [reentrancies(graph) for graph in graphs]),
    ):
        groups = group_inputs(property_values, 4)
        if roles:
            add(title, groups, "f1")
        else:
            means = [[fmean(own[i] for i in group.inputs) for group in groups] for own in sentence_scores]
            results.append(Breakdown(title, "Mean sentence chrF++", groups, means))

    if not roles:
        title, lengths = _sentence_lengths(references)
        add(title, group_inputs(lengths, 5), "bleu")
    return [result for result in results if len(result.groups) > 1]


def _sentence_lengths(references: References) -> tuple[str, list[int]]:
    if all(graph.order is not None for graph in references.graphs):
        return "Source length (words)", [len(set(graph.order or ())) for graph in references.graphs]
    first = [next(filter(str.strip, texts), "") for texts in references.texts]
    return "Reference length (words)", [len(text.split()) for text in first]
