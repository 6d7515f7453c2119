"""The mistakes that a user can make. Commands print them as one line, with no traceback."""

from typing import NamedTuple

__all__ = ["InputError", "Location", "UserError"]


class Location(NamedTuple):
    """A place in a user's file. Lines and records count from 1."""

    file: str
    line: int | None = None
    record: int | None = None

    def __str__(self) -> str:
        line = "" if self.line is None else f", line {self.line}"
        record = "" if self.record is None else f" (record {self.record})"
        return f"{self.file}{line}{record}"


class UserError(Exception):
    """A wrong option, a missing extra, or data that does not fit the model."""


class InputError(UserError):
    """A fault in a graph or a file, with its place where that is known."""

    def __init__(self, cause: str, location: Location | None = None) -> None:
        super().__init__(cause, location)
        self.cause = cause
        self.location = location

    def __str__(self) -> str:
        return self.cause if self.location is None else f"{self.location}: {self.cause}"
