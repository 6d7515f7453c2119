"""T5's pieces, with nothing lost: no Unicode normalisation, and no unknown token.

Ids are T5's plus one, which makes its pad, end and unknown symbols fairseq's. Some of its sentinels
(`<extra_id_0>` and so on, which only pretraining uses) serve as marks, and as the hexadecimal digits in
which a character that no piece holds is spelled.
"""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import regex
from unidecode import unidecode

from fairseq_graph.data.vocabulary import SPECIAL_COUNT
from fairseq_graph.errors import UserError
from fairseq_graph.transforms.reserved import GLUE, SPACE

__all__ = ["Pieces", "respell"]

logger = logging.getLogger(__name__)

_WORD_START = "▁"
_SENTINEL = re.compile(r"<extra_id_\d+>")
_SENTINELS_USED = 21
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_CACHED_WORDS = 2**18


def respell(text: str, spellings: Mapping[str, str]) -> str:
    """Replace whole runs of letters."""
    return _LETTERS.sub(lambda run: spellings.get(run[0], run[0]), text) if spellings else text


class Pieces:
    """Splits words with T5's unigram model, given as its pieces and their scores.

    Attributes:
        head, relation, tail: The ids that open the parts of a triple.
    """

    def __init__(self, scored: Sequence[tuple[str, float]]) -> None:
        from tokenizers.models import Unigram

        self._scored = [(piece, score) for piece, score in scored]
        self._ids = {piece: id_ for id_, (piece, _) in enumerate(scored, start=1)}
        try:
            sentinels = [self._ids[f"<extra_id_{number}>"] for number in range(_SENTINELS_USED)]
        except KeyError:
            raise UserError(f"--t5-model: the tokenizer needs at least {_SENTINELS_USED} <extra_id_N> tokens") from None
        self.head, self.relation, self.tail, glue, space, *self._digits = sentinels
        self._markers = {GLUE: glue, SPACE: space}

        texts = {
            id_: piece for piece, id_ in self._ids.items() if id_ >= SPECIAL_COUNT and not _SENTINEL.fullmatch(piece)
        }
        self._characters = {piece for piece in texts.values() if len(piece) == 1} - {_WORD_START}
        self._texts = {id_: piece.replace(_WORD_START, " ") for id_, piece in texts.items()}
        self._texts |= {id_: f" {marker} " for marker, id_ in self._markers.items()}
        # No word holds a space, so a user's `</s>` cannot match the special piece.
        self._model = Unigram(
            [(texts.get(id_, f" {id_}"), score) for id_, (_, score) in enumerate(scored, start=1)], 2, False
        )
        self._words: dict[str, list[int]] = {}
        self._reported: set[str] = set()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pieces) and self._scored == other._scored

    def encode(self, text: str) -> list[int]:
        """Return the ids of a text. Each run of whitespace counts as one space."""
        if len(self._words) > _CACHED_WORDS:
            self._words.clear()
        ids = []
        for word in text.split():
            if word not in self._words:
                self._words[word] = [self._markers[word]] if word in self._markers else self._split(word)
            ids += self._words[word]
        return ids

    def continuation(self, text: str) -> list[int]:
        """Return the ids of a text with no spaces, without the mark that starts a word."""
        ids = []
        for known, characters in groupby(text, self._characters.__contains__):
            run = "".join(characters)
            ids += self._segment(run) if known else [self._digits[int(digit, 16)] for digit in run.encode().hex()]
        return ids

    def decode(self, ids: Iterable[int]) -> str:
        """Invert `encode`. Digits that spell no character give U+FFFD."""
        parts = []
        for spelled, run in groupby(ids, self._digits.__contains__):
            if spelled:
                digits = "".join(f"{self._digits.index(id_):x}" for id_ in run)
                parts.append(bytes.fromhex(digits[: len(digits) // 2 * 2]).decode(errors="replace"))
                parts.append("\ufffd" * (len(digits) % 2))
            else:
                parts += [self._texts.get(id_, "") for id_ in run]
        return " ".join("".join(parts).split())

    def stand_ins(self, labels: Iterable[str]) -> dict[str, str]:
        """Map each word of one graph that has letters which T5 lacks to a transliteration of its own.

        T5 can copy `Dvorák` without having met it, which is not true of a spelling in bytes.
        """
        text = " ".join(word for label in labels for word in label.split() if word not in self._markers)
        missing = set(text) - self._characters - {" "}
        if not missing:
            return {}
        words = dict.fromkeys(_LETTERS.findall(text))
        found: dict[str, str] = {}
        taken = set(words)
        for word in words:
            if not missing.isdisjoint(word):
                latin = "".join(unidecode(letter) if letter in missing else letter for letter in word)
                stand_in = "".join(_LETTERS.findall(latin)) or "x"
                while stand_in in taken or self._is_common(stand_in):
                    stand_in += "x"
                found[word] = stand_in
                taken.add(stand_in)
        if symbols := missing - set("".join(found)) - self._reported:
            self._reported |= symbols
            logger.warning(
                "T5 has no piece for %s: it is spelled in bytes, which a model writes only if training taught it to",
                ", ".join(map(repr, sorted(symbols))),
            )
        return found

    def _is_common(self, word: str) -> bool:
        """Whether an output might hold the word for a reason of its own."""
        return len(word) == 1 or ((word.islower() or len(word) <= 3) and _WORD_START + word in self._ids)

    def _split(self, word: str) -> list[int]:
        known = next((place for place, letter in enumerate(word) if letter not in self._characters), len(word))
        return self._segment(_WORD_START + word[:known]) + self.continuation(word[known:])

    def _segment(self, text: str) -> list[int]:
        return [token.id + 1 for token in self._model.tokenize(text)]
