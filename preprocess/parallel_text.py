"""Sentence pairs from the files of WMT, and from the parsed copies that earlier papers published."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple
from xml.sax.saxutils import unescape

from conllu_rows import Word
from distribution import CorpusError, File

__all__ = ["Pair", "read_columns", "read_deptree", "read_plain", "read_sgml"]

# The files are not XML: they hold bare ampersands and angle brackets.
_DOC_OR_SEGMENT = re.compile(r'<doc\b[^>]*\bdocid="([^"]*)"|<seg\s+id="?(\d+)"?\s*>(.*?)</seg>', re.I | re.S)
_QUOTES = {"&quot;": '"', "&apos;": "'"}


class Pair(NamedTuple):
    """`words` is the source's tree, where it came with one."""

    source: str
    target: str
    words: Sequence[Word] = ()


def read_plain(sources: File, targets: File) -> Iterator[Pair]:
    """Read one sentence a line."""
    for source, target in _side_by_side(sources, targets):
        yield Pair(_one_line(source), _one_line(target))


def read_sgml(sources: File, targets: File) -> Iterator[Pair]:
    """Read a test set's .sgm files, whose documents and segments must correspond."""
    for source, target in zip_longest(_segments(sources), _segments(targets), fillvalue=("nothing", "")):
        if source[0] != target[0]:
            raise CorpusError(f"{sources.path} has {source[0]} where {targets.path} has {target[0]}")
        yield Pair(source[1], target[1])


def read_columns(labels: File, heads: File, words: File, targets: File) -> Iterator[Pair]:
    """Read Bastings et al.'s four files, each with one line a sentence."""
    for number, lines in enumerate(_side_by_side(labels, heads, words, targets), 1):
        yield _parsed_pair(lines, f"{heads.path}, line {number}")


def read_deptree(file: File) -> Iterator[Pair]:
    """Read Cai and Lam's single file, which interleaves those four."""
    lines = file.lines()
    start = 0
    while start < len(lines):
        record = lines[start : start + 4]
        if not record[0].strip():
            start += 1
            continue
        if len(record) < 4:
            raise CorpusError(f"{file.path}, line {start + 1}: the last record has {len(record)} of its 4 lines")
        yield _parsed_pair(record, f"{file.path}, line {start + 2}")
        start += 4


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _side_by_side(*files: File) -> Iterator[tuple[str, ...]]:
    """Blank lines at the end are harmless. Any other line must have its partners."""
    columns = [file.lines() for file in files]
    filled = [max((number for number, line in enumerate(lines, 1) if line.strip()), default=0) for lines in columns]
    if max(filled) > min(map(len, columns)):
        counts = ", ".join(f"{len(lines)} in {file.path}" for file, lines in zip(files, columns, strict=True))
        raise CorpusError(
            f"the numbers of lines differ: {counts}. An editor may have turned stray carriage returns into line "
            "ends; use the files as they were distributed"
        )
    return zip(*(lines[: max(filled)] for lines in columns), strict=True)


def _segments(file: File) -> Iterator[tuple[str, str]]:
    """Yield each segment's name and text."""
    content, document = "\n".join(file.lines()), ""
    if len(re.findall(r"<seg\b", content, re.I)) != content.lower().count("</seg>"):
        raise CorpusError(f"{file.path}: a <seg> is not closed; the file may be truncated")
    for match in _DOC_OR_SEGMENT.finditer(content):
        if match[2]:
            yield f"segment {match[2]} of document {document!r}", _one_line(unescape(match[3], _QUOTES))
        else:
            document = match[1]


def _parsed_pair(lines: Sequence[str], place: str) -> Pair:
    # A no-break space may be part of a word.
    labels, heads, forms = (re.findall(r"[^ \t\r]+", line) for line in lines[:3])
    if not len(labels) == len(heads) == len(forms):
        raise CorpusError(f"{place}: {len(labels)} labels, {len(heads)} heads and {len(forms)} words must be as many")
    for head in heads:
        if not head.isdecimal() or int(head) > len(heads):
            raise CorpusError(f"{place}: the head {head!r} is not a number from 0 to {len(heads)}")
    words = [Word(form, int(head), label) for form, head, label in zip(forms, heads, labels, strict=True)]
    return Pair(_one_line(lines[2]), _one_line(lines[3]), words)
