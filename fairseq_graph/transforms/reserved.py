"""Tokens that mean something to the pipeline or to fairseq, and how users' text is kept apart from them."""

import re

__all__ = ["GLUE", "SPACE", "escape", "is_reserved", "unescape"]

GLUE = "<glue>"
SPACE = "<space>"

_RESERVED = r"<(?:/?s|pad|unk|glue|space|[a-z]+_[a-z0-9]+)>"
_TOKEN = re.compile(_RESERVED)
# Endings count, and any case, because a subword or a lower-cased word could become a reserved token.
_ENDING = re.compile(rf"(?:@@|{_RESERVED})\\*(?!\S)", re.IGNORECASE)
_ENDING_IN_SUBWORDS = re.compile(rf"(?:@@\\|{_RESERVED})\\*(?!\S)", re.IGNORECASE)
_ESCAPED = re.compile(rf"((?:@@|{_RESERVED})\\*)\\(?!\S)", re.IGNORECASE)


def is_reserved(token: str) -> bool:
    return token.startswith("<") and _TOKEN.fullmatch(token) is not None


def escape(text: str, presplit: bool = False) -> str:
    """Add a backslash to each word that ends like a reserved token or, unless `presplit`, in `@@`."""
    if ">" not in text and ("\\" if presplit else "@@") not in text:
        return text
    return (_ENDING_IN_SUBWORDS if presplit else _ENDING).sub(r"\g<0>\\", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text) if "\\" in text else text
