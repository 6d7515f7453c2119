import argparse
import json
import pickle
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_graph.errors import UserError
from fairseq_graph.graph.value import Edge, Graph
from fairseq_graph.transforms import Pipeline, TransformOptions, add_transform_arguments

AWKWARD = [
    "@@",
    "@",
    "<unk>",
    "</s>",
    "<PAD>",
    "<glue>",
    "<name_1>",
    "<as_words>",
    "\\",
    "</w>",
    "&amp;",
    "@-@",
]
FRAGMENTS = [*AWKWARD, "Quill", "name", "ab", "12", "İ", "水", "DOTMULTI", "\x01", *"   \t\u00a0.,'\"()-_/„“"]
strings = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


@st.composite
def graphs(draw):
    nodes = tuple(draw(st.lists(strings.filter(bool), min_size=1, max_size=5)))
    index = st.integers(0, len(nodes) - 1)
    edges = st.lists(st.builds(Edge, index, st.sampled_from(["op1", "quant", "harbourDepth", "<s>"]), index))
    return Graph(
        nodes,
        tuple(draw(edges)[:6]),
        (draw(strings),),
        root=draw(st.none() | index),
        order=draw(st.none() | st.permutations(range(len(nodes))).map(tuple)),
        features={"id": tuple(map(str, range(len(nodes))))},
        edge_sets={"sem": tuple(draw(edges)[:3])},
    )


option_sets = st.fixed_dictionaries(
    {"tokenize": st.sampled_from(["moses", "none"]), "presplit": st.just("no")},
    optional={
        "bpe_merges": st.just(30),
        "split_labels": st.booleans(),
        "text_lang": st.sampled_from(["de", "fr"]),
    },
).flatmap(
    lambda base: st.sampled_from(
        [
            base,
            base | {"graph_format": "text"},
            base | {"graph_format": "penman"},
            base | {"levi": True, "bpe_merges": 30, "bpe_joint": True},
            *(base | {"control": name} for name in ("shuffled-edges", "linearized")),
        ]
    )
)


@settings(max_examples=200)
@given(graph=graphs(), options=option_sets)
def test_any_text_survives_and_never_becomes_a_fairseq_symbol(fit, round_trip, graph, options):
    pipeline = fit([graph, graph], **options)
    assert round_trip(pipeline, graph) == " ".join(graph.text[0].split())
    prepared = pipeline.apply(graph)
    assert prepared.text[0] == " ".join(prepared.text[0].split())
    assert not {"<unk>", "<s>", "</s>", "<pad>"} & {*prepared.nodes, *prepared.text[0].split()}


@settings(max_examples=100)
@given(graph=graphs(), options=option_sets, case=st.sampled_from(["keep", "lower", "truecase"]))
def test_the_result_is_a_sound_graph_that_ignores_the_references(fit, graph, options, case):
    pipeline = fit([graph, graph], case=case, **options)
    prepared = pipeline.apply(graph)
    count = len(prepared.nodes)
    assert pipeline.apply(replace(graph, text=())) == replace(prepared, text=())
    assert all(max(a, b) < count for a, _, b in prepared.edges + prepared.edge_sets["sem"])
    assert prepared.order is None or len(prepared.order) == count
    origins = prepared.node_map or range(count)
    assert prepared.features["id"] == tuple(str(old) if old >= 0 else "_" for old in origins)
    assert set(origins) - {-1} == set(range(len(graph.nodes)))
    if "control" not in options:
        assert tuple((origins[a], x, origins[b]) for a, x, b in prepared.edge_sets["sem"]) == graph.edge_sets["sem"]
        assert graph.root is None or origins[prepared.root] == graph.root
    for copy in (
        Pipeline.from_json(json.loads(json.dumps(pipeline.to_json()))),
        pickle.loads(pickle.dumps(pipeline)),
    ):
        assert copy.apply(graph) == prepared


@given(name=strings.filter(str.strip), before=strings, tokenize=st.sampled_from(["moses", "none"]))
def test_any_name_is_anonymised_and_comes_back(fit, round_trip, name, before, tokenize):
    edges = (Edge(0, "op1", 1),)
    graph = Graph(("name", name), edges, (f"{name} swims {before}",), root=0)
    pipeline = fit([graph], graph_format="penman", anonymize=True, tokenize=tokenize, presplit="no")
    assert pipeline.apply(graph).nodes == ("<name_1>",)
    assert pipeline.apply(graph).text[0].startswith("<name_1> ")
    assert round_trip(pipeline, graph).split() == graph.text[0].split()


def test_a_saved_pipeline_keeps_its_meaning():
    saved = """[
      {"name": "amr", "simplify": true},
      {"name": "tokenize", "moses": "en", "presplit": false},
      {"name": "anonymize", "moses": "en"},
      {"name": "levi"},
      {"name": "split_labels", "moses": "en", "constants_only": true},
      {"name": "case", "mode": "lower", "forms": ["I"], "common_words": [], "capitalize": true},
      {"name": "bpe", "merges": ["s e", "se e</w>"], "whole_labels": ["op1"], "link": true}]"""
    pipeline = Pipeline.from_json(json.loads(saved))
    graph = Graph(("see-01", "name", "Quill"), (Edge(0, "x", 1), Edge(1, "op1", 2)), ("So I see Quill.",), root=0)
    prepared = pipeline.apply(graph)
    assert prepared.nodes == ("see", "<name_1>", "x")
    assert prepared.text == ("s@@ o i see <name_1> .",)
    assert pipeline.restore(prepared.text[0].split(), graph, prepared) == "So I see Quill."
    assert pipeline.to_json() == json.loads(saved)


@pytest.mark.parametrize("entry", [{"name": "stemming"}, {"name": "levi", "depth": 2}, {"name": "bpe"}])
def test_an_unknown_transform_is_refused(entry):
    with pytest.raises(UserError, match=entry["name"]):
        Pipeline.from_json([entry])


@pytest.mark.parametrize("options, expected", [({}, 2000), ({"bpe_merges": 5}, 5000)])
def test_fitting_reads_no_more_than_it_needs(options, expected):
    read = []

    def corpus():
        for index in range(3000):
            read.append(index)
            yield Graph(("otter",), text=("An otter .",))

    Pipeline.fit(TransformOptions(**options), corpus)
    assert len(read) == expected


def parse(*flags):
    parser = argparse.ArgumentParser()
    add_transform_arguments(parser.add_argument_group("transforms"))
    parser.set_defaults(graph_format="penman", source_lang="amr", target_lang=None)
    return TransformOptions.from_args(parser.parse_args(flags))


def test_flags_reach_the_options():
    assert parse().is_default
    options = parse("--no-simplify-amr", "--no-split-labels", "--bpe-merges", "9", "--bpe-joint")
    assert not options.is_default
    assert options == replace(parse(), simplify_amr=False, split_labels=False, bpe_merges=9, bpe_joint=True)


@pytest.mark.parametrize("flags", ["--bpe-joint", "--bpe-merges -1", "--levi --control linearized"])
def test_senseless_flags_are_named(flags):
    with pytest.raises(UserError, match=flags.split()[0]):
        parse(*flags.split())
