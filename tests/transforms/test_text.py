"""Tokenisation, labels, case and subwords."""

import io

import pytest
from subword_nmt.apply_bpe import BPE

from fairseq_graph.graph.value import Edge, Graph


def said(*texts, nodes=("otter",)):
    return [Graph(nodes, text=(text,)) for text in texts]


@pytest.mark.parametrize(
    "lang, text, tokens",
    [
        (
            "en",
            "The otter's raft (R&D) isn't \"new\".",
            "The otter 's raft ( R <glue> & <glue> D ) isn 't \" new \" .",
        ),
        ("en", "Runway 14R/32L, at 3,000 ft.", "Runway 14R / 32L , at 3,000 ft ."),
        ("de", "Er ruft „Otter“, z.B. am 3. Mai.", "Er ruft „ Otter “ , z.B. am 3. Mai ."),
    ],
)
def test_raw_text_is_tokenised_without_html_escapes(fit, round_trip, lang, text, tokens):
    (graph,) = said(text)
    pipeline = fit([graph], target_lang=lang)
    assert pipeline.apply(graph).text == (tokens,)
    assert round_trip(pipeline, graph) == text


def test_tokenised_text_is_left_alone(fit, round_trip):
    graphs = said("The otter does n't swim , Mr. Quill .", "A/B rafts sink .")
    pipeline = fit(graphs)
    assert [pipeline.apply(graph).text for graph in graphs] == [graph.text for graph in graphs]
    assert round_trip(pipeline, graphs[0]) == graphs[0].text[0]


def test_presplit_targets_stay_so_and_are_joined_on_output(fit, round_trip):
    graphs = said("Der Ot@@ ter schwimm@@ t <unk> .", "Er taucht .")
    pipeline = fit(graphs, graph_format="deptree", bpe_merges=10, tokenize="moses")
    assert pipeline.apply(graphs[0]).text[0].startswith("Der Ot@@ ter schwimm@@ t ")
    assert round_trip(pipeline, graphs[0]) == pipeline.reference(graphs[0].text[0]) == "Der Otter schwimmt <unk> ."


@pytest.mark.parametrize("text", ["@@", "Write to otter@@ home, please.", "a @@ b .", "a@@ b , c ."])
def test_stray_marks_are_not_subwords(fit, round_trip, text):
    graphs = said(text, "It swims.")
    pipeline = fit(graphs)
    assert round_trip(pipeline, graphs[0]) == pipeline.reference(text) == text


def test_plain_text_sources_are_tokenised_and_get_no_edges(fit):
    graph = Graph(("Otters,", "ha", "swim."), text=("Otter schwimmen.",), order=(0, 1, 2))
    prepared = fit([graph], graph_format="text").apply(graph)
    assert (prepared.nodes, prepared.order) == (("Otters", ",", "ha", "swim", "."), (0, 1, 2, 3, 4))
    assert prepared.node_map == (0, 0, 1, 2, 2)
    assert fit([graph], graph_format="text", bpe_merges=2).apply(graph).edges == ()


@pytest.mark.parametrize(
    "label, words",
    [
        ("Port_Quill", "Port Quill"),
        ("harbourDepth", "harbour depth"),
        ("Quill_(fishingPort)", "Quill ( fishing port )"),
        ("McQuill_iRaft", "McQuill iRaft"),
        ('"Quill, Otter Inc."', "Quill , Otter Inc."),
        ("_", "_"),
    ],
)
def test_entity_labels_become_words(fit, label, words):
    (graph,) = said("It swims.", nodes=(label,))
    assert fit([graph]).apply(graph).nodes == tuple(words.split())
    assert fit([graph], split_labels=False).apply(graph).nodes == (label,)


def test_a_word_with_a_space_stays_one_node(fit):
    graph = Graph(("10 000", "\u00a0", "a_b"), text=("Ten.",), order=(0, 1, 2))
    assert fit([graph], graph_format="conllu").apply(graph).nodes == graph.nodes


def test_levi_relations_are_split_and_linked(fit):
    graph = Graph(("Port_Quill", "12"), (Edge(0, "1stHarbourISOCode", 1),), ("It is deep.",))
    prepared = fit([graph], levi=True).apply(graph)
    assert prepared.nodes == ("Port", "Quill", "12", "1st", "harbour", "ISO", "code")
    assert prepared.node_map == (0, 0, 1, -1, -1, -1, -1)
    links = {(a, "next-word", a + 1) for a in (0, 3, 4, 5)}
    assert set(prepared.edges) == {(0, "subject", 3), (3, "object", 2)} | links


def test_lower_case_is_restored_from_labels_and_from_training(fit, round_trip):
    train = [
        *said("So I eat the kelp in May.", "Now the turkey swims."),
        *said("We eat kelp.", nodes=("Kelp",)),
    ]
    text = "In May I eat kelp in Turkey. We read The Raft by McQuill in the bay."
    (graph,) = said(text, nodes=("Turkey", "Kelp", "The_Raft", "McQuill"))
    pipeline = fit([*train, *said("By the bay, the end.", nodes=("The_Bay",))], case="lower")
    prepared = pipeline.apply(graph)
    assert prepared.text[0].islower() and "mcquill" in prepared.nodes
    assert round_trip(pipeline, graph) == text


def test_truecasing_lowers_only_common_first_words(fit, round_trip):
    pipeline = fit(said("Now the otter sees Quill."), case="truecase")
    (graph,) = said("The otter dives. Quill waits.")
    assert pipeline.apply(graph).text == ("the otter dives . Quill waits .",)
    assert round_trip(pipeline, graph) == graph.text[0]


@pytest.mark.parametrize("joint", [False, True])
def test_subwords_are_subword_nmts_and_names_stay_copyable(fit, joint):
    train = said(*["Der Otter schwimmt unter Wasser ."] * 5, nodes=("underwater",))
    pipeline = fit(train, bpe_merges=12, bpe_joint=joint)
    (graph,) = said("Wasserott schwimmt weiter", nodes=("Wasserott", "underwater"))
    prepared = pipeline.apply(graph)
    library = BPE(io.StringIO("\n".join(["#version: 0.2", *pipeline.to_json()[-1]["merges"]])))
    assert prepared.text == (library.segment(graph.text[0]),)
    name = library.segment("Wasserott").split()
    assert list(prepared.nodes) == name + (library.segment("underwater").split() if joint else ["underwater"])
    assert {(i, "next-piece", i + 1) for i in range(len(name) - 1)} <= set(prepared.edges)


def test_an_unfinished_word_loses_its_mark(fit):
    (graph,) = said("a b")
    pipeline = fit([graph], bpe_merges=5)
    assert pipeline.restore(["ot@@", "ter", "sw@@"], graph, pipeline.apply(graph)) == "otter sw"
