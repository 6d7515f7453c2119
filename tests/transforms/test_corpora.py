from itertools import islice

import pytest

from benchmarks.anonymisation_ceiling import measure
from fairseq_graph.formats import read_graphs


@pytest.mark.parametrize(
    "files", ["little-prince/*.amr", "qald9-amr/*.amr", "bio-amr/valid.amr", "bio-amr/*-aligned.amr"]
)
def test_the_anonymisation_ceiling(corpora, files):
    result = measure([graph for path in sorted(corpora.glob(files)) for graph in read_graphs(path, "penman")])
    assert result["BLEU"] >= 95
    assert result["% of names replaced"] >= 90


@pytest.mark.parametrize(
    "path, graph_format, moses, presplit",
    [
        ("little-prince/valid.amr", "penman", None, False),
        ("qald9-amr/train.amr", "penman", "en", False),
        ("newstest2015-trees/en-de.deptree", "deptree", None, True),
        ("webnlg-2017/dev", "webnlg", "en", False),
    ],
)
def test_the_defaults_suit_each_corpus(corpora, fit, round_trip, path, graph_format, moses, presplit):
    graphs = list(islice(read_graphs(corpora / path, graph_format), 300))
    pipeline = fit(graphs, graph_format=graph_format)
    assert {"name": "tokenize", "moses": moses, "presplit": presplit} in pipeline.to_json()
    for graph in graphs:
        assert round_trip(pipeline, graph).split() == pipeline.reference(graph.text[0]).split()
