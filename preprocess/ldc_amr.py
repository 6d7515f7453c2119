"""Turn an LDC release of AMR, unpacked or as its .tgz, into train.amr, valid.amr and test.amr."""

import argparse
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from distribution import CorpusError, File, find_files, run_script, write_files

__all__ = ["main"]

logger = logging.getLogger(__name__)

SECTIONS = {"train": "training", "valid": "dev", "test": "test"}


class Release(NamedTuple):
    """How a release's file names begin, and how many graphs its three sections hold."""

    prefix: str
    sizes: tuple[int, int, int]


RELEASES = {
    "LDC2015E86": Release("deft-p2-amr-r1", (16_833, 1_368, 1_371)),
    "LDC2017T10": Release("amr-release-2.0", (36_521, 1_368, 1_371)),
    "LDC2020T02": Release("amr-release-3.0", (55_635, 1_722, 1_898)),
}


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the release's folder or archive")
    parser.add_argument("output", metavar="OUTPUT", type=Path, help="the folder to write")
    parser.add_argument("--expect", nargs="+", choices=RELEASES, default=[*RELEASES], help="warn of any other release")
    args = parser.parse_args(argv)

    files = _one_copy(find_files(args.data, r"split/(training|dev|test)/[^/]+\.txt"), args.data)
    folder = files[0].path.parents[1]
    release = next(filter(None, map(_release, files)), None)
    logger.info("reading %s from %s", release or "an unknown release", folder)
    if release not in args.expect:
        logger.warning("expected %s, so published scores do not apply", " or ".join(args.expect))

    outputs = {}
    for number, (split, section) in enumerate(SECTIONS.items()):
        parts = _section(files, section)
        lines = [line for file in parts for line in (*file.lines(), "")]
        size = sum(line.startswith("(") for line in lines)
        if not size:
            raise CorpusError(f"{folder / section} has no .txt files with graphs")
        logger.info("%s: %d graphs from %d files", split, size, len(parts))
        if release and size != (published := RELEASES[release].sizes[number]):
            logger.warning("the %s section of %s should have %d graphs, not %d", section, release, published, size)
        outputs[f"{split}.amr"] = lines
    write_files(args.output, outputs)


def _release(file: File) -> str | None:
    """Name the release that a file was shipped in. A user's own file is of none."""
    for name, release in RELEASES.items():
        if re.fullmatch(rf"{release.prefix}-(amrs|alignments)-(training|dev|test)-\w+\.txt", file.path.name):
            return name
    return None


def _one_copy(files: Sequence[File], data: Path) -> list[File]:
    """A release holds each graph twice, plain and aligned, and its archive may lie beside its folder."""
    if not files:
        raise CorpusError(f"{data} is no AMR release: it has no data/amrs/split/{{training,dev,test}}/*.txt")
    releases = sorted(set(filter(None, map(_release, files))))
    if len(releases) > 1:
        raise CorpusError(f"{data} holds {' and '.join(releases)}; give the folder or archive of one release")

    def rank(file: File) -> tuple[bool, bool]:
        return file.path.parents[2].name == "alignments", file.unpacked is not None

    best = min(map(rank, files))
    chosen = [file for file in files if rank(file) == best]
    first, *others = sorted({file.path.parents[1] for file in chosen})
    if others:
        raise CorpusError(f"both {first} and {others[0]} hold graphs; give the folder or archive of one release")
    if best[0]:
        logger.warning("only the aligned copy is here, whose sentences are tokenised, so scores will differ")
    return chosen


def _section(files: Sequence[File], section: str) -> list[File]:
    """Other tools leave merged copies beside the release's files, which would repeat every graph."""
    found = sorted((file for file in files if file.path.parent.name == section), key=lambda file: file.path)
    shipped = [file for file in found if _release(file)] or found
    for file in found:
        if file not in shipped:
            logger.warning("left out %s, which is not part of the release", file.path)
    return shipped


if __name__ == "__main__":
    run_script(main)
