"""Writes roles into the rows of a CoNLL sentence, and leaves all else as it was read."""

from fairseq_graph.formats.columns import Sentence
from fairseq_graph.formats.record import RawRecord
from fairseq_graph.graph import Graph

__all__ = ["COLUMN_FORMATS", "role_columns"]

# The format in which each one is read once it has roles.
COLUMN_FORMATS = {"conllu": "propositions", "propositions": "propositions", "conll2009": "conll2009"}


def role_columns(raw: RawRecord, graph: Graph, format: str) -> str:
    """Return the lines of `raw` with the `roleset` feature and `sem` edges of `graph` in place of its own roles."""
    is_2009 = format == "conll2009"
    kept = 12 if is_2009 else 10
    sentence = Sentence.read(raw, kept, format, lambda warning: None)
    # In one layout of Universal Propositions, the ninth and tenth columns are FILLPRED and PRED.
    flagged = format == "propositions" and "Y" in sentence.column(8)
    rolesets = graph.features["roleset"]
    predicates = [word for word, roleset in enumerate(rolesets) if roleset != "_"]
    cells = {} if is_2009 else {(word, word): "V" for word in predicates}
    cells |= {(predicate, word): role for predicate, role, word in graph.edge_sets["sem"]}
    words = {offset: word for word, offset in enumerate(sentence.offsets)}
    lines = []
    for offset, line in enumerate(raw.text.split("\n")):
        if offset in words:
            word = words[offset]
            row = [*sentence.rows[word][:8], "_", "_"] if flagged else sentence.rows[word][:kept]
            flag = ["Y" if rolesets[word] != "_" else "_"] if is_2009 else []
            roles = [cells.get((predicate, word), "_") for predicate in predicates]
            lines.append("\t".join([*row, *flag, rolesets[word], *roles]))
        elif line.lstrip().startswith("#"):
            lines.append(line)
        elif line.strip():  # A multiword token or an empty node, which takes no part in roles.
            lines.append("\t".join([*line.split("\t")[:kept], *["_"] * (is_2009 + 1 + len(predicates))]))
    return "\n".join(lines) + "\n"
