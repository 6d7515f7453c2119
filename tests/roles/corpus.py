"""A small grammar whose sentences have trees and roles."""

import random

NOUNS = ["otter", "heron", "miller", "piper", "warden", "badger"]
VERBS = ["followed", "painted", "greeted", "watched"]
WORDS = [*NOUNS, *VERBS, "the", "was", "by", "and", "today", "."]


def sentence(rng):
    """Return rows of word, tag, head and label, and each predicate's roles by word id."""
    (first, second), (verb, other) = rng.sample(NOUNS, 2), rng.sample(VERBS, 2)
    kind = rng.choice(["bare", "active", "active", "passive", "passive", "joined"])
    if kind == "bare":
        return [("the", "DET", 2, "det"), (first, "NOUN", 0, "root")], {}
    if kind == "passive":
        rows = [(first, "NOUN", 3, "nsubj:pass"), ("was", "AUX", 3, "aux"), (verb, "VERB", 0, "root")]
        return [*rows, ("by", "ADP", 5, "case"), (second, "NOUN", 3, "obl")], {3: {1: "ARG1", 5: "ARG0"}}
    rows = [(first, "NOUN", 2, "nsubj"), (verb, "VERB", 0, "root"), (second, "NOUN", 2, "obj")]
    if kind == "active":
        return [*rows, ("today", "ADV", 2, "advmod")], {2: {1: "ARG0", 3: "ARG1", 4: "ARGM-TMP"}}
    rows += [("and", "CCONJ", 5, "cc"), (other, "VERB", 2, "conj"), (rng.choice(NOUNS), "NOUN", 5, "obj")]
    return rows, {2: {1: "ARG0", 3: "ARG1"}, 5: {1: "ARG0", 6: "ARG1"}}


def corpus(count, seed, layout="propositions"):
    """Return the text of a file, as `propositions`, `conll2009` or `conllu`."""
    rng, lines = random.Random(seed), []
    for number in range(count):
        rows, frames = sentence(rng)
        lines += [f"# sent_id = s{number}", f"# text = {' '.join(row[0] for row in rows)}"]
        for id_, (word, tag, head, label) in enumerate(rows, 1):
            roleset = f"{word}.01" if id_ in frames else "_"
            if layout == "conll2009":
                flag, roles = "Y" if id_ in frames else "_", [each.get(id_, "_") for each in frames.values()]
                cells = [id_, word, word, word, tag, tag, "_", "_", head, head, label, label, flag, roleset, *roles]
            else:
                cells = [id_, word, word, tag, tag, "_", head, label, "_", "_"]
                roles = ["V" if id_ == predicate else each.get(id_, "_") for predicate, each in frames.items()]
                cells += [roleset, *roles] if layout == "propositions" else []
            lines.append("\t".join(map(str, cells)))
        lines.append("")
    return "\n".join(lines) + "\n"
