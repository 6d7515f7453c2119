"""Simplification and anonymisation."""

from dataclasses import replace

import pytest

from fairseq_graph.errors import UserError
from fairseq_graph.graph.value import Graph

VISIT = """(v / visit-01 :ARG0 (p / Person :name (n / name :op2 "Quill" :op1 "Ada"))
    :ARG1 (c / ship :name (n2 / name :op1 "raft-22") :quant 3 :value "Kelp Bay")
    :time (d / date-entity :year 1999 :month 3 :day 22))"""


def test_senses_leave_concepts_but_not_constants(fit, amr):
    graph = amr(VISIT)
    pipeline = fit([graph], graph_format="penman")
    expected = "visit person name Quill Ada ship name raft-22 3 Kelp Bay date-entity 1999 3 22"
    assert pipeline.apply(graph).nodes == tuple(expected.split())
    assert pipeline.apply(replace(graph, features={})) == pipeline.apply(graph)
    assert fit([graph], graph_format="jsonl") == pipeline
    assert fit([graph], simplify_amr=False).apply(graph).nodes[:2] == ("visit-01", "Person")


def test_placeholders_are_shared_by_nodes_and_text(fit, round_trip, amr):
    graph = amr(VISIT, "Three raft-22-class ships met Ada Quill on March 22nd, 1999.")
    pipeline = fit([graph], anonymize=True)
    prepared = pipeline.apply(graph)
    nodes = "visit person <name_1> ship <name_2> <number_1> Kelp Bay date-entity <year_1> <month_1> <day_1>"
    assert prepared.nodes == tuple(nodes.split())
    assert [graph.nodes[old] for old in prepared.node_map[:5]] == [
        "visit-01",
        "Person",
        "name",
        "ship",
        "name",
    ]
    assert prepared.text == (
        "<number_1> <as_words> <as_capital> <name_2> <glue> -class ships met <name_1> on "
        "<month_1> <as_month> <day_1> <as_ordinal> , <year_1> .",
    )
    assert round_trip(pipeline, graph) == graph.text[0]


@pytest.mark.parametrize("options", [{}, {"tokenize": "moses", "bpe_merges": 9}, {"case": "lower"}])
@pytest.mark.parametrize(
    "constant, mention",
    [
        (':name (n / name :op1 "France")', "French"),
        (':name (n / name :op1 "Peru")', "Peruvian"),
        (':name (n / name :op1 "Bank" :op2 "of" :op3 "Quill")', "BQ"),
        (':name (n / name :op1 "Q-Raft")', "Q @-@ Raft"),
        (':name (n / name :op1 "<name_2>")', "<name_2>"),
        (':name (n / name :op1 "a@@")', "a@@"),
        (":quant 2500000", "2.5 million"),
        (":quant 12000", "12,000"),
        (":quant 342", "three hundred and forty - two"),
    ],
)
def test_other_spellings_come_back_exactly(fit, round_trip, amr, constant, mention, options):
    graph = amr(f"(o / otter {constant})", f"We saw {mention} otters .")
    pipeline = fit([graph], anonymize=True, **options)
    assert pipeline.apply(graph).nodes[-1] in set(pipeline.apply(graph).text[0].split()) & {
        "<name_1>",
        "<number_1>",
    }
    assert round_trip(pipeline, graph) == graph.text[0]


def test_parts_of_other_words_and_numbers_are_no_mentions(fit, amr):
    graph = amr('(o / otter :quant 1 :name (n / name :op1 "Ott"))', "The otter weighs 1.5 or 11 kg .")
    assert fit([graph], anonymize=True).apply(graph).text == graph.text


@pytest.mark.parametrize(
    "tokens, text",
    [
        ("<name_2> met <name_7>", "raft-22 met Ada Quill"),
        ("<name_1> , <name_2> <name_3> <as_upper> left", "Ada Quill , raft-22 left"),
        ("<as_words> the@@ <name_1> <as_month> <glue>", "the Ada Quill"),
    ],
)
def test_placeholders_never_leak(fit, amr, tokens, text):
    graph = amr(VISIT)
    pipeline = fit([graph], anonymize=True, bpe_merges=5)
    assert pipeline.restore(tokens.split(), graph, pipeline.apply(graph)) == text


def test_only_amr_can_be_anonymised(fit):
    with pytest.raises(UserError, match="--anonymize needs AMR"):
        fit([Graph(("Quill",), text=("Quill.",))], anonymize=True, graph_format="webnlg")


@pytest.mark.parametrize(
    ("operands", "sentence", "restored"),
    [
        (':op1 "Quill," :op2 "D.C."', "Quill D.C. is far.", "Quill, D.C. is far."),
        (':op1 "(Kelp)" :op2 "Bay!"', "See (KELP) bay! today.", "See (Kelp) Bay! today."),
        (':op1 "Ada" :op2 ""', "Ada is far.", "Ada is far."),
    ],
)
def test_a_restored_name_gains_no_stray_punctuation(fit, round_trip, amr, operands, sentence, restored):
    graph = amr(f"(c / city :name (n / name {operands}))", sentence)
    assert round_trip(fit([graph], anonymize=True), graph) == restored
