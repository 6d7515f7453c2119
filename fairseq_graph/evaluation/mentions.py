"""The names and numbers of a graph, and whether a sentence mentions them."""

import re
import unicodedata
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from fairseq_graph.graph.value import Graph

__all__ = ["Mention", "find_mentions", "missing_mentions"]

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NAME_PART = re.compile(r":?op(\d+)")


class Mention(NamedTuple):
    """Something that a faithful output should repeat. `kind` is `name` or `number`."""

    kind: str
    text: str


def find_mentions(graph: Graph) -> list[Mention]:
    """Return a graph's distinct names and numbers."""
    if "kind" in graph.features:
        names, numbers = _amr_mentions(graph)
    elif graph.order is not None:
        names, numbers = _sentence_mentions(graph)
    else:
        names, numbers = _entity_mentions(graph)
    found = [Mention("name", name) for name in names if _fold(name).strip()]
    return list(dict.fromkeys(found + [Mention("number", number) for number in numbers]))


def missing_mentions(mentions: list[Mention], sentence: str) -> list[Mention]:
    """Return those that the sentence lacks. Case, accents and punctuation aside, only exact words count."""
    words = _fold(sentence)
    # Tokenised text writes 2.5 as "2 . 5", but "in 1969, 3 men" holds two numbers. Read it both ways.
    numbers = _NUMBER.findall(sentence) + _NUMBER.findall(re.sub(r"(?<=\d) ?([.,]) ?(?=\d)", r"\1", sentence))
    values = {value for number in numbers for value in _readings(number)}
    return [
        mention
        for mention in mentions
        if not (_fold(mention.text) in words if mention.kind == "name" else values & set(_readings(mention.text)[:1]))
    ]


def _amr_mentions(graph: Graph) -> tuple[list[str], list[str]]:
    parts: dict[int, list[tuple[int, str]]] = {}
    numbers = []
    for source, role, target in graph.edges:
        label, part = graph.nodes[target].strip('"'), _NAME_PART.fullmatch(role)
        if part and graph.nodes[source] == "name":
            parts.setdefault(source, []).append((int(part[1]), label))
        # Months are written as words, and a wiki link is not part of the sentence.
        elif graph.features["kind"][target] == "constant" and role.lstrip(":") not in ("month", "wiki"):
            numbers += _leading_number(label)
    return [" ".join(word for _, word in sorted(name)) for name in parts.values()], numbers


def _sentence_mentions(graph: Graph) -> tuple[list[str], list[str]]:
    order = sorted(range(len(graph.nodes)), key=(graph.order or ()).__getitem__)
    tags = graph.features.get("upos", ())
    if set(tags) - {"_"}:
        proper = {node for node in order if tags[node] == "PROPN"}
    else:
        proper = {node for node in order[1:] if graph.nodes[node][:1].isupper() and graph.nodes[node] != "I"}
    names = [" ".join(graph.nodes[n] for n in run) for is_name, run in groupby(order, proper.__contains__) if is_name]
    return names, [number for node in order if node not in proper for number in _leading_number(graph.nodes[node])]


def _entity_mentions(graph: Graph) -> tuple[list[str], list[str]]:
    names, numbers = [], []
    for label in graph.nodes:
        # A closing bracket holds a unit or tells namesakes apart, as in "Mercury (planet)".
        label = re.sub(r"\s*\([^()]*\)$", "", label.replace("_", " ").strip('" '))
        if label[:1].isalpha() and not label[0].islower():
            names.append(label)
        else:
            numbers += _leading_number(label)
    return names, numbers


def _leading_number(label: str) -> list[str]:
    """Return the number that a label starts with, if any: for a date such as 1969-07-20, the year."""
    match = _NUMBER.match(label.lstrip("+-−"))
    return [match[0]] if match else []


def _readings(number: str) -> list[Decimal | str]:
    """Return what digits can mean, with a decimal point first and then with a decimal comma."""
    readings: list[Decimal | str] = []
    for thousands, point in (",.", ".,"):
        if re.fullmatch(rf"\d+(?:[{thousands}]\d{{3}})*(?:[{point}]\d+)?", number):
            readings.append(Decimal(number.replace(thousands, "").replace(point, ".")))
    return readings or [number]


def _fold(text: str) -> str:
    """Return the words between spaces, without case or accents. Each CJK character counts as a word."""
    folded = []
    for character in unicodedata.normalize("NFKD", text.casefold()):
        if unicodedata.combining(character):
            continue
        if unicodedata.category(character)[0] not in "LMN":
            folded.append(" ")
        else:
            folded.append(f" {character} " if unicodedata.east_asian_width(character) == "W" else character)
    return f" {' '.join(''.join(folded).split())} "
