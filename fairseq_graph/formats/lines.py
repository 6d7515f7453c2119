"""The one place that turns a text file into lines."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from fairseq_graph.errors import InputError, Location
from fairseq_graph.graph.limits import MAX_RECORD_LENGTH

__all__ = ["FilePath", "check_text", "file_name", "read_lines", "scan_lines"]

FilePath = str | os.PathLike[str]

_UNDECODED = re.compile("[\0\ud800-\udfff]")


def read_lines(path: FilePath) -> Iterator[str]:
    """Yield the lines of a UTF-8 file, or of standard input for "-", without their ends or a BOM.

    Only a newline ends a line, so that parallel files stay aligned whatever their sentences hold.
    """
    name = file_name(path)
    for number, line in enumerate(scan_lines(path), 1):
        check_text(line, Location(name, number))
        yield line


def scan_lines(path: FilePath) -> Iterator[str]:
    """Like `read_lines`, but leave undecodable and overlong lines for `check_text` to refuse."""
    with _open(path) as stream:
        first = True
        while line := stream.readline(MAX_RECORD_LENGTH + 3):
            complete = line[-1] == "\n"
            if first and "\0" in line:
                cause = "this is not UTF-8 text (it may be UTF-16, or compressed); save it as plain UTF-8"
                raise InputError(cause, Location(file_name(path), 1))
            if not complete and len(line) > MAX_RECORD_LENGTH:
                # The mark keeps a line that starts with nothing but spaces from passing for a blank one.
                yield line + "..."
                while line and line[-1] != "\n":
                    line = stream.readline(MAX_RECORD_LENGTH)
            elif first and not complete:
                # In a file with no newline at all, carriage returns are the line ends.
                yield from line.removesuffix("\r").split("\r")
            else:
                # Joining files with `cat` leaves byte order marks at the start of later lines.
                yield line.rstrip("\r\n").lstrip("\ufeff")
            first = False


def check_text(text: str, location: Location) -> None:
    """Refuse text from `scan_lines` that is too long or was not UTF-8. `location` is its first line."""
    if len(text) > MAX_RECORD_LENGTH:
        raise InputError(f"the line or record is over the limit of {MAX_RECORD_LENGTH:,} characters", location)
    if (not text.isascii() or "\0" in text) and (match := _UNDECODED.search(text)):
        line = location.line and location.line + text.count("\n", 0, match.start())
        cause = f"byte 0x{ord(match[0]) & 0xFF:02x} is not UTF-8 text; save the file as UTF-8"
        raise InputError(cause, location._replace(line=line))


def file_name(path: FilePath) -> str:
    """Name a file in messages."""
    return "<stdin>" if os.fspath(path) == "-" else os.fspath(path)


@contextmanager
def _open(path: FilePath) -> Iterator[TextIO]:
    piped = os.fspath(path) == "-"
    try:
        binary = sys.stdin.buffer if piped else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Location(file_name(path))) from None
    stream = io.TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape", newline="\n")
    try:
        yield stream
    finally:
        if piped:
            stream.detach()
        else:
            stream.close()
