"""Moses tokenisation that can be undone exactly.

Fixed rules say where spaces go between tokens. Where a sentence breaks them, it gets a `<glue>` or
`<space>` token. The Moses detokeniser has no such way out, and turns `14R/32L` into `14R / 32L`.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from fairseq_graph.transforms.reserved import GLUE, SPACE, escape, unescape

__all__ = ["join_tokens", "tokenize_sentence", "tokenize_words"]

_CLOSING = re.compile(r"[.,;:!?%)\]}>…”’/_]+")
_OPENING = re.compile(r"[(\[{<¿¡„‘$£#/_]")
_CLITIC = re.compile(r"'[^\W\d_]+")


@cache
def _tokenizer(lang: str) -> Any:
    from sacremoses import MosesTokenizer  # Slow to import, and tokenised corpora never need it.

    return MosesTokenizer(lang=lang)


def tokenize_words(words: Sequence[str], lang: str) -> list[list[str]]:
    """Return the tokens of each of a sentence's words, none of which may be empty or hold whitespace."""
    tokens = _tokenizer(lang).tokenize(" ".join(words), escape=False)
    if "".join(tokens) != "".join(words):  # Moses drops control characters and rewrites its own markers.
        return [[word] for word in words]
    remaining = iter(tokens)
    groups: list[list[str]] = []
    for word in words:
        groups.append([])
        missing = len(word)
        while missing > 0:
            groups[-1].append(next(remaining))
            missing -= len(groups[-1][-1])
    return groups


def tokenize_sentence(text: str, lang: str) -> list[str]:
    """Return escaped tokens, with the markers from which `join_tokens` rebuilds the spacing."""
    groups = tokenize_words(text.split(), lang)
    tokens = [escape(token) for group in groups for token in group]
    spaced = [index == 0 for group in groups for index in range(len(group))]
    marked = tokens[:1]
    for token, actual, usual in zip(tokens[1:], spaced[1:], _usual_spaces(tokens, lang)[1:], strict=True):
        if actual != usual:
            marked.append(SPACE if actual else GLUE)
        marked.append(token)
    return marked


def join_tokens(marked: Sequence[str], lang: str | None) -> list[str]:
    """Return the unescaped words that tokens make. With no language, only `<glue>` joins them."""
    tokens: list[str] = []
    overrides = {}
    for token in marked:
        if token in (GLUE, SPACE):
            overrides[len(tokens)] = token == SPACE
        else:
            tokens.append(token)
    usual = _usual_spaces(tokens, lang) if lang else [True] * len(tokens)
    spaced = (" " * overrides.get(i, usual[i]) + unescape(token) for i, token in enumerate(tokens))
    return "".join(spaced).split()


def _usual_spaces(tokens: Sequence[str], lang: str) -> list[bool]:
    """Whether a space precedes each token. Trained models rely on these rules: never change them."""
    spaces = []
    quote = None  # The token that would close the open quotation.
    previous, previous_opens = "", False
    for token in tokens:
        closes, opens = bool(_CLOSING.fullmatch(token)), bool(_OPENING.fullmatch(token))
        if token == quote:
            closes, quote = True, None
        elif token in ('"', "“", "„", "‘"):
            opens, quote = True, {'"': '"', "“": "”", "„": "“", "‘": "’"}[token]
        elif token in ("'", "’"):  # A plural possessive, or an apostrophe inside a word.
            closes, opens = True, not previous.endswith("s")
        elif lang == "en" and _CLITIC.fullmatch(token):
            closes = True
        elif lang in ("fr", "it") and token.endswith("'"):
            opens = True
        elif lang == "fr" and token in "?!:;%":
            closes = False
        spaces.append(not (closes or previous_opens))
        previous, previous_opens = token, opens
    return spaces
