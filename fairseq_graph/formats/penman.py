"""AMR and other graphs in PENMAN notation."""

import logging
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import penman

from fairseq_graph.errors import InputError
from fairseq_graph.formats.checks import check_size
from fairseq_graph.formats.penman_layout import (
    comment_fields,
    split_graphs,
    without_comments,
    without_strings,
)
from fairseq_graph.formats.record import Format, RawRecord, Warn, quote
from fairseq_graph.graph import Edge, Graph
from fairseq_graph.graph.limits import MAX_EDGES, MAX_LABEL_LENGTH, MAX_NESTING, MAX_NODES

__all__ = ["PENMAN"]

# Its warnings have no file or line, and each is an error here.
logging.getLogger("penman").setLevel(logging.ERROR)

# Roles whose own name ends in -of.
_NOT_INVERTED = re.compile(r"consist-of|prep-(?!.*-of-of$)(?:.+-)?of")
_LOOKS_LIKE_VARIABLE = re.compile(r"[a-z][0-9]*|[a-z]{2}[0-9]+")
_CURLY_QUOTE = re.compile(r"(?<=\s)[“”„]\w")
_ESCAPE = re.compile(r'\\(["\\])')

# The penman library's (variable, [(role, target), ...]), in which the role "/" gives the concept.
_Node = tuple[Any, list[tuple[str, Any]]]


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    fields: dict[str, list[str]] = {"id": [], "snt": [], "tok": []}
    for line in raw.text.split("\n"):
        if line.lstrip().startswith("#"):
            for key, value in comment_fields(line):
                if key in fields and value:
                    fields[key].append(value)
    builder = _Builder(raw, warn)
    return Graph(
        nodes=tuple(builder.labels),
        edges=tuple(builder.edges),
        text=tuple(fields["snt"] or fields["tok"]),
        id=next(iter(fields["id"]), ""),
        root=0,
        features={"kind": tuple(builder.kinds)},
    )


class _Builder:
    """Walks one tree in written order. The library's own graphs would merge equal constants."""

    def __init__(self, raw: RawRecord, warn: Warn) -> None:
        self.raw, self.warn = raw, warn
        self.skeleton = without_strings(raw.text)
        self.labels: list[str] = []
        self.kinds: list[str] = []
        self.edges: list[Edge] = []
        self.concepts: dict[str, str] = {}
        self.indices: dict[str, int] = {}
        self.roles_seen = count()
        self._check_brackets()
        top = self._tree()
        for number, node in enumerate(_nodes(top)):
            self._define(node, number)
        self._link(top)

    def _line_of(self, mark: str, number: int) -> int:
        """Find the line of a node by its bracket, or of a role by its colon, counting from 0."""
        rest = self.skeleton.split(mark, number + 1)[-1]
        return self.skeleton.count("\n") - rest.count("\n")

    def _check_brackets(self) -> None:
        """The library ignores whatever follows a complete graph, and recurses without limit."""
        skeleton = self.skeleton

        def fault(cause: str, position: int) -> InputError:
            return self.raw.error(cause, skeleton.count("\n", 0, position))

        start = len(skeleton) - len(skeleton.lstrip())
        if start == len(skeleton):
            raise self.raw.error("the record has no graph")
        if skeleton[start] != "(":
            found = quote(skeleton[start:].split()[0])
            raise fault(f"a PENMAN graph begins with '(', not {found}; is --graph-format right?", start)
        if curly := _CURLY_QUOTE.search(skeleton):
            raise fault('a string begins with a curly quote; PENMAN needs straight ones (")', curly.start())
        check_size(skeleton.count("/"), MAX_NODES, "nodes")
        check_size(skeleton.count(":"), MAX_EDGES, "edges")
        depth = 0
        for bracket in re.finditer("[()]", skeleton):
            depth += 1 if bracket[0] == "(" else -1
            if depth > MAX_NESTING:
                raise fault(f"the nesting is over the limit of {MAX_NESTING} levels", bracket.start())
            if depth == 0:
                if rest := skeleton[bracket.end() :].strip():
                    cause = f"the graph is closed, but {quote(rest.split()[0])} follows it"
                    hint = "start each graph on a new line" if rest[0] == "(" else "is there an extra ')'?"
                    raise fault(f"{cause}; {hint}", bracket.start())
                return
        raise fault(f"unbalanced brackets: the graph lacks {depth} closing ')', or a closing quote", start)

    def _tree(self) -> _Node:
        try:
            return next(penman.iterparse(without_comments(self.raw.text).split("\n"))).node
        except penman.DecodeError as error:
            found = quote((error.text or "")[error.offset or 0 :].strip())
            cause = f"invalid PENMAN at {found} ({error.message})"
            raise self.raw.error(cause, max((error.lineno or 1) - 1, 0)) from None

    def _define(self, node: _Node, number: int) -> None:
        variable, branches = node
        if branches and branches[0][0] == "/" and branches[0][1] is not None:
            if variable in self.concepts:
                cause = f"the variable {quote(variable)} is defined twice"
                raise self.raw.error(cause, self._line_of("(", number))
            self.concepts[variable] = _label(branches[0][1])

    def _add(self, label: str, kind: str) -> int:
        self.labels.append(label)
        self.kinds.append(kind)
        return len(self.labels) - 1

    def _variable(self, variable: str | None, role_number: int) -> int:
        if variable not in self.concepts:
            line = self._line_of(":", role_number) if role_number >= 0 else self._line_of("(", 0)
            raise self.raw.error(f"the node {quote(variable or '()')} has no concept", line)
        if variable not in self.indices:
            self.indices[variable] = self._add(self.concepts[variable], "concept")
        return self.indices[variable]

    def _atom(self, atom: str, role_number: int) -> int:
        label = _label(atom)
        if not atom.startswith('"'):
            if label in self.concepts:
                return self._variable(label, role_number)
            if _LOOKS_LIKE_VARIABLE.fullmatch(label) and len(self.labels) <= MAX_NODES:
                place = self.raw.at(self._line_of(":", role_number))
                self.warn(f"{place}: {quote(label)} looks like a variable, but is never defined; it is a constant")
        return self._add(label, "constant")

    def _link(self, node: _Node, role_number: int = -1) -> None:
        source = self._variable(node[0], role_number)
        for written, value in node[1]:
            if written == "/":
                continue
            number = next(self.roles_seen)
            role = written[1:].partition("~")[0]
            if not role or value is None:
                lack = "value" if role else "name"
                raise self.raw.error(f"the role {quote(written)} has no {lack}", self._line_of(":", number))
            nested = not isinstance(value, str)
            if role == "wiki" and not nested:
                continue
            target = self._variable(value[0], number) if nested else self._atom(value, number)
            self.edges.append(_edge(source, role, target))
            if nested:
                self._link(value, number)


def _nodes(node: _Node) -> Iterator[_Node]:
    yield node
    for _, value in node[1]:
        if isinstance(value, tuple):
            yield from _nodes(value)


def _label(atom: str) -> str:
    """Strip the alignment marker, and a string's quotes and escapes."""
    if atom.startswith('"'):
        return _ESCAPE.sub(r"\1", atom[1 : atom.rindex('"')])
    return atom.partition("~")[0]


def _edge(source: int, role: str, target: int) -> Edge:
    while 3 < len(role) <= MAX_LABEL_LENGTH and role.endswith("-of") and not _NOT_INVERTED.fullmatch(role):
        source, role, target = target, role[:-3], source
    return Edge(source, role, target)


PENMAN = Format(split_graphs, _parse)
