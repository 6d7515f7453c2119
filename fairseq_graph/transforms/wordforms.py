"""The ways in which English writes an AMR constant. A marker token after a placeholder selects each."""

import json
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

__all__ = ["FORMS", "spellings"]

_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


@cache
def _adjectives() -> dict[str, str]:
    return json.loads(files(__package__).joinpath("adjectives.json").read_text(encoding="utf-8"))


def _initials(name: str) -> str | None:
    words = [word for word in name.split() if word not in ("of", "and", "the", "for")]
    return "".join(word[0] for word in words).upper() if len(words) > 1 else None


def _in_words(number: int) -> str:
    if number < 20:
        return _UNITS[number]
    if number < 100:
        return _TENS[number // 10] + (f"-{_UNITS[number % 10]}" if number % 10 else "")
    size, scale = next(pair for pair in _SCALES if number >= pair[0])
    head, rest = f"{_in_words(number // size)} {scale}", number % size
    return f"{head}{' and' * (rest < 100)} {_in_words(rest)}" if rest else head


def _scaled(number: int) -> str | None:
    return next((f"{number / size:.15g} {scale}" for size, scale in _SCALES[:3] if number >= size), None)


def _ordinal(number: int) -> str:
    last = 0 if number % 100 in (11, 12, 13) else number % 10
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(last, "th")


def _of_integers(form: Callable[[int], str | None]) -> Callable[[str], str | None]:
    return lambda value: form(int(value)) if re.fullmatch("[0-9]{1,15}", value) else None


# Each returns None for a value that has no such form.
FORMS: dict[str, Callable[[str], str | None]] = {
    "<as_adjective>": lambda value: _adjectives().get(value),
    "<as_initials>": _initials,
    # Tokenised corpora often set hyphens and slashes apart, in one of two ways.
    "<as_spaced>": lambda value: re.sub(r"(?<=\w)[-/:](?=\w)", r" \g<0> ", value),
    "<as_marked>": lambda value: re.sub(r"(?<=\w)[-/:](?=\w)", r" @\g<0>@ ", value),
    "<as_words>": _of_integers(_in_words),
    "<as_commas>": _of_integers("{:,}".format),
    "<as_scaled>": _of_integers(_scaled),
    "<as_ordinal>": _of_integers(_ordinal),
    "<as_month>": _of_integers(lambda number: _MONTHS[number - 1] if 1 <= number <= 12 else None),
    "<as_lower>": str.lower,
    "<as_upper>": str.upper,
    "<as_capital>": lambda value: value[:1].upper() + value[1:].lower(),
}
_SPACINGS = ("<as_spaced>", "<as_marked>")
_CASES = ("<as_lower>", "<as_upper>", "<as_capital>")
_FORMS_OF_KIND = {
    "name": ("<as_adjective>", "<as_initials>"),
    "number": ("<as_words>", "<as_commas>", "<as_scaled>"),
    "month": ("<as_month>",),
    "day": ("<as_ordinal>",),
    "year": (),
}


def spellings(kind: str, value: str) -> dict[str, tuple[str, ...]]:
    """Return each way to write a value, the plainest first, with the markers that lead to it."""
    found: dict[str, tuple[str, ...]] = {value: ()}
    for marker in _FORMS_OF_KIND[kind]:
        found.setdefault(FORMS[marker](value) or value, (marker,))
    for variants in (_SPACINGS, _CASES):
        for spelling, markers in list(found.items()):
            # The initials of `Isle Trust` are not the word `it`.
            for marker in () if "<as_initials>" in markers else variants:
                found.setdefault(FORMS[marker](spelling) or spelling, (*markers, marker))
    return found
