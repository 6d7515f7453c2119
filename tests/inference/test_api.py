import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fairseq.models import BaseFairseqModel

from fairseq_graph import Edge, Graph, InputError, UserError, load_model
from fairseq_graph.inference.inputs import as_graphs
from tests import commands

ROOT = Path(__file__).resolve().parents[2]
VISIT = "(v / visit-01 :ARG0 (f / fox) :ARG1 (o / owl))"
TRIPLES = [("visit-01", "ARG0", "fox"), ("visit-01", "ARG1", "owl")]
RECORD = {"nodes": ["visit-01", "fox", "owl"], "edges": [[0, "ARG0", 1], [0, "ARG1", 2]], "root": 0}
VALUE = Graph(("visit-01", "fox", "owl"), (Edge(0, "ARG0", 1), Edge(0, "ARG1", 2)), root=0)


@pytest.mark.parametrize(
    "graph", [VISIT, f"\ufeff# ::snt Unrelated.\r\n{VISIT}\r\n", json.dumps(RECORD), RECORD, TRIPLES, VALUE]
)
def test_every_form_of_a_graph_in_a_list_or_alone(model, graph):
    assert model.generate([graph]) == model.generate(graph) == ["The fox visits the owl."]


def test_a_model_of_plain_text_takes_any_line_but_a_json_object_for_words():
    lines = ["{curly} words", "(a / b)", "# one", '{ "nodes": ["fox"], "edges": [] }']
    expected = [("{curly}", "words"), ("(a", "/", "b)"), ("#", "one"), ("fox",)]
    assert [graph.nodes for graph in as_graphs(lines, "text")] == expected


def test_iterators_empty_lists_and_skipped_records(model):
    assert model.generate(iter([None, VISIT])) == ["", "The fox visits the owl."]
    assert model.generate([]) == model.nbest([]) == model.score([], []) == model.embed([]) == []
    with pytest.raises(InputError, match=r"graphs\[1\]: a skipped record"):
        model.embed([VISIT, None])


def test_references_affect_nothing(model):
    texts = [("The owl visits the fox.",), ("word " * 3000,), 7]
    assert model.nbest([replace(VALUE, text=text) for text in texts]) == model.nbest([VALUE] * 3)


@pytest.mark.parametrize(
    "graph",
    [
        "(v / visit-01",
        f"{VISIT}\n\n{VISIT}",
        "plain words",
        "",
        [],
        [("a", "b")],
        3,
        b"(a / b)",
        {"nodes": {1}},
        Graph(()),
        Graph("fox"),
        Graph(("fox",), (Edge(0, "mod", 4),)),
        Graph(("fox",) * 1001),
    ],
)
def test_a_faulty_graph_is_named(model, graph):
    with pytest.raises(InputError, match=r"^graphs\[1\]"):
        model.generate([VISIT, graph])


@pytest.mark.parametrize(
    "options", [{"beam": 0}, {"beam": 1.5}, {"n": 0}, {"n": 3, "beam": 2}, {"max_len_b": 0}, {"lenpen": float("nan")}]
)
def test_faulty_search_options(model, options):
    with pytest.raises(UserError, match="--(beam|nbest|max-len-b|lenpen)"):
        model.nbest(VISIT, **options)


def test_batches_change_neither_results_nor_their_order(exported, model, graphs):
    alone = load_model(exported, device="cpu", max_tokens=1)
    assert alone.generate(graphs[:8]) == model.generate(graphs[7::-1])[::-1]
    for one, other in zip(alone.embed(graphs), model.embed(graphs), strict=True):
        np.testing.assert_allclose(one.nodes, other.nodes, atol=1e-4)
        np.testing.assert_allclose(one.graph, other.graph, atol=1e-4)


def test_nbest_is_sorted_and_widens_the_beam(model):
    [hypotheses] = model.nbest(VISIT, 7)
    scores = [each.score for each in hypotheses]
    assert len(set(hypotheses)) == 7 and scores == sorted(scores, reverse=True)


