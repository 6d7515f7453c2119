"""WebNLG's XML: a file, or a folder of files.

Entries are cut out as text and parsed one by one, so that a stray `&` spoils only its own entry.
An entry is parsed without the document's DTD, so no entity can be expanded.
"""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn
from xml.etree import ElementTree
from xml.parsers import expat

from fairseq_graph.errors import InputError, Location
from fairseq_graph.formats.lines import FilePath, check_text, file_name, scan_lines
from fairseq_graph.formats.record import Format, RawRecord, Warn
from fairseq_graph.formats.triples import link_triples
from fairseq_graph.graph import Graph
from fairseq_graph.graph.limits import MAX_RECORD_LENGTH

__all__ = ["WEBNLG"]

logger = logging.getLogger(__name__)

_MARK = re.compile(r"(<!--|-->|<!\[CDATA\[|\]\]>|<entry(?![^\s>/])|</entry\s*>|</entries\s*>)")
_CLOSERS = {"<!--": "-->", "<![CDATA[": "]]>"}


def _split(path: FilePath) -> Iterator[RawRecord]:
    if os.fspath(path) == "-" or not os.path.isdir(path):
        yield from _entries(path)
        return
    for file in _xml_files(Path(path), set()):
        raw = None
        for raw in _entries(file):
            yield raw
        if raw is None:
            logger.warning("%s: the file has no <entry>", file)


def _xml_files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """`rglob` would pass over linked and unreadable folders without a word."""
    visited.add(folder.resolve())
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Location(str(folder))) from None
    for path in paths:
        if path.is_dir():
            if path.resolve() not in visited:
                yield from _xml_files(path, visited)
        elif path.suffix.lower() == ".xml":
            yield path
        elif not path.exists():
            logger.warning("%s: the link leads nowhere", path)


def _pieces(path: FilePath) -> Iterator[tuple[int, str, bool]]:
    """Yield the text in pieces, each with its line and whether it is a tag that bounds an entry."""
    closer = None
    for number, line in enumerate(scan_lines(path), 1):
        if len(line) > MAX_RECORD_LENGTH:
            # The lost part may hold any number of entries, so it cannot be skipped.
            check_text(line, Location(file_name(path), number))
        for index, piece in enumerate(_MARK.split(line + "\n")):
            yield number, piece, index % 2 == 1 and closer is None and "entr" in piece
            closer = _CLOSERS.get(piece) if closer is None else None if piece == closer else closer


def _entries(path: FilePath) -> Iterator[RawRecord]:
    name = file_name(path)
    frame = _Frame(name)
    entry: list[str] = []
    start = record = length = 0
    for number, piece, is_tag in _pieces(path):
        closes = is_tag and piece.startswith("</entry")
        if entry and is_tag:
            record += 1
            yield RawRecord("".join(entry) + piece * closes, Location(name, start, record))
            entry = []
            frame.feed("\n" * (number - start), start)
            if closes:
                continue
        if is_tag and piece == "<entry":
            entry, start, length = [piece], number, 0
        elif not entry:
            frame.feed(piece, number)
        elif length <= MAX_RECORD_LENGTH:
            entry.append(piece)
            length += len(piece)
    if entry:
        raise InputError("the file ends within this entry; is it truncated?", Location(name, start, record + 1))
    frame.close()


class _Frame:
    """Checks the XML around the entries, to catch a truncated file or an entry with a damaged tag."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.skipped_lines = 0
        self.started = False
        self.parser = expat.ParserCreate()
        self.parser.EntityDeclHandler = self._refuse_entity
        self.parser.StartElementHandler = self._check_element

    def feed(self, text: str, line: int) -> None:
        check_text(text[:MAX_RECORD_LENGTH], Location(self.name, line))
        if not self.started:
            # XML forbids even a blank line above its declaration.
            text, self.skipped_lines = text.lstrip(), line - 1
            self.started = bool(text)
        self._parse(text, final=False)

    def close(self) -> None:
        if self.started:
            self._parse("", final=True)

    def _parse(self, text: str, *, final: bool) -> None:
        try:
            self.parser.Parse(text, final)
        except expat.ExpatError as error:
            hint = "; is the file truncated?" if final else ""
            self._fail(f"invalid XML: {expat.ErrorString(error.code)}{hint}")

    def _refuse_entity(self, *declaration: object) -> None:
        self._fail("the file declares an XML entity; entities are not expanded, so write its text in place")

    def _check_element(self, tag: str, attributes: object) -> None:
        if tag in ("mtriple", "lex"):
            self._fail(f"<{tag}> stands outside any <entry>")

    def _fail(self, cause: str) -> NoReturn:
        raise InputError(cause, Location(self.name, self.parser.CurrentLineNumber + self.skipped_lines)) from None


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    try:
        entry = ElementTree.fromstring(raw.text)
    except ElementTree.ParseError as error:
        unclosed = error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS]
        cause = "the entry is never closed" if unclosed else expat.ErrorString(error.code)
        raise raw.error(f"invalid XML: {cause}", 0 if unclosed else error.position[0] - 1) from None
    triples = [_fields(_content(triple)) for triple in entry.iter("mtriple")]
    if not triples:
        raise raw.error("the entry has no <mtriple>, so its graph is empty")
    lexes = list(entry.iter("lex"))
    if len({lex.get("lang") for lex in lexes} - {None, ""}) > 1:
        warn(f"{raw.location}: the references are in several languages; all are kept")
    category = entry.get("category")
    return replace(
        link_triples(triples),
        # The enriched release keeps each sentence in a <text> beside its annotations.
        text=tuple(_content(next(lex.iterfind("text"), lex)) for lex in lexes),
        id=entry.get("eid", ""),
        metadata={"category": category} if category else {},
    )


def _content(element: ElementTree.Element) -> str:
    return re.sub(r"\n\s*", " ", "".join(element.itertext())).strip()


def _fields(triple: str) -> list[str]:
    """A bar with no spaces around it is part of a name, where the other bars give three fields."""
    spaced = re.split(r"\s\|\s", triple)
    return spaced if len(spaced) == 3 else triple.split("|")


WEBNLG = Format(_split, _parse)
