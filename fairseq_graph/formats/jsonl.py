"""One JSON object a line, with nodes and edges or with triples."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

from fairseq_graph.errors import InputError, Location
from fairseq_graph.formats.checks import as_list
from fairseq_graph.formats.lines import FilePath, file_name, scan_lines
from fairseq_graph.formats.record import Format, RawRecord, Warn, quote
from fairseq_graph.formats.triples import link_triples, number_as_label
from fairseq_graph.graph import Graph

__all__ = ["JSONL"]

_OPTIONAL_KEYS = ("root", "order", "features", "edge_sets", "metadata", "node_map")
_KEYS = {"id", "nodes", "edges", "triples", "text", *_OPTIONAL_KEYS}
_ARRAY = re.compile(r"\s*\[\s*(?:\{|$)")
_SHAPE = 'each line must be one whole object with "nodes" and "edges", or with "triples"'


def _split(path: FilePath) -> Iterator[RawRecord]:
    name, record = file_name(path), 0
    for number, line in enumerate(scan_lines(path), 1):
        if line.strip() and not line.lstrip().startswith(("#", "//")):
            record += 1
            if record == 1 and (line.strip() == "{" or _ARRAY.match(line)):
                # Its lines are not records, so skipping them would only hide the mistake.
                cause = f"this is one JSON document, not JSON Lines; {_SHAPE}"
                raise InputError(cause, Location(name, number))
            yield RawRecord(line, Location(name, number, record))


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    record = {key: value for key, value in _load(raw.text).items() if value is not None}
    if "triples" in record:
        if "nodes" in record or "edges" in record:
            raise InputError('give either "triples" or "nodes" and "edges", not both')
        graph = link_triples(record["triples"])
    elif "nodes" in record:
        graph = Graph(tuple(map(number_as_label, as_list(record["nodes"], "nodes"))), record.get("edges", ()))
    else:
        raise InputError(f"{_SHAPE}; this one has the keys {quote(list(record))}")

    # Further keys are harmless unless one may be a misspelling of a key that is absent.
    unknown = [key for key in record if key not in _KEYS]
    absent = [key for key in ("text",) + ("edges",) * ("nodes" in record) if key not in record]
    if unknown and absent:
        warn(f'{raw.location}: the record has no "{absent[-1]}", and its keys {quote(unknown)} are not read')

    text = record.get("text", ())
    return replace(
        graph,
        id=number_as_label(record.get("id", "")),
        text=(text,) if isinstance(text, str) else text,
        **{key: record[key] for key in _OPTIONAL_KEYS if key in record},
    )


def _load(line: str) -> dict[str, Any]:
    try:
        # Decimals stay as written: 12.50 is a label to be copied, not a quantity.
        record = json.loads(line, parse_float=str, parse_constant=_refuse, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON at column {error.colno} ({error.msg}); {_SHAPE}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError:
        raise InputError("the JSON holds a number with too many digits") from None
    if not isinstance(record, dict):
        raise InputError(f"{_SHAPE}, not {quote(line)}")
    return record


def _refuse(constant: str) -> NoReturn:
    raise InputError(f"{constant} is not a JSON value; a field is probably missing")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quote(key)} is given twice")
    return record


JSONL = Format(_split, _parse)
