"""Split labels such as `Port_Quill` and `harbourDepth` into words that the decoder can copy."""

from dataclasses import dataclass
from functools import lru_cache

from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.moses import tokenize_words
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.reserved import escape, is_reserved, unescape
from fairseq_graph.transforms.rewriting import split_nodes
from fairseq_graph.transforms.tokenization import Tokenize

__all__ = ["SplitLabels"]


@dataclass(frozen=True)
class SplitLabels(Transform):
    """Split labels into words, tokenised like the targets and linked by `next-word` edges.

    Attributes:
        moses: The language for Moses, or None for no tokenisation.
        constants_only: Split AMR constants alone, and not at underscores or capitals: they are plain text.
    """

    name = "split_labels"
    moses: str | None
    constants_only: bool

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "SplitLabels | None":
        wanted = corpus.kind != "words" if options.split_labels is None else options.split_labels
        return cls(corpus.find(Tokenize).moses, constants_only=corpus.kind == "amr") if wanted else None

    def apply(self, graph: Graph) -> Graph:
        pieces = []
        for node, label in enumerate(graph.nodes):
            if self.constants_only:
                style = "text" if graph.features["kind"][node] == "constant" else None
            else:
                style = "relation" if graph.node_map and graph.node_map[node] < 0 else "entity"
            pieces.append(_tokens(label, style, self.moses) if style else (label,))
        return split_nodes(graph, pieces, link="next-word")


@lru_cache(maxsize=2**16)
def _tokens(label: str, style: str, moses: str | None) -> tuple[str, ...]:
    if is_reserved(label):
        return (label,)
    words = unescape(label).split() if style == "text" else _words(unescape(label), style == "relation")
    if moses and not all(word.isascii() and word.isalnum() for word in words):
        # A word after the label makes Moses keep the dot of `Inc.`, as it does inside a sentence.
        context = [] if words[-1][-2:-1].isdigit() else ["x"]
        words = [token for group in tokenize_words(words + context, moses)[: len(words)] for token in group]
    return tuple(map(escape, words)) or (label,)


def _words(label: str, is_relation: bool) -> list[str]:
    if label.count('"') == 2 and label[0] == label[-1] == '"':  # An RDF literal.
        label = label[1:-1]
    if is_relation and label.startswith(":"):  # A role of the linearised graph.
        label = ": " + label[1:]
    words = []
    for word in label.replace("_", " ").split():
        # Among entities, `McAdam` and `iPod` are names, but `(comicsCharacter)` is an identifier.
        start = word.lstrip("(")[:2]
        words += _split_camel_case(word) if is_relation or (start.isalpha() and start.islower()) else [word]
    return words


def _split_camel_case(word: str) -> list[str]:
    cuts = [
        i
        for i in range(1, len(word))
        if word[i].isupper() and (word[i - 1].islower() or (word[i - 1].isalnum() and word[i + 1 : i + 2].islower()))
    ]
    first, *rest = (word[start:end] for start, end in zip([0, *cuts], [*cuts, len(word)], strict=True))
    return [first, *(part if part[1:2].isupper() else part.lower() for part in rest)]
