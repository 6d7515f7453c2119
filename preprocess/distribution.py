"""A corpus as it was downloaded: folders, tar archives, or some of each.

The scripts here do not import fairseq_graph, which would load torch only to move text about.
"""

import logging
import os
import re
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

__all__ = ["CorpusError", "File", "choose", "find_files", "run_script", "write_files"]

_ARCHIVES = (".tgz", ".tar.gz", ".tar")


class CorpusError(Exception):
    """A fault in the user's files or set-up, which is printed as one line."""


class File(NamedTuple):
    """A file on disk, or a member of an archive with its content."""

    path: Path
    unpacked: bytes | None = None

    def lines(self) -> list[str]:
        """Only a newline ends a line: News Commentary has carriage returns and U+2028 within sentences."""
        content = self.path.read_bytes() if self.unpacked is None else self.unpacked
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise CorpusError(f"{self.path}, line {line}: this is not UTF-8 text; save it as UTF-8") from None
        return [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def find_files(data: Path, pattern: str) -> list[File]:
    """Return the files under `data`, or in archives there, whose full paths end with a match of `pattern`."""
    if not data.exists():
        raise CorpusError(f"{data} does not exist")
    if not data.is_dir() and not data.name.endswith(_ARCHIVES):
        raise CorpusError(f"{data} must be a folder, or an archive named {' or '.join(_ARCHIVES)}")
    wanted = re.compile(f"/(?:{pattern})$")

    def is_wanted(path: Path) -> bool:
        return not path.name.startswith(".") and bool(wanted.search(path.as_posix()))

    data = Path(os.path.abspath(data))
    paths = list(_walk(data, set())) if data.is_dir() else [data]
    files = [File(path) for path in paths if is_wanted(path)]
    for archive in paths:
        if archive.name.endswith(_ARCHIVES):
            files += _members(archive, is_wanted)
    return files


def choose(files: Sequence[File], name: str) -> File | None:
    """Return the file whose path ends with `name`. A copy on disk goes before one in an archive."""
    named = [file for file in files if file.path.match(name)]
    named = [file for file in named if file.unpacked is None] or named
    for other in named[1:]:
        if other.lines() != named[0].lines():
            raise CorpusError(f"{named[0].path} and {other.path} differ; give a folder that holds one of them")
    return named[0] if named else None


def write_files(folder: Path, files: Mapping[str, Iterable[str]]) -> None:
    """Write each file's lines, and replace what was in `folder` only once all are complete."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        for name, lines in files.items():
            with Path(scratch, name).open("w", encoding="utf-8", newline="\n") as stream:
                stream.writelines(f"{line}\n" for line in lines)
        for name in files:
            Path(scratch, name).replace(folder / name)


def run_script(main: Callable[[Sequence[str]], None]) -> None:
    """Run a script, with its report on standard error and no traceback for a user's mistake."""
    logging.basicConfig(format="%(levelname)s: %(message)s", level=logging.INFO)
    try:
        main(sys.argv[1:])
    except (CorpusError, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Follow links, since corpora are often linked into place, but enter no folder twice."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in visited and os.access(path, os.R_OK):
            yield from _walk(path, visited)


def _members(archive: Path, is_wanted: Callable[[Path], bool]) -> Iterator[File]:
    """Read the wanted members into memory in one pass. Nothing is extracted to disk."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                path = archive / member.name.lstrip("/")
                if member.isfile() and is_wanted(path) and (stream := tar.extractfile(member)):
                    yield File(path, stream.read())
    except (tarfile.TarError, EOFError, zlib.error):
        raise CorpusError(f"{archive} is not a complete tar archive; download it again") from None
