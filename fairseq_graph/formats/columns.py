"""What the CoNLL formats share: one row a word, with comments above and a blank line below."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fairseq_graph.formats.blocks import split_blocks
from fairseq_graph.formats.checks import check_size
from fairseq_graph.formats.lines import FilePath
from fairseq_graph.formats.record import RawRecord, Warn, quote
from fairseq_graph.formats.trees import link_words
from fairseq_graph.graph import Edge, Graph
from fairseq_graph.graph.limits import MAX_NODES

__all__ = ["Sentence", "is_filled", "split_sentences"]

# Version 1 of Universal Dependencies wrote `# sent_id` without the equals sign.
_FIELD = re.compile(r"#\s*(?:(sent_id)(?:\s*=|\s)|(text|global\.columns)\s*=)(.*)")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_WORD_ID = re.compile(r"\s*([0-9]{1,9})(\S?)")
_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL"]


class _SentenceBoundaries:
    """A sentence begins after a blank line or where the ids start again, unless the ids go on."""

    def __init__(self) -> None:
        self.last = 0

    def heading(self, comment: str) -> str | None:
        match = _FIELD.match(comment)
        return match and ("id" if match[1] else "text" if match[2] == "text" else None)

    def begins(self, line: str, following: str, *, after_blank: bool, headed: bool) -> bool:
        match = _WORD_ID.match(line)
        if headed or not match:
            begins = headed or after_blank
        elif after_blank:
            begins = int(match[1]) + (match[2] == ".") != self.last + 1
        elif match[1] == "1" and self.last and match[2] != ".":
            # A mistyped id must not cut a sentence in two.
            after = _WORD_ID.match(following)
            next_id = int(after[1]) if after else None
            begins = match[2] == "-" or next_id == 2 or (next_id != self.last + 2 and "\t0\t" in line)
        else:
            begins = False
        if match and not match[2]:
            self.last = int(match[1])
        elif begins:
            self.last = 0 if match else -1
        return begins


def split_sentences(path: FilePath) -> Iterator[RawRecord]:
    """Yield the lines of each sentence."""
    return split_blocks(path, _SentenceBoundaries())


def is_filled(column: Sequence[str]) -> bool:
    """Tell whether any word has a value in this column."""
    return column.count("_") < len(column)


@dataclass(frozen=True)
class Sentence:
    """The rows of a sentence's words, without multiword ranges and empty nodes."""

    raw: RawRecord
    rows: list[list[str]]
    offsets: list[int]
    fields: dict[str, str]

    @classmethod
    def read(cls, raw: RawRecord, width: int, format_name: str, warn: Warn) -> "Sentence":
        """Cut a record into rows of at least `width` columns."""
        rows: list[list[str]] = []
        offsets: list[int] = []
        fields: dict[str, str] = {}
        for offset, line in enumerate(raw.text.split("\n")):
            row = line.split("\t")
            if len(row) < width or row[0] != str(len(rows) + 1):
                line = line.lstrip()
                if not line:
                    if rows:
                        warn(f"{raw.at(offset)}: the word ids go on after this blank line, so it is ignored")
                    continue
                if line[0] == "#":
                    if match := _FIELD.match(line):
                        key, value = match[1] or match[2], match[3].strip()
                        if fields.get(key, value) != value:
                            warn(f"{raw.at(offset)}: the sentence has a second '# {key}', which replaces the first")
                        fields[key] = value
                    continue
                row = line.split("\t") if "\t" in line else _split_at_spaces(line, width)
                if _RANGE_OR_EMPTY_NODE.fullmatch(row[0].strip()):
                    continue
                if len(row) < width:
                    cause = f"a {format_name} row has {width} tab-separated columns, not {len(row)}"
                    raise raw.error(f"{cause}: {quote(line)}", offset)
                if row[0].strip() != str(len(rows) + 1):
                    raise raw.error(f"expected the word id {len(rows) + 1}, not {quote(row[0])}", offset)
            rows.append(row)
            offsets.append(offset)
        if not rows:
            raise raw.error("the sentence has no words, so its graph is empty")
        if fields.get("global.columns", "").split()[:8] not in ([], _COLUMNS):
            raise raw.error(f"global.columns must begin with {' '.join(_COLUMNS)}")
        check_size(len(rows), MAX_NODES, "nodes")
        return cls(raw, rows, offsets, fields)

    def column(self, index: int) -> tuple[str, ...]:
        """Return each word's value in one column, with `_` for an empty cell."""
        return tuple([row[index].strip() or "_" for row in self.rows])

    def words(self, features: Mapping[str, tuple[str, ...]]) -> Graph:
        """Build the graph of the words alone, with those of the features that are filled."""
        return self._graph(features, (), None)

    def tree(
        self, features: Mapping[str, tuple[str, ...]], heads: Sequence[str], labels: Sequence[str], warn: Warn
    ) -> Graph:
        """Build the graph of the words and their dependencies."""
        if not is_filled(heads):
            raise self.raw.error(
                "the file has no parse for this sentence (its HEAD column is empty); parse it first, or use "
                "--graph-format conllu-words with an encoder that needs none, such as the latent graph",
                self.offsets[0],
            )
        return self._graph(features, *link_words(heads, labels, self.offsets, self.raw, warn))

    def _graph(self, features: Mapping[str, tuple[str, ...]], edges: tuple[Edge, ...], root: int | None) -> Graph:
        return Graph(
            nodes=self.column(1),
            edges=edges,
            text=(self.fields.get("text", ""),),
            id=self.fields.get("sent_id", ""),
            root=root,
            order=tuple(range(len(self.rows))),
            features={name: values for name, values in features.items() if is_filled(values)},
        )


def _split_at_spaces(line: str, width: int) -> list[str]:
    """Read a row whose tabs an editor has turned into spaces."""
    cells = re.split(" {2,}", line.rstrip())
    return cells if len(cells) >= width else line.split()
