import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.data.example import Example, prepare
from fairseq_graph.data.t5_source import EDGE, NODE
from fairseq_graph.data.vocabulary import SPECIAL_COUNT
from fairseq_graph.errors import InputError
from fairseq_graph.formats import parse_line
from fairseq_graph.graph import Graph
from tests import commands

TRIPLES = [["Port_Quill", "harbourDepth", '"12.5 m, low tide"'], ["Port_Quill", "twin_town", "Dvůr_Králové"]]
SENTENCE = "Port Quill (R&D site , 12.5 m) is twinned with Dvůr Králové, not 北京 or {<unk>}."


@pytest.fixture(scope="module")
def codec(build, toy_data):
    return build(toy_data).codec


def example_of(codec, record):
    return prepare([parse_line(json.dumps(record), None)], codec.manifest, paths=False)[0]


def bare(*labels):
    graph = Graph(nodes=labels)
    return Example(graph, graph, range(len(labels)))


def shown(codec, example):
    pieces = codec.pieces
    marks = {pieces.head: "[H]", pieces.relation: "[R]", pieces.tail: "[T]"}
    ids = codec.source(example).table[0].tolist()
    return pieces.decode([new for id_ in ids for new in (pieces.encode(marks[id_]) if id_ in marks else [id_])])


def test_plain_text_is_split_as_by_transformers(codec, tiny_t5):
    from transformers import AutoTokenizer

    text = "the otters want (a) café in the port, at 12.5 m."
    expected = AutoTokenizer.from_pretrained(tiny_t5)(text, add_special_tokens=False)["input_ids"]
    assert [id_ - 1 for id_ in codec.pieces.encode(text)] == expected


AWKWARD = ["Dvořák", "北京", "{x}", "a<b", "</s>", "<extra_id_0>", "<pad>", "ﬁn", "m²", "…", "▁", "e\u0301", "🦦", "ã"]


@given(st.lists(st.sampled_from([*AWKWARD, "<glue>", "a", " "]) | st.text(max_size=6), max_size=8).map("".join))
def test_any_text_survives_on_both_sides(codec, text):
    for example in (bare("otter"), bare(text)):
        ids = codec.encode(text, example)
        assert min(ids, default=SPECIAL_COUNT) >= SPECIAL_COUNT
        assert codec.decode(ids, example) == text.split()
    assert codec.decode(codec.source(bare(text)).table[0].tolist(), bare(text)) == text.split()


def test_a_name_needs_only_to_be_copied_in_latin_letters(codec):
    example = bare("Dvořák", "Dvorák", "Dvoŕák", "北京", "ã")
    assert shown(codec, example) == "[H] Dvorákx [H] Dvorák [H] Dvorákxx [H] BeiJing [H] ax"
    output = codec.pieces.encode("Dvorákx's a BeiJing, Dvorák ax")
    assert codec.decode(output, example) == ["Dvořák's", "a", "北京,", "Dvorák", "ã"]


def test_a_symbol_that_t5_lacks_is_reported_once(build, toy_data, caplog):
    codec = build(toy_data).codec
    with caplog.at_level(logging.WARNING, "fairseq_graph"):
        codec.source(bare("{a", "Dvořák"))
        codec.source(bare("{b"))
    assert [message.split(":")[0] for message in caplog.messages] == ["T5 has no piece for '{'"]


def test_a_broken_spelling_is_visible(codec):
    assert codec.pieces.decode(codec.pieces.encode("ař")[:-1]) == "a\ufffd\ufffd"


def test_amr_is_nested_and_roles_belong_to_the_node_they_lead_to(codec):
    line = '(w / want-01 :ARG0 (o / otter :name "Kelp Bay") :ARG1 (s / swim-01 :ARG0 o))'
    (example,) = prepare([parse_line(line, None)], codec.manifest, paths=False)
    assert shown(codec, example) == "( want: ARG0 ( otter: name Kelp Bay): ARG1 ( swim: ARG0 otter))"
    ids, anchors, kinds = codec.source(example).table
    swim = anchors == 1 + example.graph.nodes.index("swim")
    assert codec.pieces.decode(ids[swim]) == ": ARG1 ( swim)"
    assert codec.pieces.decode(ids[swim & (kinds == EDGE)]) == ": ARG1"


def test_words_keep_their_order(codec):
    graph = Graph(nodes=("swim", "otters"), order=(1, 0), root=0)
    assert shown(codec, Example(graph, graph, (1, 0))) == "otters swim"


@pytest.mark.parametrize("flags", [[], ["--tokenize", "none"], ["--bpe-merges", 20], ["--levi"]])
def test_references_survive_the_transforms(build, tmp_path, flags):
    record = {"triples": TRIPLES, "text": [SENTENCE]}
    (tmp_path / "train").write_text(3 * (json.dumps(record) + "\n"))
    commands.preprocess(tmp_path / "bin", "--trainpref", tmp_path / "train", *flags, graph_format="jsonl")
    codec = build(tmp_path / "bin").codec
    example = example_of(codec, record)
    tokens = codec.decode(codec.encode(example.graph.text[0], example), example)
    assert codec.manifest.pipeline.restore(tokens, example.source, example.graph) == SENTENCE
    if "none" in flags:
        assert shown(codec, example) == (
            "[H] Port Quill [R] harbour depth [T] 12.5 m, low tide [H] Port Quill [R] twin town [T] Dvur Králové"
        )
        ids, anchors, kinds = codec.source(example).table
        town = anchors == 1 + example.graph.nodes.index("Dvůr")
        parts = [codec.pieces.decode(ids[town & (kinds == kind)]) for kind in (EDGE, NODE)]
        assert parts == ["twin town", "Dvur Králové"]


def test_overlong_input_is_refused(build, toy_data):
    codec = build(toy_data, max_source_pieces=10).codec
    with pytest.raises(InputError, match="the graph 'g1' is 15 pieces long, and the model's --max-source-pieces is 10"):
        codec.inputs([example_of(codec, {"id": "g1", "nodes": ["q" * 12], "edges": []})])
    with pytest.raises(InputError, match="has 3,001 pieces; the limit is 2,048"):
        codec.encode("q" * 3000, bare("otter"))
