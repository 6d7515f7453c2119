"""Replace the names, dates and quantities of an AMR with placeholders, and put them back in the output."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from fairseq_graph.errors import UserError
from fairseq_graph.formats.checks import BLANK_LABEL
from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.mentions import kind_of, replace_mentions
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.reserved import escape, unescape
from fairseq_graph.transforms.rewriting import split_nodes
from fairseq_graph.transforms.tokenization import Tokenize
from fairseq_graph.transforms.wordforms import FORMS

__all__ = ["Anonymize"]

_VALUES = "placeholders"
_PLACEHOLDER = re.compile(r"<[a-z]+_[0-9]+>")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_OPERAND = re.compile(r"op[0-9]{1,4}")
_KIND_OF_ROLE = {"year": "year", "month": "month", "day": "day", "quant": "number"}


@dataclass(frozen=True)
class Anonymize(Transform):
    """Put tokens such as `<name_1>` in both graph and text. The graph alone decides the numbering."""

    name = "anonymize"
    moses: str | None

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "Anonymize | None":
        if not options.anonymize:
            return None
        if corpus.kind != "amr":
            raise UserError("--anonymize needs AMR graphs (--graph-format penman)")
        if corpus.find(Tokenize).presplit:
            raise UserError("--anonymize needs whole words, but the targets are split with @@ (see --presplit)")
        return cls(corpus.find(Tokenize).moses)

    def apply(self, graph: Graph) -> Graph:
        pieces = [[label] for label in graph.nodes]
        placeholders: dict[tuple[str, str], str] = {}
        counts: Counter[str] = Counter()
        for node, kind, parts in sorted(_entities(graph)):
            words = [unescape(graph.nodes[part]) for part in parts]
            value = " ".join(word for word in words if word != BLANK_LABEL) or BLANK_LABEL
            if (kind, value) not in placeholders:
                counts[kind] += 1
                placeholders[kind, value] = f"<{kind}_{counts[kind]}>"
            for part in parts:
                pieces[part] = []
            pieces[node] = [placeholders[kind, value]]
        values = {placeholder: value for (_, value), placeholder in placeholders.items()}
        return replace(
            split_nodes(graph, pieces, link=None),
            text=tuple(" ".join(replace_mentions(text.split(), values, self.moses)) for text in graph.text),
            metadata={**graph.metadata, _VALUES: json.dumps(values, ensure_ascii=False)},
        )

    def restore(self, tokens: list[str], prepared: Graph) -> list[str]:
        values: dict[str, str] = json.loads(prepared.metadata[_VALUES])
        unused = [key for key in values if key not in tokens]
        result: list[str] = []
        for i, token in enumerate(tokens):
            if _PLACEHOLDER.fullmatch(token):
                if token not in values:
                    # The model made it up: most likely it meant one that it left out.
                    token = next((key for key in unused if kind_of(key) == kind_of(token)), "")
                    unused = [key for key in unused if key != token]
                value = values.get(token, "")
                for marker in takewhile(FORMS.__contains__, tokens[i + 1 :]):
                    value = FORMS[marker](value) or value
                result += escape(value).split()
            elif token not in FORMS:
                result.append(token)
        return result


def _entities(graph: Graph) -> Iterator[tuple[int, str, list[int]]]:
    """Yield the node that becomes a placeholder, its kind, and the constants that spell its value."""
    degrees = Counter(node for source, _, target in graph.edges for node in (source, target))
    quantities = {edge.target for edge in graph.edges if edge.label == "quant"}
    operands = defaultdict(list)
    for source, role, target in graph.edges:
        if graph.features["kind"][target] != "constant" or degrees[target] > 1 or target == graph.root:
            continue
        is_operand = _OPERAND.fullmatch(role)
        if is_operand and graph.nodes[source] == "name":
            operands[source].append((int(role[2:]), target))
        elif _NUMBER.fullmatch(graph.nodes[target]):
            # The operand of a quantity is one too, as in `:quant (more-than :op1 2)`.
            kind = "number" if is_operand and source in quantities else _KIND_OF_ROLE.get(role)
            if kind:
                yield target, kind, [target]
    for node, numbered in operands.items():
        yield node, "name", [target for _, target in sorted(numbered)]
