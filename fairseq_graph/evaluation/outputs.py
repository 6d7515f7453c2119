"""Read a system's file: plain lines, or the JSON lines of `fairseq-graph generate --json`."""

import json
import logging
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairseq_graph.errors import InputError, Location, UserError
from fairseq_graph.evaluation.references import References
from fairseq_graph.evaluation.roles import parse_roles
from fairseq_graph.formats import read_lines
from fairseq_graph.formats.lines import file_name

__all__ = ["LatentGraph", "Output", "aligned_outputs", "read_outputs"]

logger = logging.getLogger(__name__)

_JSON_OUTPUT = re.compile(r'\s*\{(?=\s*").*"text"\s*:')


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
    place: Location = Location("outputs")


def read_outputs(path: str) -> list[Output]:
    """Read JSON lines if the file is named or begins like them, and otherwise one output a line."""
    lines = [(line, Location(file_name(path), number)) for number, line in enumerate(read_lines(path), 1)]
    filled = [(line, place) for line, place in lines if line.strip()]
    if path.lower().endswith(".jsonl") or (filled and _JSON_OUTPUT.match(filled[0][0])):
        return [_parse_record(line, place) for line, place in filled]
    return [Output(line, place=place) for line, place in lines]


def aligned_outputs(outputs: list[Output], path: str, references: References, protocol: str) -> list[Output]:
    """Return one output for each input of the test set, and refuse a file that does not line up with it."""
    size = len(references.texts)
    if len(outputs) < size or any(output.text.strip() for output in outputs[size:]):
        unit = "graphs" if references.graphs else "lines (if it holds graphs, pass --graph-format)"
        raise UserError(f"{file_name(path)} has {len(outputs)} lines, but {references.source} has {size} {unit}")
    outputs = outputs[:size]
    _check_order(outputs, references)
    _check_attention(outputs)
    if protocol == "roles":
        for output in outputs:
            parse_roles(output.text, output.place)
    if protocol not in ("roles", "translation") and (split := [out for out in outputs if "@@ " in out.text]):
        logger.warning("%s: '@@ ' marks subwords, which only --protocol translation joins", split[0].place)
    if protocol in ("default", "translation"):
        _check_case(outputs, references)
    return outputs


def _check_order(outputs: list[Output], references: References) -> None:
    # Other ids say nothing, since the graphs may have been renamed. The same ids in another order do.
    expected = [graph.id for graph in references.graphs]
    if sorted(expected) == sorted(output.id for output in outputs):
        for output, name in zip(outputs, expected, strict=True):
            if output.id != name:
                raise InputError(f"this output is for {output.id!r}, but the graph here is {name!r}", output.place)


def _check_attention(outputs: list[Output]) -> None:
    shapes = set()
    for output in outputs:
        if output.attention_distance is not None:
            shapes.add(output.attention_distance.shape)
            if len(shapes) > 1:
                raise InputError('"attention_distance" has other layers or heads than on earlier lines', output.place)


def _check_case(outputs: list[Output], references: References) -> None:
    found, wanted = "".join(output.text for output in outputs), "".join(map("".join, references.texts))
    for side, text, other in (("outputs", found, wanted), ("references", wanted, found)):
        if text.islower() and other != other.lower():
            logger.warning(
                "%s: only the %s are all in lower case, and case counts here; --protocol amr ignores it",
                outputs[0].place.file,
                side,
            )


def _parse_record(line: str, place: Location) -> Output:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"JSON lines need one JSON object a line: {error}", place) from None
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
        place,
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