def test_a_cut_output_is_marked_and_reported(model, caplog):
    # Five words and a full stop just fit under a limit of seven.
    assert not model.nbest(VISIT, 1, max_len_b=7)[0][0].truncated and not caplog.text
    assert model.nbest([VISIT] * 2, 1, beam=1, max_len_b=3)[0][0][::2] == ("The fox visits", True)
    assert "graphs[0] (and 1 more): the output was cut at the limit of 3 tokens" in caplog.text


def test_scoring_agrees_with_decoding(model, graphs):
    best = [hypotheses[0] for hypotheses in model.nbest(graphs, 1)]
    assert model.score(graphs, [each.text for each in best]) == pytest.approx([each.score for each in best], abs=1e-4)


def test_scoring_agrees_with_score_reference(model, graphs, toy_data, toy_checkpoint):
    printed = commands.generate(toy_data, toy_checkpoint, "--score-reference").stdout
    expected = {int(number): float(score) for number, score in re.findall(r"^H-(\d+)\t(\S+)", printed, re.MULTILINE)}
    scores = model.score(graphs, [graph.text[0] for graph in graphs])
    assert dict(enumerate(scores)) == pytest.approx(expected, abs=1e-4)


def test_ranking_sentences(model, caplog):
    right, wrong, empty = model.score(VISIT, ["The fox visits the owl.", "The owl visits the fox.", ""])
    assert right > wrong > empty and not caplog.text
    assert model.score(VISIT, "The fox visits the owl.") == pytest.approx([right], abs=1e-4)
    model.score(VISIT, "The fox visits the zeppelin.")
    assert "sentences[0]: the model can neither generate nor copy 1 " in caplog.text
    with pytest.raises(UserError, match="there are 2 and 1"):
        model.score([VISIT, VISIT], "ab")
    with pytest.raises(InputError, match=r"sentences\[0\]: expected a string"):
        model.score([VISIT], [["The", "fox"]])


def test_vectors_follow_their_nodes(model):
    reordered = Graph(("owl", "visit-01", "fox"), (Edge(1, "ARG0", 2), Edge(1, "ARG1", 0)), root=1)
    first, second = model.embed([VALUE, reordered])
    assert (first.labels, first.node_map) == (("visit", "fox", "owl"), (0, 1, 2))
    assert (first.nodes.shape, first.graph.shape, first.nodes.dtype) == ((3, 64), (64,), np.float32)
    np.testing.assert_allclose(first.nodes[[2, 0, 1]], second.nodes, atol=1e-4)
    np.testing.assert_allclose(first.graph, second.graph, atol=1e-4)
    assert not np.allclose(first.nodes[1], first.nodes[2], atol=0.1)


def test_fairseqs_from_pretrained_translates(model, graphs, toy_checkpoint, toy_data):
    hub = BaseFairseqModel.from_pretrained(str(toy_checkpoint.parent), toy_checkpoint.name, str(toy_data))
    assert hub.translate(VISIT) == "The fox visits the owl."
    assert hub.translate([json.dumps(graph.to_dict()) for graph in graphs]) == model.generate(graphs)


@pytest.mark.parametrize("page", ["README.md", "docs/using-models.md"])
def test_the_examples_of_the_docs_run(page, exported, toy_corpus, toy_data, toy_checkpoint, tmp_path, monkeypatch):
    shutil.copytree(exported, tmp_path / "model")
    shutil.copytree(toy_data, tmp_path / "bin")
    shutil.copy(toy_corpus / "test.amr", tmp_path)
    (tmp_path / "checkpoints").mkdir()
    shutil.copy(toy_checkpoint, tmp_path / "checkpoints" / "checkpoint_best.pt")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks, f"{page} has no Python example"
    for block in blocks:
        exec(compile(block, page, "exec"), {})


@pytest.mark.gpu
def test_a_gpu_gives_the_same_results(exported, model, graphs):
    on_gpu, sentences = load_model(exported, device="cuda"), [graph.text[0] for graph in graphs]
    assert on_gpu.generate(graphs) == model.generate(graphs)
    assert on_gpu.score(graphs, sentences) == pytest.approx(model.score(graphs, sentences), abs=0.02)
    np.testing.assert_allclose(on_gpu.embed(graphs)[0].nodes, model.embed(graphs)[0].nodes, atol=0.02)
