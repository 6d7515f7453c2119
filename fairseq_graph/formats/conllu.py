"""CoNLL-U, with its basic trees or as words alone."""

from fairseq_graph.formats.columns import Sentence, split_sentences
from fairseq_graph.formats.record import Format, RawRecord, Warn
from fairseq_graph.graph import Graph

__all__ = ["CONLLU", "CONLLU_WORDS", "conllu_tree"]


def conllu_tree(sentence: Sentence, warn: Warn) -> Graph:
    """Build the tree that the first eight columns of CoNLL-U describe."""
    return sentence.tree(_features(sentence), sentence.column(6), sentence.column(7), warn)


def _features(sentence: Sentence) -> dict[str, tuple[str, ...]]:
    return {"lemma": sentence.column(2), "upos": sentence.column(3), "xpos": sentence.column(4)}


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    return conllu_tree(Sentence.read(raw, 10, "CoNLL-U", warn), warn)


def _parse_words(raw: RawRecord, warn: Warn) -> Graph:
    sentence = Sentence.read(raw, 10, "CoNLL-U", warn)
    return sentence.words(_features(sentence))


CONLLU = Format(split_sentences, _parse)
CONLLU_WORDS = Format(split_sentences, _parse_words)
