"""Find a graph's names and numbers in its sentence, by their spelling alone."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from fairseq_graph.transforms.moses import join_tokens
from fairseq_graph.transforms.reserved import GLUE, SPACE, escape, unescape
from fairseq_graph.transforms.wordforms import spellings

__all__ = ["kind_of", "replace_mentions"]


class _Mention(NamedTuple):
    start: int
    end: int
    tokens: tuple[str, ...]


def kind_of(placeholder: str) -> str:
    return placeholder[1:].partition("_")[0]


def replace_mentions(marked: Sequence[str], values: Mapping[str, str], lang: str | None) -> list[str]:
    """Return the tokens with each mention of a value replaced by its placeholder and form markers."""
    sentence = _Sentence(marked, lang)
    # Long values go first, so that `York` does not take a part of `New York`.
    keys = sorted(values, key=lambda key: -len(values[key]))
    for key in keys:
        for spelling, markers in spellings(kind_of(key), values[key]).items():
            for start, end in sentence.find(spelling, kind_of(key)):
                sentence.claim(_Mention(start, end, (key, *markers)))
            # Once a value is found, `it` is no mention of `IT`, nor `one` of 1.
            if sentence.mentions_any(key):
                break
    for key in keys:
        if kind_of(key) == "name" and not sentence.mentions_any(key):
            for start, end in sentence.find_loosely(values[key]):
                sentence.claim(_Mention(start, end, (key,)))
    return sentence.tokens()


class _Sentence:
    """The characters of some tokens with no spaces between them, since a mention may be cut in any way."""

    def __init__(self, marked: Sequence[str], lang: str | None) -> None:
        words: list[str] = []
        markers = {}
        for token in marked:
            if token in (GLUE, SPACE):
                markers[len(words)] = token
            else:
                words.append(unescape(token))
        offsets = [0, *accumulate(map(len, words))]
        self.text = "".join(words)
        self.cuts = set(offsets)
        self.markers = {offsets[index]: marker for index, marker in markers.items()}
        self.mentions: list[_Mention] = []
        self.spaces = set(accumulate(map(len, join_tokens(marked, lang))))

    def find(self, spelling: str, kind: str) -> Iterator[tuple[int, int]]:
        """Find a spelling that is exact, spaces included."""
        words = spelling.split()
        spaces = list(accumulate(map(len, words[:-1])))
        for start, end in _occurrences("".join(words), self.text):
            same_spaces = spaces == [at - start for at in range(start + 1, end) if at in self.spaces]
            if same_spaces and self.is_edge(start, kind) and self.is_edge(end, kind):
                yield start, end

    def find_loosely(self, name: str) -> Iterator[tuple[int, int]]:
        """Ignore case, spaces and punctuation, and let a name of some length begin or end a longer word."""
        kept = [i for i, char in enumerate(self.text) if char.isalnum()]
        letters, compact = _letters(name), "".join(name.split())
        opening = "".join(takewhile(lambda char: not char.isalnum(), compact))
        closing = "".join(takewhile(lambda char: not char.isalnum(), reversed(compact)))[::-1]
        for first, after in _occurrences(letters, _letters(self.text)):
            start, end = kept[first], kept[after - 1] + 1
            edges = self.is_edge(start, "name") + self.is_edge(end, "name")
            distinctive = len(letters) >= (6 if self.text[start:end].islower() else 3)
            if edges == 2 or (edges == 1 and distinctive):
                # The dot of `D.C.` comes back with the name, so it must not stay in the text too.
                start -= len(opening) * self.text.endswith(opening, 0, start)
                yield start, end + len(closing) * self.text.startswith(closing, end)

    def is_edge(self, at: int, kind: str) -> bool:
        """Whether a mention may begin or end here: `Ras` may in `Ras-bound`, but 1 may not in `1.5`."""
        if at in self.cuts:
            return True
        pair = self.text[at - 1 : at + 1]
        return not pair.isalnum() if kind == "name" else pair[0].isdigit() and pair[1] in "-%"

    def claim(self, mention: _Mention) -> None:
        if all(mention.end <= other.start or other.end <= mention.start for other in self.mentions):
            self.mentions.append(mention)

    def mentions_any(self, placeholder: str) -> bool:
        return any(mention.tokens[0] == placeholder for mention in self.mentions)

    def tokens(self) -> list[str]:
        starting = {mention.start: mention for mention in self.mentions}
        result: list[str] = []
        at = 0
        while at < len(self.text):
            if at not in self.cuts or at in self.markers:
                result.append(self.markers.get(at, GLUE))
            if at in starting:
                result += starting[at].tokens
                at = starting[at].end
            else:
                start, at = at, at + 1
                while at not in self.cuts and at not in starting:
                    at += 1
                result.append(escape(self.text[start:at]))
        return result


def _letters(text: str) -> str:
    """Lower-case one character at a time, which keeps offsets right for letters such as `İ`."""
    return "".join(char.lower()[0] for char in text if char.isalnum())


def _occurrences(part: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(part) if part else -1
    while start >= 0:
        yield start, start + len(part)
        start = text.find(part, start + 1)
