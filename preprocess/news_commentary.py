"""Turn News Commentary v11, newstest2015 and newstest2016 into {train,valid,test}.en (CoNLL-U) and their targets."""

import argparse
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from conllu_rows import PLACEHOLDER, Tree, conllu_lines
from distribution import CorpusError, File, choose, find_files, run_script, write_files
from parallel_text import Pair, read_columns, read_deptree, read_plain, read_sgml
from parse_english import Parser, add_parser_arguments

__all__ = ["main"]

logger = logging.getLogger(__name__)

SPLITS = ("train", "valid", "test")

# Words and punctuation marks, which is close to what a tokeniser will count.
_TOKEN = re.compile(r"\w+(?:[-'’.,]\w+)*|\S")


class Part(NamedTuple):
    """The reader of one split, and the names of the files that it takes."""

    read: Callable[..., Iterator[Pair]]
    names: Sequence[str]


class Layout(NamedTuple):
    title: str
    parsed: bool
    parts: Sequence[Part]


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="a folder with WMT16's files or archives, or trees")
    parser.add_argument("output", metavar="OUTPUT", type=Path, help="the folder to write")
    parser.add_argument("--language", required=True, choices=("de", "cs"), help="the target language")
    parser.add_argument(
        "--max-tokens",
        type=int,
        default=50,
        help="drop raw training pairs with a side of more words and punctuation marks (default: %(default)s)",
    )
    add_parser_arguments(parser)
    args = parser.parse_args(argv)

    own = [args.data / f"{split}.{side}" for split in SPLITS for side in ("en", args.language)]
    if all(path.is_file() for path in own):
        logger.info("taking the split files in %s as they are", args.data)
        write_files(args.output, {path.name: File(path).lines() for path in own})
        return

    layout, files = _recognise(args.data, args.language)
    logger.info("reading %s from %s", layout.title, args.data)
    splits = {}
    for split, part in zip(SPLITS, layout.parts, strict=True):
        pairs = list(part.read(*(files[name] for name in part.names)))
        if split == "train":
            splits[split] = _clean(pairs, None if layout.parsed else args.max_tokens)
        else:
            splits[split] = _keep_all(pairs, split)
        if not splits[split]:
            raise CorpusError(f"{files[part.names[0]].path} has no usable sentences")

    english = None if layout.parsed else Parser(args.spacy_model, args.workers)
    outputs: dict[str, Iterable[str]] = {}
    for split, pairs in splits.items():
        given = (Tree(pair.source, pair.words) for pair in pairs)
        outputs[f"{split}.en"] = conllu_lines(english.parse([pair.source for pair in pairs]) if english else given)
        outputs[f"{split}.{args.language}"] = [pair.target for pair in pairs]
    write_files(args.output, outputs)


def _layouts(language: str) -> list[Layout]:
    """In order of preference: the published trees are what the paper used."""
    training = f"news-commentary-v11.{language}-en"
    tests = [f"newstest{year}-en{language}" for year in (2015, 2016)]

    def columns(source: str, target: str) -> Part:
        names = [f"{source}.{column}.en" for column in ("deprels", "heads", "tok")]
        return Part(read_columns, [*names, f"{target}.tok.{language}"])

    interleaved = [Part(read_deptree, [f"{language}/{name}.txt"]) for name in ("train", "dev", "test")]
    parsed = [columns(f"{training}.clean", f"{training}.clean"), *(columns(f"{t}-src", f"{t}-ref") for t in tests)]
    raw = [
        Part(read_plain, [f"{training}.en", f"{training}.{language}"]),
        *(Part(read_sgml, [f"{test}-src.en.sgm", f"{test}-ref.{language}.sgm"]) for test in tests),
    ]
    return [
        Layout("Cai and Lam's trees", True, interleaved),
        Layout("Bastings et al.'s trees", True, parsed),
        Layout("WMT16's text", False, raw),
    ]


def _recognise(data: Path, language: str) -> tuple[Layout, Mapping[str, File]]:
    """Return the first layout that is complete, or name what the nearest one lacks."""
    layouts = _layouts(language)
    names = [[name for part in layout.parts for name in part.names] for layout in layouts]
    found = find_files(data, "|".join(re.escape(name) for each in names for name in each))
    attempts = []
    for layout, needed in zip(layouts, names, strict=True):
        files = {name: file for name in needed if (file := choose(found, name))}
        missing = [name for name in needed if name not in files]
        if not missing:
            return layout, files
        attempts.append((len(files) / len(needed), layout.title, missing))
    _, title, missing = max(reversed(attempts), key=lambda attempt: attempt[0])
    raise CorpusError(f"{data} lacks these files of {title}: {', '.join(missing)} (see docs/paper-recipes.md)")


def _clean(pairs: Sequence[Pair], max_tokens: int | None) -> list[Pair]:
    """Drop whole pairs only, so that the two sides stay aligned."""
    kept: list[Pair] = []
    dropped: Counter[str] = Counter()
    for pair in pairs:
        sides = (pair.source, pair.target)
        if not all(sides):
            dropped["with a blank side"] += 1
        elif max_tokens is not None and any(len(_TOKEN.findall(side)) > max_tokens for side in sides):
            dropped[f"with over {max_tokens} tokens on a side"] += 1
        else:
            kept.append(pair)
    reasons = " and ".join(f"{count} {reason}" for reason, count in sorted(dropped.items()))
    logger.info("train: kept %d of %d pairs; dropped %s", len(kept), len(pairs), reasons or "none")
    return kept


def _keep_all(pairs: Sequence[Pair], split: str) -> list[Pair]:
    """Scores are only comparable on the whole set."""
    for number, pair in enumerate(pairs, 1):
        if not (pair.source and pair.target):
            logger.warning("%s: pair %d has a blank side, which is kept as the word %s", split, number, PLACEHOLDER)
    logger.info("%s: kept all %d pairs", split, len(pairs))
    return [pair._replace(target=pair.target or PLACEHOLDER) for pair in pairs]


if __name__ == "__main__":
    run_script(main)
