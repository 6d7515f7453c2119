"""Read references from text files or from graph files."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_graph.errors import InputError, Location, UserError
from fairseq_graph.evaluation.protocols import join_subwords
from fairseq_graph.evaluation.roles import parse_roles, role_line
from fairseq_graph.formats import read_graphs, read_lines
from fairseq_graph.graph.value import Graph

__all__ = ["References", "read_references"]

logger = logging.getLogger(__name__)

# These can have one graph a line, and would then be scored as if they were sentences.
_GRAPH_LINES = {
    "jsonl": re.compile(r'\s*\{(?=\s*").*"(nodes|triples)"\s*:'),
    "penman": re.compile(r"\s*(# ::|\([a-z]\w* / [^\s()]+(\s*\)?\s*$|\s+:))"),
}


@dataclass(frozen=True)
class References:
    """Each input's references, its graph where graphs were given, and the files' names for messages."""

    texts: Sequence[Sequence[str]]
    graphs: Sequence[Graph]
    source: str

    @property
    def categories(self) -> list[str] | None:
        """Each input's WebNLG category."""
        return [graph.metadata.get("category", "") for graph in self.graphs] or None


def read_references(
    *,
    text_files: Sequence[str] = (),
    graph_files: Sequence[str] = (),
    graph_format: str = "",
    protocol: str,
    outputs: int = 0,
) -> References:
    """Read a test set. Graph files follow one another; text files run side by side and come first.

    Blank lines are ignored past the last graph or, without graphs, past the shortest file or the `outputs`.
    """
    graphs = [graph for path in graph_files for graph in read_graphs(path, graph_format) if graph is not None]
    source = ", ".join(graph_files) or text_files[0]
    texts: Sequence[Sequence[str]]
    if text_files:
        columns = [list(read_lines(path)) for path in text_files]
        end = len(graphs) or min(outputs, *map(len, columns))
        columns = [lines if "".join(lines[end:]).strip() else lines[:end] for lines in columns]
        size, unit = (len(graphs), "graphs") if graph_files else (len(columns[0]), "lines")
        for path, lines in zip(text_files, columns, strict=True):
            if not graph_format:
                _refuse_graphs(path, lines)
            if len(lines) != size:
                raise UserError(f"{path} has {len(lines)} lines, but {source} has {size} {unit}")
            if protocol == "roles":
                for number, line in enumerate(lines, 1):
                    parse_roles(line, Location(path, number))
        texts = list(zip(*columns, strict=True))
    else:
        texts = [_own_references(graph, graph_format, protocol) for graph in graphs]
    if not texts:
        raise InputError("there is nothing to score against", Location(source))
    blank = [number for number, lines in enumerate(texts, 1) if not "".join(lines).strip()]
    if blank and protocol != "roles":
        logger.warning(
            "%s: %d inputs have only an empty reference, which nothing matches; the first is number %d",
            ", ".join(text_files) or source,
            len(blank),
            blank[0],
        )
    return References(texts, graphs, source)


def _refuse_graphs(path: str, lines: Sequence[str]) -> None:
    number, first = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, ""))
    for name, pattern in _GRAPH_LINES.items():
        if pattern.match(first):
            cause = f"this looks like a graph: pass --graph-format {name}, or --graph-format text if it is a sentence"
            raise InputError(cause, Location(path, number))


def _own_references(graph: Graph, graph_format: str, protocol: str) -> Sequence[str]:
    if protocol == "roles":
        if "sem" not in graph.edge_sets:
            raise InputError("this graph has no semantic roles to score against", graph.location)
        return [role_line(graph)]
    if not graph.text:
        raise InputError("this graph has no reference sentence; give the references as text files", graph.location)
    return [join_subwords(text) for text in graph.text] if graph_format == "deptree" else graph.text
