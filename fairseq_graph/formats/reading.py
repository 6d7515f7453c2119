"""The formats by name, and the two stages of reading: split a file into records, and parse each."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace

from fairseq_graph.errors import InputError, Location, UserError
from fairseq_graph.formats.checks import check_graph
from fairseq_graph.formats.conll2009 import CONLL2009
from fairseq_graph.formats.conllu import CONLLU, CONLLU_WORDS
from fairseq_graph.formats.deptree import DEPTREE
from fairseq_graph.formats.jsonl import JSONL
from fairseq_graph.formats.lines import FilePath, check_text, file_name
from fairseq_graph.formats.penman import PENMAN
from fairseq_graph.formats.propositions import PROPOSITIONS
from fairseq_graph.formats.record import Format, RawRecord, Warn
from fairseq_graph.formats.text import TEXT
from fairseq_graph.formats.webnlg import WEBNLG
from fairseq_graph.graph import Graph

__all__ = ["FORMATS", "parse_line", "parse_record", "read_graphs", "split_records"]

logger = logging.getLogger(__name__)

FORMATS: dict[str, Format] = {
    "penman": PENMAN,
    "conllu": CONLLU,
    "conllu-words": CONLLU_WORDS,
    "deptree": DEPTREE,
    "jsonl": JSONL,
    "webnlg": WEBNLG,
    "text": TEXT,
    "conll2009": CONLL2009,
    "propositions": PROPOSITIONS,
}


def split_records(path: FilePath, format: str) -> Iterator[RawRecord]:
    """Yield a file's records unparsed; "-" is standard input. Only a fault of the whole file is raised."""
    raw = None
    for raw in _format(format).split(path):
        yield raw
    if raw is None:
        raise InputError(f"there are no records of the format {format} here", Location(file_name(path)))


def parse_record(raw: RawRecord, format: str, warn: Warn) -> Graph:
    """Parse and check one record. Errors, and the warnings passed to `warn`, name their place."""
    reader = _format(format)
    check_text(raw.text, raw.location)
    try:
        graph = reader.parse(raw, warn)
    except InputError as error:
        raise InputError(error.cause, error.location or raw.location) from None
    return check_graph(replace(graph, location=raw.location), warn)


def read_graphs(path: FilePath, format: str, *, skip_invalid: bool = False) -> Iterator[Graph | None]:
    """Yield a file's graphs and log its warnings. `skip_invalid` logs a faulty record and yields None."""
    for raw in split_records(path, format):
        try:
            graph = parse_record(raw, format, logger.warning)
        except InputError as error:
            if not skip_invalid:
                raise
            logger.warning("skipped %s", error)
            graph = None
        yield graph


def parse_line(text: str, location: Location | None = None, format: str | None = None) -> Graph:
    """Parse one graph, written as a JSON object or in PENMAN, and log its warnings.

    Where `format` is `text` or `deptree`, anything but a JSON object is a record of that format.
    """
    text = text.lstrip("\ufeff").strip()
    location = location or Location("<input>")
    if format in ("text", "deptree") and not re.match(r'\{\s*"', text):
        return parse_record(RawRecord(text, location), format, logger.warning)
    if not text.startswith(("{", "(", "#")):
        found = "text" if text else "a blank line"
        raise InputError(f"expected a graph, as PENMAN '(...)' or as JSON '{{...}}', not {found}", location)
    return parse_record(RawRecord(text, location), "jsonl" if text[0] == "{" else "penman", logger.warning)


def _format(name: str) -> Format:
    if name not in FORMATS:
        raise UserError(f"--graph-format must be one of {', '.join(FORMATS)}, not {name!r}")
    return FORMATS[name]
