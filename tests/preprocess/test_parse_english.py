import sys

import pytest

from fairseq_graph.formats import read_graphs
from tests.preprocess.miniatures import write

TWO_SENTENCES = "Bruno rows. Ada waits."


@pytest.fixture
def arguments(tmp_path):
    return ["parse_english", write(tmp_path / "text", "Ada rows.\n"), tmp_path / "trees"]


@pytest.mark.parametrize("workers", [1, 2])
def test_each_line_is_one_tree_even_where_spacy_would_split_it(script, arguments, spacy_model, workers):
    import spacy

    assert len(list(spacy.load(spacy_model)(TWO_SENTENCES).sents)) == 2
    lines = [TWO_SENTENCES, "", "# 1 _", *(f"Boat {number}" for number in range(300)), TWO_SENTENCES]
    write(arguments[1], "\ufeff" + "\r\n".join(lines))
    script(*arguments, "--spacy-model", spacy_model, "--workers", workers)
    trees = list(read_graphs(arguments[2], "conllu"))
    assert [tree.text[0] for tree in trees] == [line or "_" for line in lines]
    assert all(len(tree.edges) == len(tree.nodes) - 1 for tree in trees)
    assert trees[0].nodes == ("Bruno", "rows", ".", "Ada", "waits", ".")
    assert (4, "nsubj", 3) in trees[0].edges
    assert trees[0].edges == trees[-1].edges


def test_a_missing_extra_is_named(refusal, arguments, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    assert "pip install 'fairseq-graph[parse]'" in refusal(*arguments)


def test_a_missing_model_or_parser_is_named(refusal, arguments, tmp_path):
    pytest.importorskip("spacy", reason="needs the parse extra").blank("en").to_disk(tmp_path / "blank")
    assert "python -m spacy download" in refusal(*arguments, "--spacy-model", "no_such_model")
    assert "has no dependency parser" in refusal(*arguments, "--spacy-model", tmp_path / "blank")
    assert not arguments[2].exists()
