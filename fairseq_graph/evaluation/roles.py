"""Labelled precision, recall and F1 of lines of PREDICATE:ARGUMENT:ROLE items."""

import re
from collections.abc import Sequence

import numpy as np

from fairseq_graph.errors import InputError, Location
from fairseq_graph.evaluation.metric import Metric
from fairseq_graph.graph.value import Graph

__all__ = ["ROLE_FORMATS", "parse_roles", "role_line", "role_metrics"]

ROLE_FORMATS = ("conll2009", "propositions")

_ITEM = re.compile(r"([1-9][0-9]*):([1-9][0-9]*):(\S+)")
# This label marks the predicate itself, which is no argument.
_PREDICATE = "V"


def role_line(graph: Graph) -> str:
    """Return a sentence's `sem` edges as items with word ids, such as `4:3:ARG1 4:6:ARG2`."""
    edges = sorted((edge.source, edge.target, edge.label) for edge in graph.edge_sets.get("sem", ()))
    return " ".join(f"{head + 1}:{word + 1}:{role}" for head, word, role in edges if role != _PREDICATE)


def parse_roles(line: str, location: Location) -> set[tuple[str, ...]]:
    """Return the distinct arguments of a line."""
    arguments = set()
    for item in line.split():
        match = _ITEM.fullmatch(item)
        if match is None:
            raise InputError(
                f"{item!r} is not PREDICATE:ARGUMENT:ROLE with word ids from 1, such as 4:3:ARG1; "
                "to score sentences, choose another protocol than roles",
                location,
            )
        if match[3] != _PREDICATE:
            arguments.add(match.groups())
    return arguments


def role_metrics(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, Metric]:
    """Micro-average over all arguments. One is right when its predicate, head word and role all are."""
    rows = []
    for number, (output, lines) in enumerate(zip(outputs, references, strict=True), 1):
        place = Location("references", number)
        if len(lines) != 1:
            raise InputError(f"the roles protocol takes one reference for each input, not {len(lines)}", place)
        found, gold = parse_roles(output, Location("outputs", number)), parse_roles(lines[0], place)
        rows.append((len(found & gold), len(found), len(gold)))
    counts = np.array(rows)
    signature = "protocol:roles|labelled:yes|span:head|senses:no|mean:micro"
    return {
        "precision": Metric(counts, lambda sums: _percent(sums[0], sums[1]), signature),
        "recall": Metric(counts, lambda sums: _percent(sums[0], sums[2]), signature),
        "f1": Metric(counts, lambda sums: _percent(2 * sums[0], sums[1] + sums[2]), signature),
    }


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0
