import json
from pathlib import Path

import pytest

from fairseq_graph.errors import InputError
from fairseq_graph.formats import read_graphs
from fairseq_graph.graph.statistics import diameter, reentrancies

INPUTS = Path(__file__).parent / "inputs"
CASES = json.loads((INPUTS / "expected.json").read_text())

# The line, the record and a part of the cause.
FAULTS = {
    "penman/bad_duplicate_variable.amr": (5, 2, "variable 's' is defined twice"),
    "penman/bad_unbalanced.amr": (2, 1, "lacks 1 closing"),
    "penman/bad_extra_paren.amr": (2, 1, "extra ')'"),
    "conllu/bad_cycle.conllu": (1, 1, "no root"),
    "conllu/bad_unparsed.conllu": (1, 1, "has no parse"),
    "deptree/bad_lengths.txt": (3, 1, "2 heads and 3 words"),
    "jsonl/bad_arity.jsonl": (1, 1, "triple 1 has 2 fields"),
    "jsonl/bad_empty.jsonl": (1, 1, "empty"),
}
READABLE = [case for case in CASES if case["nodes_edges"]]

SAVED = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "no final newline": lambda text: text.rstrip("\n"),
    "outer blank lines": lambda text: f"\n \n{text}\n\t\n\n",
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "indented": lambda text: "  " + text.replace("\n", "\n  "),
    "comments": lambda text: f"# Harbour corpus (draft\n\n{text}\n# the end)\n",
}


def load(name, **options):
    return list(read_graphs(INPUTS / name, name.split("/")[0], **options))


def triples(graph):
    return [(graph.nodes[source], label, graph.nodes[target]) for source, label, target in graph.edges]


def test_every_case_is_covered():
    # A source and a target of different lengths are a fault of the pair, which preprocessing reports.
    unreadable = {case["file"] for case in CASES if not case["nodes_edges"]}
    assert unreadable == {*FAULTS, "conllu/bad_parallel.conllu"}


@pytest.mark.parametrize("case", READABLE, ids=lambda case: case["file"])
def test_counts_and_warnings(case, caplog):
    graphs = load(case["file"])
    assert [[len(graph.nodes), len(graph.edges)] for graph in graphs] == case["nodes_edges"]
    assert len(caplog.messages) == (case["verdict"] == "warn")
    assert all(f"{case['file']}, line " in message for message in caplog.messages)


@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(way, read):
    for name in (case["file"] for case in READABLE):
        text = (INPUTS / name).read_text(encoding="utf-8-sig")
        assert read(SAVED[way](text), name.split("/")[0]) == load(name), name


@pytest.mark.parametrize("name", FAULTS)
def test_faults_are_located(name):
    line, record, cause = FAULTS[name]
    with pytest.raises(InputError) as raised:
        load(name)
    assert raised.value.location == (str(INPUTS / name), line, record)
    assert cause in raised.value.cause
    skipped = [number for number, graph in enumerate(load(name, skip_invalid=True), 1) if graph is None]
    assert skipped == [record]


def test_inverted_roles():
    graphs = load("penman/of_roles.amr")
    assert list(map(triples, graphs)) == [
        [("raft", "consist-of", "reed")],
        [("raft", "consist-of", "reed")],
        [("vote-01", "prep-on-behalf-of", "crew"), ("vote-01", "prep-out-of", "habit")],
        [("boat", "part", "mast"), ("leak-01", "ARG0", "boat")],
    ]
    assert [graph.nodes[graph.root] for graph in graphs] == ["raft", "reed", "vote-01", "mast"]


def test_penman_labels_and_sentences():
    [aligned] = load("penman/alignments.amr")
    assert triples(aligned) == [("glow-01", "polarity", "-"), ("glow-01", "ARG1", "lamp")]
    assert aligned.text == ("The lamp does not glow .",)
    assert aligned.features["kind"] == ("concept", "constant", "concept")
    assert [graph.nodes for graph in load("penman/quoted_strings.amr")] == [
        ("open-01", "dock", "name", "Dock (North)", "24/7", "06:30"),
        ("label", 'a "b" #c', "docs/~tide/x.txt", "_"),
    ]
    assert load("penman/colons_in_sentence.amr")[0].text == ("Type tide::level and press # twice.",)
    [bare] = load("penman/no_sentence.amr")
    assert (bare.id, bare.text) == ("bare.1", ())


def test_shapes():
    assert reentrancies(load("penman/reentrancy.amr")[0]) == 1
    assert diameter(load("penman/single_node.amr")[0]) == 0
    assert diameter(load("penman/deep.amr")[0]) == 39
    assert diameter(load("jsonl/disconnected.jsonl")[0]) == 1


def test_words():
    assert load("conllu/token_with_space.conllu")[0].nodes == ("12 500", "nets", "a\xa0b", "_")
    assert ("tale", "nmod:poss", "Its") in triples(load("conllu/subtypes_nonprojective.conllu")[0])
    [unparsed] = read_graphs(INPUTS / "conllu/bad_unparsed.conllu", "conllu-words")
    assert (unparsed.nodes, unparsed.edges, unparsed.order) == (("Boats", "drift"), (), (0, 1))
