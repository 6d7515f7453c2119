"""A split's files, and the pairing of its graphs with their targets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fairseq_graph.errors import InputError, Location
from fairseq_graph.formats import RawRecord, parse_record, read_lines, split_records
from fairseq_graph.graph import Graph

__all__ = ["Pair", "Split", "pair_with_targets", "parse_pair"]


@dataclass(frozen=True)
class Split:
    """The input of one store.

    Attributes:
        targets: A file of one reference a graph, to use in place of the graph file's own sentences.
        needs_text: Whether a graph with no reference is an error.
        drops_text: Whether to leave all references out.
    """

    name: str
    graphs: Path
    targets: Path | None = None
    needs_text: bool = False
    drops_text: bool = False


class Pair(NamedTuple):
    """An unparsed record, its number, and what its line of the target file holds."""

    record: RawRecord
    number: int
    references: tuple[str, ...] = ()


def pair_with_targets(split: Split, graph_format: str) -> Iterator[Pair]:
    """Yield each record with its target. Files of different lengths are an error."""
    records = enumerate(split_records(split.graphs, graph_format), 1)
    if split.targets is None:
        yield from (Pair(record, number) for number, record in records)
        return
    lines = read_lines(split.targets)
    graph_count = target_count = 0
    for graph_count, record in records:
        if (line := next(lines, None)) is not None:
            target_count += 1
            yield Pair(record, graph_count, (line.strip(),) if line.strip() else ())
    # Blank lines after the last target are harmless.
    target_count += max((number for number, line in enumerate(lines, 1) if line.strip()), default=0)
    if graph_count != target_count:
        cause = f"the numbers of graphs and targets differ: {graph_count} here, {target_count} in {split.targets}"
        raise InputError(cause, Location(str(split.graphs)))


def parse_pair(pair: Pair, split: Split, graph_format: str, warn: Callable[[str], None]) -> Graph:
    """Return the graph with the references that the split gives it."""
    graph = parse_record(pair.record, graph_format, warn)
    if split.targets is not None or split.drops_text:
        graph = replace(graph, text=pair.references)
    if split.needs_text and not graph.text:
        if split.targets is not None:
            raise InputError("the target is empty", Location(str(split.targets), pair.number))
        name = f" {graph.id!r}" if graph.id else ""
        cause = (
            f"the graph{name} has no sentence, which training and validation need "
            "(give targets with -t, or pass graphs to generate from as --testpref)"
        )
        raise InputError(cause, graph.location)
    return graph
