"""Universal Propositions 1.0: CoNLL-U trees with semantic roles, in either of its two layouts."""

from fairseq_graph.formats.columns import Sentence, is_filled, split_sentences
from fairseq_graph.formats.conllu import conllu_tree
from fairseq_graph.formats.record import Format, RawRecord, Warn
from fairseq_graph.formats.roles import add_roles, flagged_rolesets
from fairseq_graph.graph import Graph

__all__ = ["PROPOSITIONS"]


def _parse(raw: RawRecord, warn: Warn) -> Graph:
    sentence = Sentence.read(raw, 10, "Universal Propositions", warn)
    graph = conllu_tree(sentence, warn)
    ninth, tenth = sentence.column(8), sentence.column(9)
    narrow = [offset for row, offset in zip(sentence.rows, sentence.offsets, strict=True) if len(row) == 10]
    if "Y" in ninth or (len(narrow) == len(ninth) and not is_filled(ninth + tenth)):
        # Eight columns of CoNLL-U, FILLPRED, PRED, the arguments.
        return add_roles(graph, sentence, flagged_rolesets(sentence, 8), 10)
    if narrow:
        raise raw.error("the row has no roleset column; for trees alone, use --graph-format conllu", narrow[0])
    # Ten columns of CoNLL-U, the roleset, the arguments.
    return add_roles(graph, sentence, sentence.column(10), 11)


PROPOSITIONS = Format(split_sentences, _parse)
