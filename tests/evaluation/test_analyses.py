import math
from itertools import combinations

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.evaluation import score
from fairseq_graph.evaluation.breakdown import breakdowns, group_inputs
from fairseq_graph.evaluation.internals import mean_attention_distance, summarise_latent_graphs
from fairseq_graph.evaluation.mentions import Mention, find_mentions, missing_mentions
from fairseq_graph.evaluation.outputs import LatentGraph, Output
from fairseq_graph.evaluation.references import References
from fairseq_graph.evaluation.report.axis import axis_ticks
from fairseq_graph.evaluation.report.drawing import draw_graph
from fairseq_graph.formats import graph_from_triples, read_graphs
from fairseq_graph.graph.value import Edge, Graph


@given(st.lists(st.integers(0, 12), min_size=1, max_size=40))
def test_classes_cover_every_input_once_and_in_order(values):
    groups = group_inputs(values, 4)
    assert len(groups) == min(4, len(set(values)))
    assert sorted(i for group in groups for i in group.inputs) == list(range(len(values)))
    for lower, higher in combinations(groups, 2):
        assert max(values[i] for i in lower.inputs) < min(values[i] for i in higher.inputs)


def test_classes_share_what_a_common_value_leaves():
    assert [group.label for group in group_inputs([0] * 50 + [1, 2, 3, 4, 5, 6], 4)] == [
        "0",
        "1–2",
        "3–4",
        "5–6",
    ]


def test_figure_3_averages_sentences_and_the_length_chart_pools_them():
    texts = ["an otter ate two fish", "one heron stood quite still", "rain fell"]
    outputs = ["an otter ate two eels", "heron", "rain"]
    graphs = [Graph(("a",)), Graph(("b",)), Graph(("a", "b"))]
    size, length = breakdowns(References([[t] for t in texts], graphs, ""), [score(outputs, texts, meteor=False)])
    own = [sacrebleu.sentence_chrf(a, [b], word_order=2).score for a, b in zip(outputs, texts, strict=True)]
    assert size.values[0] == pytest.approx([(own[0] + own[1]) / 2, own[2]])
    assert [group.label for group in length.groups] == ["2", "5"]
    assert length.values[0][1] == sacrebleu.corpus_bleu(outputs[:2], [texts[:2]]).score


def test_attention_is_averaged_over_nodes():
    outputs = [
        Output("", nodes=3, attention_distance=np.array([[1.0, 0.0]])),
        Output("", attention_distance=np.array([[5.0, 2.0]])),
    ]
    assert mean_attention_distance(outputs, [Graph(("a",))] * 2).tolist() == [[2, 0.5]]


def test_latent_graph_statistics():
    heads = np.array([[0, 0, 1], [0.75, 0, 0.25], [0, 1, 0]])
    summary = summarise_latent_graphs([LatentGraph(list("abc"), heads)])
    assert summary.distance == pytest.approx(4 / 3)
    assert summary.entropy == pytest.approx(-(0.75 * math.log(0.75) + 0.25 * math.log(0.25)) / 3)


def test_mentions_in_each_kind_of_graph(write):
    amr = '(c / city :wiki "7" :name (n / name :op2 "Bay" :op1 "Otter") :quant 12 :month 5 :polarity -)'
    words = Graph(("See", "Otter", "Bay", "in", "12"), order=(0, 1, 2, 3, 4))
    tagged = Graph(
        ("Otter", "Bay", "Hafen", "12"),
        order=(0, 1, 2, 3),
        features={"upos": ("PROPN", "PROPN", "NOUN", "NUM")},
    )
    triples = graph_from_triples([("Otter_Bay_(town)", "depth", "12 (metres)"), ("Otter_Bay_(town)", "is", "small")])
    for graph in (*read_graphs(write("amr", amr), "penman"), words, tagged, triples):
        assert find_mentions(graph) == [("name", "Otter Bay"), ("number", "12")]


@pytest.mark.parametrize(
    ("kind", "text", "sentence", "missing"),
    [
        ("name", "São Tomé", "sao-tome's coast", False),
        ("name", "Ann", "Anna came", True),
        ("name", "東京", "私は東京に行く", False),
        ("name", "東京", "私は京都に行く", True),
        ("number", "2500.0", "it is 2,500 m long", False),
        ("number", "2.5", "it is 2 . 5 m long", False),
        ("number", "2.5", "es ist 2,5 m lang", False),
        ("number", "3", "in 1969, 3 men flew", False),
        ("number", "5", "it is 2.5 or 15 m long", True),
    ],
)
def test_what_counts_as_a_mention(kind, text, sentence, missing):
    assert bool(missing_mentions([Mention(kind, text)], sentence)) == missing


@given(st.lists(st.floats(0, 100), min_size=1, max_size=5))
def test_an_axis_encloses_its_scores(values):
    ticks = axis_ticks([values])
    assert 2 <= len(ticks) <= 7
    assert 0 <= ticks[0] <= min(values) + 1e-4 and max(values) - 1e-4 <= ticks[-1] <= 100


@given(
    st.lists(st.text("a語", min_size=1, max_size=45), min_size=6, max_size=6),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=12),
    st.sampled_from([None, (5, 4, 3, 2, 1, 0)]),
)
def test_any_graph_is_drawn_whole_with_no_box_on_another(labels, pairs, order):
    nodes = tuple(f"{i}{label}" for i, label in enumerate(labels))
    edges = tuple(Edge(source, f"e{i}", target) for i, (source, target) in enumerate(pairs))
    drawing = draw_graph(Graph(nodes, edges, order=order))
    assert sorted(box.title for box in drawing.boxes if box.style != "repeat") == list(nodes)
    assert sorted(arrow.title for arrow in drawing.arrows) == sorted(edge.label for edge in edges)
    assert all(box.x + box.width <= drawing.width and box.y < drawing.height for box in drawing.boxes)
    for a, b in combinations(drawing.boxes, 2):
        assert abs(a.y - b.y) >= 22 or a.x + a.width <= b.x or b.x + b.width <= a.x
