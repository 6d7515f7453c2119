"""Turn references, and plain-text sources, into tokens."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairseq_graph.graph.value import Graph
from fairseq_graph.transforms.base import Corpus, Transform
from fairseq_graph.transforms.moses import join_tokens, tokenize_sentence, tokenize_words
from fairseq_graph.transforms.options import TransformOptions
from fairseq_graph.transforms.reserved import escape, is_reserved, unescape
from fairseq_graph.transforms.rewriting import split_nodes

__all__ = ["Tokenize", "TokenizeSource", "join_subwords"]

logger = logging.getLogger(__name__)

_ATTACHED = re.compile(r"""\w[)"'”“]?(?:,\s|[.!?]["'”“]?\s*$)""")
_DETACHED = re.compile(r"\s[,.!?](?!\S)")
_SUBWORD = re.compile(r"\S@@ \S")
_STRAY_MARK = re.compile(r"(?<!\S)@@(?!\S)|@@\w|@@\s*$")


@dataclass(frozen=True)
class Tokenize(Transform):
    """Tokenise the references, and escape what looks like a reserved token in them and in the nodes.

    Attributes:
        moses: The language for Moses, or None to split at whitespace alone.
        presplit: Whether `@@` in the references already marks subwords.
    """

    name = "tokenize"
    moses: str | None
    presplit: bool

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "Tokenize":
        texts = corpus.sample_texts
        if options.presplit == "yes" or (options.presplit == "auto" and _looks_presplit(texts, options)):
            logger.info("the targets are already split with @@, and stay so (--presplit no overrides this)")
            if options.tokenize == "moses":
                logger.warning("--tokenize moses is ignored for targets that are already split with @@")
            return cls(moses=None, presplit=True)
        if not _wants_moses(options, texts):
            logger.info("the targets are split at spaces only (--tokenize moses overrides this)")
            return cls(moses=None, presplit=False)
        lang = options.text_lang or _language(options.target_lang or options.source_lang)
        logger.info("the targets get Moses tokenisation for %r (see --tokenize and --text-lang)", lang)
        return cls(moses=lang, presplit=False)

    def apply(self, graph: Graph) -> Graph:
        nodes = tuple(escape(label, self.presplit) for label in graph.nodes)
        return replace(graph, nodes=nodes, text=tuple(" ".join(self._tokens(text)) for text in graph.text))

    def _tokens(self, text: str) -> list[str]:
        return tokenize_sentence(text, self.moses) if self.moses else escape(text, self.presplit).split()

    def restore(self, tokens: list[str], prepared: Graph) -> list[str]:
        if self.presplit:
            return [unescape(word) for word in join_subwords(tokens)]
        return join_tokens(tokens, self.moses)


@dataclass(frozen=True)
class TokenizeSource(Transform):
    """Tokenise the words of plain-text input, which its reader only splits at whitespace."""

    name = "tokenize_source"
    moses: str

    @classmethod
    def fit(cls, options: TransformOptions, corpus: Corpus) -> "TokenizeSource | None":
        if options.graph_format != "text":
            return None
        sentences = [" ".join(graph.nodes) for graph in corpus.sample]
        if _looks_presplit(sentences, options) or not _wants_moses(options, sentences):
            return None
        lang = _language(options.source_lang)
        logger.info("the sources get Moses tokenisation for %r", lang)
        return cls(lang)

    def apply(self, graph: Graph) -> Graph:
        if " ".join(graph.nodes).split() != list(graph.nodes):  # JSON input need not be plain words.
            return graph
        return split_nodes(graph, tokenize_words(graph.nodes, self.moses), link=None)


def join_subwords(tokens: Sequence[str]) -> list[str]:
    """Undo `@@` splitting. A word that a model leaves unfinished ends there, and swallows no placeholder."""
    words: list[str] = []
    unfinished = False
    for token in tokens:
        if unfinished and not is_reserved(token):
            words[-1] += token.removesuffix("@@")
        else:
            words.append(token.removesuffix("@@"))
        unfinished = token.endswith("@@")
    return [word for word in words if word]


def _language(suffix: str | None) -> str:
    return suffix.lower() if suffix and re.fullmatch("[A-Za-z]{2}", suffix) else "en"


def _wants_moses(options: TransformOptions, texts: Sequence[str]) -> bool:
    return _looks_raw(texts) if options.tokenize == "auto" else options.tokenize == "moses"


def _looks_raw(texts: Sequence[str]) -> bool:
    """Whether over a fifth of the commas and final stops touch the word before them."""
    attached = sum(len(_ATTACHED.findall(text)) for text in texts)
    return 4 * attached > sum(len(_DETACHED.findall(text)) for text in texts)


def _looks_presplit(texts: Sequence[str], options: TransformOptions) -> bool:
    split = sum(_SUBWORD.search(text) is not None for text in texts)
    stray = sum(_STRAY_MARK.search(text) is not None for text in texts)
    if split <= 10 * stray:
        return False
    # The four-line format usually holds subwords. Raw text seldom does, and needs more evidence.
    return options.graph_format == "deptree" or split >= max(20 if _looks_raw(texts) else 2, len(texts) / 20)
