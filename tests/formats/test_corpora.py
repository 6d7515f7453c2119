import pytest

from fairseq_graph.formats import read_graphs, read_lines

# The sizes that the corpora's publishers give.
SIZES = [
    ("little-prince/train.amr", "penman", 1274),
    ("little-prince/valid.amr", "penman", 145),
    ("little-prince/test.amr", "penman", 143),
    ("qald9-amr/train.amr", "penman", 408),
    ("qald9-amr/test.amr", "penman", 150),
    ("newstest2015-trees/en-de.deptree", "deptree", 2169),
    ("multi30k/train.en", "conllu", 29000),
    ("multi30k/valid.en", "conllu", 1014),
    ("multi30k/test.en", "conllu", 1000),
    ("ud/en_pud-ud-test.conllu", "conllu", 1000),
    ("ud/de_pud-ud-test.conllu", "conllu", 1000),
    ("ud/en_ewt-ud-dev.conllu", "conllu", 2001),
    ("webnlg-2017/train", "webnlg", 6940),
    ("webnlg-2017/dev", "webnlg", 872),
    ("webnlg-2017/test", "webnlg", 1862),
    ("propositions/en_ewt-up-dev.conllu", "propositions", 2002),
    ("propositions/en_ewt-up-test.conllu", "propositions", 2077),
    ("propositions/de-up-dev.conllu", "propositions", 799),
]


@pytest.mark.parametrize("name, format, size", SIZES)
def test_read_whole(corpora, name, format, size):
    references = [bool(graph.text) for graph in read_graphs(corpora / name, format)]
    assert references == ["de-up" not in name] * size


def test_alignments_change_no_graph(corpora):
    def triples(graph):
        # The two releases order some roles differently.
        return sorted((graph.nodes[start], label, graph.nodes[end]) for start, label, end in graph.edges)

    plain, aligned = (
        [(graph.id, triples(graph)) for graph in read_graphs(corpora / "bio-amr" / name, "penman")]
        for name in ("valid.amr", "valid-aligned.amr")
    )
    assert len(plain) == 500
    assert plain == aligned


@pytest.mark.parametrize("language", ["de", "cs"])
def test_targets_stay_aligned(corpora, language):
    assert sum(1 for _ in read_lines(corpora / f"multi30k/train.{language}")) == 29000
