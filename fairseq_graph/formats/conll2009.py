"""CoNLL-2009: dependency trees and semantic roles."""

from fairseq_graph.formats.columns import Sentence, is_filled, split_sentences
from fairseq_graph.formats.record import Format, RawRecord, Warn
from fairseq_graph.formats.roles import add_roles, flagged_rolesets
from fairseq_graph.graph import Graph

__all__ = ["CONLL2009"]

# Each gold column is followed by its predicted twin.
_LEMMA, _POS, _HEAD, _DEPREL, _FILLPRED, _ARGUMENTS = 2, 4, 8, 10, 12, 14


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    sentence = Sentence.read(raw, _ARGUMENTS, "CoNLL-2009", warn)

    def gold_or_predicted(index: int) -> tuple[str, ...]:
        gold = sentence.column(index)
        return gold if is_filled(gold) else sentence.column(index + 1)

    features = {"lemma": gold_or_predicted(_LEMMA), "xpos": gold_or_predicted(_POS)}
    graph = sentence.tree(features, gold_or_predicted(_HEAD), gold_or_predicted(_DEPREL), warn)
    return add_roles(graph, sentence, flagged_rolesets(sentence, _FILLPRED), _ARGUMENTS)


CONLL2009 = Format(split_sentences, _parse)
