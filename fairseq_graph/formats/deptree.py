"""Cai and Lam's four lines a sentence: labels, heads, words and the target."""

import re
from collections.abc import Iterator
from itertools import islice

from fairseq_graph.errors import Location
from fairseq_graph.formats.checks import check_size
from fairseq_graph.formats.lines import FilePath, file_name, scan_lines
from fairseq_graph.formats.record import Format, RawRecord, Warn
from fairseq_graph.formats.trees import link_words
from fairseq_graph.graph import Graph
from fairseq_graph.graph.limits import MAX_NODES

__all__ = ["DEPTREE"]

_NUMBERS = re.compile(r"[0-9\s]+")
# The longest record that is considered, and the two lines that show where the next one begins.
_WINDOW = 7


def _split(path: FilePath) -> Iterator[RawRecord]:
    name, record, last_line = file_name(path), 0, 0

    def filled_lines() -> Iterator[tuple[int, str]]:
        nonlocal last_line
        for last_line, line in enumerate(scan_lines(path), 1):
            if line.strip():
                yield last_line, line

    source = filled_lines()
    window: list[tuple[int, str]] = []
    while window := window + list(islice(source, _WINDOW - len(window))):
        if _is_comment(window[0][1]):
            del window[0]
            continue
        length = _record_length(window)
        taken, window = window[:length], window[length:]
        start, previous, text = taken[0][0], taken[0][0], ""
        for number, line in taken:
            text += "\n" * (number - previous) + line
            previous = number
        if (window[0][0] - 1 if window else last_line) > previous:
            text += "\n"
        record += 1
        yield RawRecord(text, Location(name, start, record))


def _is_comment(line: str) -> bool:
    """Only where labels are due: words and targets may begin with `#` too."""
    return line.lstrip().startswith("#")


def _record_length(window: list[tuple[int, str]]) -> int:
    """Find the next record by its look, so that a lost or added line does not shift all that follow."""
    places, lines = zip(*window, strict=True)

    def root_label(index: int) -> str | None:
        """Name the root's relation, if a line of labels and a line of heads that fits it stand here."""
        if index + 1 >= len(lines) or not _NUMBERS.fullmatch(lines[index + 1]) or _NUMBERS.fullmatch(lines[index]):
            return None
        labels, heads = lines[index].split(), lines[index + 1].split()
        return labels[heads.index("0")].lower() if "0" in heads and len(heads) == len(labels) else None

    root = root_label(0)
    if root is None:
        return next((length for length in (1, 2, 3) if length == len(lines) or root_label(length)), 4)
    if len(lines) == 4 or root_label(4) or (len(lines) > 4 and _is_comment(lines[4])):
        return 4
    blank_target = len(places) > 3 and places[2] == places[0] + 2 and places[3] > places[2] + 1
    # A target above a record that lost its labels can pass for them, but will not name the root alike.
    lengths = (length for length in (3, 5, 2) if length == len(lines) or root_label(length) in (root, "root"))
    return next(lengths, 3 if blank_target else 4)


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    lines = [(offset, line) for offset, line in enumerate(raw.text.split("\n")) if line.strip()]
    blank_target = len(lines) == 3 and raw.text.endswith("\n")
    if len(lines) != 4 and not blank_target:
        raise raw.error(
            f"a record has 4 lines (labels, heads, words, and a target that may be blank), not {len(lines)}"
        )
    labels, heads, words = (line.split() for _, line in lines[:3])
    check_size(len(words), MAX_NODES, "nodes")
    if len(words) != len(heads):
        # A no-break space may be part of a word.
        words = re.findall("[^ \t]+", lines[2][1])
    if not len(labels) == len(heads) == len(words):
        odd_line = 2 if len(labels) == len(heads) else 1 if len(labels) == len(words) else 0
        cause = f"{len(labels)} labels, {len(heads)} heads and {len(words)} words: the counts must be equal"
        raise raw.error(cause, lines[odd_line][0])
    edges, root = link_words(heads, labels, [lines[1][0]] * len(heads), raw, warn)
    text = tuple(line for _, line in lines[3:])
    return Graph(tuple(words), edges, text, root=root, order=tuple(range(len(words))))


DEPTREE = Format(_split, _parse)
