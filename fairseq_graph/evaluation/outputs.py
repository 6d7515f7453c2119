"""Read a system's file: plain lines, or the JSON lines of `fairseq-graph generate --json`."""

import json
import logging
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairseq_graph.errors import InputError, Location, UserError
from fairseq_graph.evaluation.references import References
from fairseq_graph.evaluation.roles import parse_roles
from fairseq_graph.formats import read_lines

__all__ = ["LatentGraph", "Output", "read_outputs"]

logger = logging.getLogger(__name__)


class LatentGraph(NamedTuple):
    """`heads[i, j]` is the probability that word j is the head of word i."""

    words: list[str]
    heads: np.ndarray


@dataclass(frozen=True, eq=False)
class Output:
    """One input's text, and what the model showed of its insides."""

    text: str
    id: str = ""
    nodes: int | None = None
    attention_distance: np.ndarray | None = None  # [layers, heads]
    latent_graph: LatentGraph | None = None


def read_outputs(path: str, references: References, protocol: str) -> list[Output]:
    """Read one output for each input of the test set, and refuse a file that does not line up with it."""
    lines = list(enumerate(read_lines(path), 1))
    if path.lower().endswith(".jsonl"):
        lines = [(number, line) for number, line in lines if line.strip()]
        outputs = [_parse_record(line, Location(path, number)) for number, line in lines]
    else:
        outputs = [Output(line) for _, line in lines]
    if len(outputs) != len(references.texts):
        unit = "graphs" if references.graphs else "lines (if it holds graphs, pass --graph-format)"
        raise UserError(
            f"{path} has {len(outputs)} lines, but {references.source} has {len(references.texts)} {unit}"
        )

    places = [Location(path, number) for number, _ in lines]
    _check_order(outputs, references, places)
    _check_attention(outputs, places)
    if protocol == "roles":
        for output, place in zip(outputs, places, strict=True):
            parse_roles(output.text, place)
    elif protocol != "translation":
        split = next((place for out, place in zip(outputs, places, strict=True) if "@@ " in out.text), None)
        if split:
            logger.warning("%s: '@@ ' marks subwords, which only --protocol translation joins", split)
    return outputs


def _check_order(outputs: list[Output], references: References, places: list[Location]) -> None:
    # Other ids say nothing, since the graphs may have been renamed. The same ids in another order do.
    expected = [graph.id for graph in references.graphs]
    if sorted(expected) == sorted(output.id for output in outputs):
        for output, name, place in zip(outputs, expected, places, strict=True):
            if output.id != name:
                raise InputError(f"this output is for {output.id!r}, but the graph here is {name!r}", place)


def _check_attention(outputs: list[Output], places: list[Location]) -> None:
    shapes = set()
    for output, place in zip(outputs, places, strict=True):
        if output.attention_distance is not None:
            shapes.add(output.attention_distance.shape)
            if len(shapes) > 1:
                raise InputError(
                    '"attention_distance" has other layers or heads than on earlier lines', place
                )


def _parse_record(line: str, place: Location) -> Output:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"a .jsonl file needs one JSON object a line: {error}", place) from None
    if not isinstance(record, dict) or not isinstance(record.get("text"), str):
        raise InputError('expected an object whose "text" is a string', place)
    nodes, attention, latent = (record.get(key) for key in ("nodes", "attention_distance", "latent_graph"))
    if nodes is not None and not (isinstance(nodes, int) and nodes > 0):
        raise InputError('"nodes" must be a whole number above 0', place)
    return Output(
        record["text"],
        str(record.get("id", "")),
        nodes,
        None if attention is None else _parse_table(attention, "attention_distance", place),
        None if latent is None else _parse_latent_graph(latent, place),
    )


def _parse_latent_graph(record: Any, place: Location) -> LatentGraph:
    words = record.get("words") if isinstance(record, dict) else None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise InputError('"latent_graph" needs "words", a list of strings', place)
    heads = _parse_table(record.get("heads"), "heads", place)
    if heads.shape != (len(words), len(words)):
        raise InputError(f'"heads" needs {len(words)} rows of {len(words)} probabilities, one a word', place)
    return LatentGraph(words, heads)


def _parse_table(rows: Any, key: str, place: Location) -> np.ndarray:
    problem = InputError(f'"{key}" must be rows of equal length, of finite numbers from 0 up', place)
    try:
        table = np.array(rows, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise problem from None
    if table.ndim != 2 or not table.size or not (np.isfinite(table) & (table >= 0)).all():
        raise problem
    return table
