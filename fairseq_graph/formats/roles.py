"""Semantic roles from one argument column a predicate."""

from collections.abc import Sequence
from dataclasses import replace

from fairseq_graph.formats.columns import Sentence
from fairseq_graph.formats.record import quote
from fairseq_graph.graph import Edge, Graph

__all__ = ["add_roles", "flagged_rolesets"]


def add_roles(graph: Graph, sentence: Sentence, rolesets: Sequence[str], first_column: int) -> Graph:
    """Add the `roleset` feature and the `sem` edges, from each predicate to its arguments' head words."""
    predicates = [word for word, roleset in enumerate(rolesets) if roleset != "_"]
    columns = []
    for row, offset in zip(sentence.rows, sentence.offsets, strict=True):
        cells = [cell.strip() for cell in row[first_column:]]
        # Releases pad rows with an empty cell, or with one `_` where there is no predicate.
        while len(cells) > len(predicates) and not cells[-1]:
            cells.pop()
        if len(cells) != len(predicates) and (predicates or cells != ["_"]):
            cause = f"expected {len(predicates)} argument columns, one for each predicate, not {len(cells)}"
            raise sentence.raw.error(cause, offset)
        columns.append(cells)
    edges = tuple(
        Edge(predicate, cells[number], word)
        for number, predicate in enumerate(predicates)
        for word, cells in enumerate(columns)
        if cells[number] not in ("_", "V", "")
    )
    return replace(graph, features={**graph.features, "roleset": tuple(rolesets)}, edge_sets={"sem": edges})


def flagged_rolesets(sentence: Sentence, flag_column: int) -> list[str]:
    """Read FILLPRED and the PRED column after it. A flagged word with no roleset gets `WORD.XX`."""
    rolesets = list(sentence.column(flag_column + 1))
    for word, flag in enumerate(sentence.column(flag_column)):
        if flag not in ("Y", "_"):
            cause = f"column {flag_column + 1} (FILLPRED) must be Y or _, not {quote(flag)}"
            raise sentence.raw.error(cause, sentence.offsets[word])
        if flag == "Y" and rolesets[word] == "_":
            rolesets[word] = f"{sentence.rows[word][1]}.XX"
    return rolesets
