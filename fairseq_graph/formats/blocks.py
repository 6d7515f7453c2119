"""Splitting for formats whose records are `#` comments followed by a body: PENMAN and CoNLL.

Blank lines are only a hint, as people drop and add them. Each format says where a body begins.
"""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Protocol

from fairseq_graph.errors import Location
from fairseq_graph.formats.lines import FilePath, file_name, scan_lines
from fairseq_graph.formats.record import RawRecord
from fairseq_graph.graph.limits import MAX_RECORD_LENGTH

__all__ = ["Boundaries", "split_blocks"]


class Boundaries(Protocol):
    """Follows one file line by line, to tell where its records begin."""

    def heading(self, comment: str) -> str | None:
        """Name the field, such as "id" or "text", by which a comment shows that it heads a record."""

    def begins(self, line: str, following: str, *, after_blank: bool, headed: bool) -> bool:
        """Tell whether a line that is no comment begins a body. It must when it is `headed`."""


class _Block:
    """Lines of a file, of which no more are kept than it takes to exceed the length limit."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.start = self.length = 0

    def add(self, line: str, number: int) -> None:
        if self.length <= MAX_RECORD_LENGTH + 1:
            self.start = self.start or number
            blanks = min(number - self.start - len(self.lines), MAX_RECORD_LENGTH)
            if blanks:
                self.lines += [""] * blanks
            self.lines.append(line)
            self.length += blanks + len(line) + 1

    def extend(self, other: "_Block") -> None:
        for number, line in enumerate(other.lines, other.start):
            self.add(line, number)


def split_blocks(path: FilePath, boundaries: Boundaries) -> Iterator[RawRecord]:
    """Yield each body with the comments above it. A heading with no body is a (faulty) record too."""
    name = file_name(path)
    for record, block in enumerate(_blocks(path, boundaries), 1):
        yield RawRecord("\n".join(block.lines), Location(name, block.start, record))


def _blocks(path: FilePath, boundaries: Boundaries) -> Iterator[_Block]:
    body, comments = _Block(), _Block()
    headings: set[str] = set()
    after_blank = False
    for number, (line, following) in enumerate(pairwise(chain(scan_lines(path), [""])), 1):
        content = line.lstrip()
        if not content:
            after_blank = True
            if comments.lines and not headings:
                comments = _Block()
        elif content[0] == "#":
            if heading := boundaries.heading(content):
                if body.lines:
                    yield body
                    body = _Block()
                elif heading in headings and (after_blank or heading == "id"):
                    yield comments
                    comments, headings = _Block(), set()
                    after_blank = False
                if not headings:
                    after_blank = False
                headings.add(heading)
            comments.add(line, number)
        else:
            if boundaries.begins(line, following, after_blank=after_blank, headed=not body.lines):
                if body.lines:
                    yield body
                body, comments, headings = comments, _Block(), set()
            elif comments.lines:
                body.extend(comments)
                comments = _Block()
            body.add(line, number)
            after_blank = False
    if body.lines:
        yield body
    if headings:
        yield comments
