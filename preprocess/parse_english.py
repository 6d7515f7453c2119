"""Parse English text with spaCy, and write one CoNLL-U tree for each line."""

import argparse
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from conllu_rows import PLACEHOLDER, Tree, Word, conllu_lines
from distribution import CorpusError, File, run_script, write_files

__all__ = ["Parser", "add_parser_arguments", "main"]

logger = logging.getLogger(__name__)

_BATCH = 256
_REPORT_EVERY = 20_000


class Parser:
    """A spaCy pipeline that takes each line for one sentence."""

    def __init__(self, model: str, workers: int = 1) -> None:
        if workers < 1:
            raise CorpusError("--workers must be 1 or more")
        try:
            import spacy
        except ImportError as error:
            raise CorpusError(f"parsing needs spaCy ({error}): pip install 'fairseq-graph[parse]'") from None
        try:
            self._pipeline = spacy.load(model, exclude=["ner"])
        except OSError:
            raise CorpusError(
                f"spaCy has no model {model!r}: run `python -m spacy download en_core_web_sm`, or name an installed "
                "model or its folder with --spacy-model (SPACY_MODEL in a recipe)"
            ) from None
        if not self._pipeline("Boats drift").has_annotation("DEP"):
            raise CorpusError(f"the spaCy model {model!r} has no dependency parser")
        self._workers = workers

    def parse(self, lines: Sequence[str]) -> Iterator[Tree]:
        """Yield one tree for each line, in order."""
        workers = self._workers if len(lines) > _BATCH else 1
        documents = self._pipeline.pipe(map(self._sentence, lines), batch_size=_BATCH, n_process=workers)
        for count, document in enumerate(documents, 1):
            yield Tree(document.text, _words(document))
            if count % _REPORT_EVERY == 0:
                logger.info("parsed %d of %d lines", count, len(lines))

    def _sentence(self, line: str) -> Any:
        # spaCy would make words of tabs and repeated spaces.
        document = self._pipeline.make_doc(" ".join(line.split()) or PLACEHOLDER)
        for token in document:
            token.is_sent_start = token.i == 0
        return document


def _words(tokens: Iterable[Any]) -> list[Word]:
    """Should the parser leave several roots all the same, the later ones depend on the first."""
    words, root = [], 0
    for token in tokens:
        if token.head.i != token.i:
            head, label = token.head.i + 1, token.dep_
        elif root:
            head, label = root, "dep"
        else:
            head, label, root = 0, "root", token.i + 1
        words.append(Word(token.text, head, label, token.lemma_, token.pos_, token.tag_))
    return words


def add_parser_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `Parser`."""
    parser.add_argument("--spacy-model", default="en_core_web_sm", help="a name or a folder (default: %(default)s)")
    parser.add_argument("--workers", type=int, default=1, help="processes that parse (default: %(default)s)")


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", metavar="TEXT", type=Path, help="a file of one sentence a line")
    parser.add_argument("output", metavar="OUTPUT", type=Path, help="the CoNLL-U file to write")
    add_parser_arguments(parser)
    args = parser.parse_args(argv)

    lines = File(args.text).lines()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            logger.warning("%s, line %d: the blank line is kept as the word %s", args.text, number, PLACEHOLDER)
    trees = Parser(args.spacy_model, args.workers).parse(lines)
    write_files(args.output.parent, {args.output.name: conllu_lines(trees)})


if __name__ == "__main__":
    run_script(main)
