"""A fairseq dictionary that can hold any string."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from fairseq.data import Dictionary

from fairseq_graph.errors import InputError, Location
from fairseq_graph.formats import read_lines

__all__ = ["BOS", "EOS", "PAD", "SPECIAL_COUNT", "UNK", "Vocabulary"]

BOS, PAD, EOS, UNK = range(4)
SPECIAL_COUNT = 4

# Whitespace would break the file's lines, and stock fairseq refuses a second copy of a special symbol.
_NEEDS_ESCAPE = re.compile(r"[\s\x00-\x1f\ufeff]|\\(?=u[0-9a-f]{4})|^<(?=(s|pad|/s|unk)>$)|^#(?=fairseq:)")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")


class Vocabulary(Dictionary):
    """Symbols and their counts. A user's own `<unk>` or `</s>` is an ordinary word here."""

    def __init__(self, counts: Iterable[tuple[str, int]] = ()) -> None:
        super().__init__()
        self.indices: dict[str, int] = {}
        for symbol, count in counts:
            self.add_symbol(symbol, count)

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], *, threshold: int = 1, limit: int = -1) -> "Vocabulary":
        """Keep the commonest symbols; a positive `limit` includes the special ones, as in fairseq."""
        kept = sorted((item for item in counts.items() if item[1] >= threshold), key=lambda item: (-item[1], item[0]))
        return cls(kept[: max(limit - SPECIAL_COUNT, 0)] if limit > 0 else kept)

    @classmethod
    def read(cls, path: Path) -> "Vocabulary":
        """Read lines of a symbol and its count."""
        vocabulary = cls()
        for number, line in enumerate(read_lines(path), 1):
            if not line.strip():
                continue
            symbol, _, count = line.rstrip().removesuffix(" #fairseq:overwrite").rpartition(" ")
            if not symbol or not count.isdecimal():
                raise InputError("expected a symbol, a space and a count", Location(str(path), number))
            vocabulary.add_symbol(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), symbol), int(count))
        return vocabulary

    def write(self, path: Path) -> None:
        """Write a file that stock fairseq can read too."""
        with path.open("w", encoding="utf-8", newline="\n") as file:
            for symbol, count in self.entries():
                print(_NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", symbol), count, file=file)

    def entries(self) -> list[tuple[str, int]]:
        """Return the symbols after the special ones, with their counts."""
        return list(zip(self.symbols, self.count, strict=True))[SPECIAL_COUNT:]

    def ids(self, symbols: Iterable[str]) -> list[int]:
        """Return each symbol's id, or UNK."""
        find = self.indices.get
        return [find(symbol, UNK) for symbol in symbols]

    @cached_property
    def counted_size(self) -> int:
        """The size without the symbols of count 0 at the end.

        In the target vocabulary those are the words that the decoder can read and copy, but not generate.
        """
        return next(size for size in range(len(self.count), 0, -1) if self.count[size - 1] > 0)

    def digest(self) -> str:
        """Return a hash of all that a model depends on."""
        return hashlib.sha256(json.dumps([self.symbols, self.counted_size]).encode()).hexdigest()
