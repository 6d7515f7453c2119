"""Writing dependency trees as CoNLL-U."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

__all__ = ["PLACEHOLDER", "Tree", "Word", "conllu_lines"]

# Stands for a blank line that must keep its place.
PLACEHOLDER = "_"


class Word(NamedTuple):
    """`head` counts words from 1, with 0 for the root."""

    form: str
    head: int
    label: str
    lemma: str = ""
    upos: str = ""
    xpos: str = ""


class Tree(NamedTuple):
    text: str
    words: Sequence[Word]


def conllu_lines(trees: Iterable[Tree]) -> Iterator[str]:
    """Yield one sentence for each tree, even for one with no words."""
    for number, tree in enumerate(trees, 1):
        yield f"# sent_id = {number}"
        yield f"# text = {tree.text or PLACEHOLDER}"
        for index, word in enumerate(tree.words or [Word(PLACEHOLDER, 0, "root")], 1):
            cells = (str(index), word.form, word.lemma, word.upos, word.xpos, "", str(word.head), word.label, "", "")
            yield "\t".join(cell or "_" for cell in cells)
        yield ""
