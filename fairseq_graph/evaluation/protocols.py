"""The published ways to prepare text before it is scored."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from unidecode import unidecode

from fairseq_graph.errors import UserError

__all__ = ["PROTOCOLS", "TextProtocol", "join_subwords", "text_protocol", "webnlg_parts"]

PROTOCOLS = ("default", "amr", "translation", "webnlg2017", "roles")

# The categories of the 2017 training set. The challenge calls every other one unseen.
_SEEN_CATEGORIES = frozenset(
    {
        "Airport",
        "Astronaut",
        "Building",
        "City",
        "ComicsCharacter",
        "Food",
        "Monument",
        "SportsTeam",
        "University",
        "WrittenWork",
    }
)


@dataclass(frozen=True)
class TextProtocol:
    """What happens to outputs and references alike, then sacreBLEU's own settings."""

    signature: str
    prepare: Callable[[str], str] = str
    lowercase: bool = False
    tokenize: str = "13a"
    smoothing: str = "exp"
    reference_count: int | None = None

    def prepare_references(self, references: Sequence[str]) -> list[str]:
        """Return one input's references as BLEU sees them. There is always at least one."""
        kept = [self.prepare(text) for text in references[: self.reference_count] if text.strip()]
        # multi-bleu.perl takes a missing reference for one of length 0, which is the closest to a very
        # short output and so softens the brevity penalty. Official scores depend on that.
        return kept + [""] * ((self.reference_count or 1) - len(kept))


def text_protocol(name: str, language: str) -> TextProtocol:
    """Return a protocol by name. Only `translation` depends on the language."""
    if name == "default":
        return TextProtocol("protocol:default")
    if name == "amr":
        return TextProtocol("protocol:amr", lowercase=True)
    if name == "translation":
        return TextProtocol(f"protocol:translation|moses:{language}", _moses(language), tokenize="none")
    if name == "webnlg2017":
        return TextProtocol(
            "protocol:webnlg2017",
            _webnlg_tokens,
            lowercase=True,
            tokenize="none",
            smoothing="none",
            reference_count=3,
        )
    raise UserError(f"unknown protocol {name!r}; choose from {', '.join(PROTOCOLS)}")


def join_subwords(text: str) -> str:
    """Undo byte-pair encoding: `To@@ kyo` becomes `Tokyo`."""
    return re.sub(r"(?<=\S)@@(?: |$)", "", text)


def webnlg_parts(categories: Sequence[str]) -> dict[str, list[int]]:
    """Return the indices of the seen and the unseen entries, leaving out a part that has none."""
    parts = {
        "seen": [i for i, name in enumerate(categories) if name in _SEEN_CATEGORIES],
        "unseen": [i for i, name in enumerate(categories) if name and name not in _SEEN_CATEGORIES],
    }
    return {name: inputs for name, inputs in parts.items() if inputs}


def _webnlg_tokens(text: str) -> str:
    # Lower-casing comes second because transliteration can bring in capitals: the euro sign gives EUR.
    return " ".join(re.findall(r"\w+|\S", unidecode(text).lower()))


@cache
def _moses(language: str) -> Callable[[str], str]:
    # sacremoses takes a second to import, and only this protocol needs it.
    from sacremoses import MosesTokenizer
    from sacremoses.corpus import NonbreakingPrefixes

    known = sorted(set(NonbreakingPrefixes().available_langs.values()))
    if language not in known:
        raise UserError(f"Moses has no rules for the language {language!r}; choose from {', '.join(known)}")
    tokenizer = MosesTokenizer(lang=language)

    def tokens(text: str) -> str:
        # Text that Moses has seen before holds escapes such as &quot;.
        text = re.sub(r"&#?\w+;", lambda escape: html.unescape(escape[0]), join_subwords(text))
        return tokenizer.tokenize(text, escape=False, return_str=True)

    return tokens
