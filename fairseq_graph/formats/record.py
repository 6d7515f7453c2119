"""What a format consists of, and what its two stages hand to each other."""

import reprlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fairseq_graph.errors import InputError, Location
from fairseq_graph.formats.lines import FilePath
from fairseq_graph.graph import Graph

__all__ = ["Format", "RawRecord", "Warn", "quote"]

Warn = Callable[[str], None]


class RawRecord(NamedTuple):
    """The unparsed lines of one record, joined by newlines, and the place of the first."""

    text: str
    location: Location

    def at(self, offset: int) -> Location:
        """Locate the line that lies `offset` lines below the first."""
        return self.location._replace(line=self.location.line and self.location.line + offset)

    def error(self, cause: str, offset: int = 0) -> InputError:
        """Describe a fault `offset` lines below the first."""
        return InputError(cause, self.at(offset))


class Format(NamedTuple):
    """A reader. `split` only finds where records begin; `parse` refuses the faulty ones."""

    split: Callable[[FilePath], Iterator[RawRecord]]
    parse: Callable[[RawRecord, Warn], Graph]


def quote(value: object) -> str:
    """Show a user's value in a message: short, and with control characters escaped."""
    shown = repr(value[:60]) if isinstance(value, str) else reprlib.repr(value)
    return shown if len(shown) <= 60 else f"{shown[:57]}..."
