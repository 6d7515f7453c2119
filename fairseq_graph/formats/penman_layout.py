"""How PENMAN graphs and their comments lie in a file."""

import re
from collections.abc import Iterator

from fairseq_graph.formats.blocks import split_blocks
from fairseq_graph.formats.lines import FilePath
from fairseq_graph.formats.record import RawRecord

__all__ = ["comment_fields", "split_graphs", "without_comments", "without_strings"]

# An unclosed string runs to the end of its line. As in the penman library, `#` within a symbol is literal.
_STRING = r'"[^"\\\n]*(?:\\.?[^"\\\n]*)*"?'
_STRING_OR_COMMENT = re.compile(rf'({_STRING})|(?<![^\s()"/])#.*|[^\S \n]')
_KEY = re.compile(r"(?<![^\s#])::(\S+)")
_ENDS_IN_ROLE = re.compile(r":[^\s():]*\s*$")
_SENTENCE_KEYS = ("snt", "tok")


def comment_fields(comment: str) -> Iterator[tuple[str, str]]:
    """Yield the `::key value` pairs of a comment. A sentence takes the whole rest of its line."""
    parts = _KEY.split(comment)
    if parts[0].strip().strip("#").strip():
        return
    for index, match in enumerate(_KEY.finditer(comment), 1):
        if match[1] in _SENTENCE_KEYS:
            yield match[1], comment[match.end() :].strip()
            return
        yield match[1], parts[2 * index].strip()


def without_comments(text: str) -> str:
    """Turn comments, and unusual spaces outside strings, into plain spaces."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or " ", text)


def without_strings(text: str) -> str:
    """Like `without_comments`, but also reduce each string to one quotation mark."""
    return _STRING_OR_COMMENT.sub(lambda match: '"' if match[1] else " ", text)


class _GraphBoundaries:
    """Brackets alone cannot be trusted: an unbalanced graph would swallow the next, or fall in two."""

    def __init__(self) -> None:
        self.depth = self.indent = 0
        self.previous = ""

    def heading(self, comment: str) -> str | None:
        return next((key for key, _ in comment_fields(comment) if key in ("id", *_SENTENCE_KEYS)), None)

    def begins(self, line: str, following: str, *, after_blank: bool, headed: bool) -> bool:
        content = line.lstrip()
        indent = len(line) - len(content)
        if '"' in content or "#" in content:
            content = without_strings(content)
        change = content.count("(") - content.count(")")
        if headed:
            begins = True
        elif content[0] != "(":
            begins = after_blank and content[0] not in ":)" and (self.depth <= 0 or indent <= self.indent)
        elif _ENDS_IN_ROLE.search(self.previous[-200:]):
            goes_on = following.lstrip().startswith((":", ")")) and not after_blank
            begins = indent <= self.indent and (after_blank or change == 0) and not goes_on
        else:
            begins = self.depth <= 0 or indent <= self.indent or after_blank
        if begins:
            self.depth, self.indent = 0, indent
        self.depth += change
        self.previous = content
        return begins


def split_graphs(path: FilePath) -> Iterator[RawRecord]:
    """Yield the lines of each graph, with its comments."""
    return split_blocks(path, _GraphBoundaries())
