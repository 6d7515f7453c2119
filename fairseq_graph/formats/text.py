"""Plain text: one sentence a line, whose words are nodes with no edges."""

from collections.abc import Iterator

from fairseq_graph.errors import Location
from fairseq_graph.formats.lines import FilePath, file_name, scan_lines
from fairseq_graph.formats.record import Format, RawRecord, Warn
from fairseq_graph.graph import Graph

__all__ = ["TEXT"]


def _split(path: FilePath) -> Iterator[RawRecord]:
    name, last = file_name(path), 0
    for number, line in enumerate(scan_lines(path), 1):
        if line.strip():
            # A blank line between sentences has a partner in the parallel file, so it keeps its place.
            for blank in range(last + 1, number):
                yield RawRecord("", Location(name, blank, blank))
            yield RawRecord(line, Location(name, number, number))
            last = number


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    words = tuple(raw.text.split())
    if not words:
        raise raw.error("the line is blank, so its graph is empty")
    return Graph(words, order=tuple(range(len(words))))


TEXT = Format(_split, _parse)
