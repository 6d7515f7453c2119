"""Vocabularies, the store, positions and batching."""

import pickle

import numpy as np
import pytest
from fairseq.data import Dictionary
from hypothesis import example, given
from hypothesis import strategies as st

from fairseq_graph import Edge, Graph, InputError, UserError
from fairseq_graph.data.counts import Counts, Cutoff
from fairseq_graph.data.dataset import GraphDataset, batch_by_cost
from fairseq_graph.data.example import placeholder, prepare
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.printing import PrintedBytes, PrintedWords
from fairseq_graph.data.store import Store, encode_record, write_store
from fairseq_graph.data.vocabulary import Vocabulary
from fairseq_graph.graph.positions import node_positions
from tests.models import build

LABELS = st.text(min_size=1, max_size=6).filter(str.strip)


@st.composite
def graphs(draw):
    nodes = draw(st.lists(LABELS, min_size=1, max_size=7))
    index = st.integers(0, len(nodes) - 1)
    edges = draw(st.lists(st.builds(Edge, index, st.sampled_from(["ARG0", "mod", "new"]), index), unique=True))
    return Graph(tuple(nodes), tuple(edges), tuple(draw(st.lists(LABELS, max_size=3))), id=draw(st.text(max_size=3)))


@pytest.fixture(scope="module")
def manifest(toy_data):
    return Manifest.load(toy_data)


@given(st.lists(st.text(min_size=1), unique=True))
@example(["<unk>", "</s>", "a b", " ", "\\u0020", "\\", "\ufeffa", "#fairseq:overwrite", "a\r\n", "\u2028"])
def test_any_symbol_survives_the_dictionary_file(tmp_path, symbols):
    path = tmp_path / "dict.txt"
    Vocabulary((symbol, 2) for symbol in symbols).write(path)
    assert Vocabulary.read(path).ids(symbols) == list(range(4, 4 + len(symbols)))
    assert len(Dictionary.load(str(path))) == 4 + len(symbols)


@given(st.text().filter(str.isprintable))
@example("a <unk>  </s> b@@ c")
def test_any_text_prints_as_itself(text):
    words = PrintedWords(Vocabulary([("a", 1)]))
    assert words.string(words.encode_line(text), escape_unk=True) == text
    assert len(words) == 5
    assert PrintedBytes().string(PrintedBytes().encode_line(text), "@@ ") == text


@given(st.lists(graphs(), min_size=1, max_size=4), st.booleans())
def test_examples_survive_the_store(tmp_path, manifest, sources, paths):
    examples = prepare([*sources, None], manifest, paths=paths)
    write_store(tmp_path / "a.graphs", map(encode_record, examples), fingerprint="f", paths=paths)
    store = Store(tmp_path / "a.graphs", "f")
    assert len(store) == len(examples)
    for index, written in enumerate(examples):
        read = store[index]
        assert (read.source, read.graph, read.skipped) == (written.source, written.graph, written.skipped)
        assert read.positions == list(written.positions)
        assert (read.paths is not None) == paths
        for name, table in (written.paths or {}).items():
            np.testing.assert_array_equal(read.paths[name], table)


def test_a_store_cut_anywhere_is_reported(toy_data, manifest, tmp_path):
    whole = (toy_data / "valid.graphs").read_bytes()
    for length in (0, 5, 8, 100, len(whole) // 2, len(whole) - 1):
        (tmp_path / "cut.graphs").write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut.graphs: the store is truncated"):
            Store(tmp_path / "cut.graphs", manifest.fingerprint)


def test_a_store_of_other_dictionaries_or_a_later_release_is_refused(toy_data, manifest, tmp_path):
    with pytest.raises(InputError, match="other dictionaries"):
        Store(toy_data / "valid.graphs", "another fingerprint")
    later = (toy_data / "valid.graphs").read_bytes().replace(b'{"version": 1', b'{"version": 9')
    (tmp_path / "later.graphs").write_bytes(later)
    with pytest.raises(UserError, match="format version 9"):
        Store(tmp_path / "later.graphs", manifest.fingerprint)


def test_pickling_a_store_leaves_its_records_on_disk(toy_data, manifest):
    store = Store(toy_data / "train.graphs", manifest.fingerprint)
    first = store[0]
    pickled = pickle.dumps(store)
    assert len(pickled) < store.path.stat().st_size / 10
    assert pickle.loads(pickled)[0].graph == first.graph


def test_training_takes_every_reference_and_generation_every_record(toy_data, manifest, tmp_path):
    sources = [Graph(("a",), text=("x", "x y z")), Graph(("b",), text=("x y",))]
    first, second = prepare(sources, manifest, paths=False)
    write_store(tmp_path / "a.graphs", map(encode_record, [first, placeholder(), second]), fingerprint="f", paths=False)
    task, _ = build(toy_data, attention_terms="a")
    training, other = (GraphDataset(Store(tmp_path / "a.graphs", "f"), task.codec, training=t) for t in (True, False))
    assert [training[index].target for index in range(len(training))] == ["x", "x y z", "x y"]
    assert training.costs.tolist() == [3, 5, 4]
    assert [other[index].target for index in range(len(other))] == ["x", None, "x y"]
    assert other.collater([]) == {}


@given(st.lists(st.integers(1, 300), min_size=1, max_size=40), st.integers(1, 200))
def test_batches_keep_every_example_within_the_bound(costs, bound):
    costs = np.array(costs)
    batches = batch_by_cost(np.argsort(costs), costs, bound, None)
    assert sorted(np.concatenate(batches)) == list(range(len(costs)))
    assert all(len(batch) == 1 or len(batch) * costs[batch].max() <= bound for batch in batches)


def test_the_output_vocabulary_counts_only_what_could_not_be_copied():
    counts = Counts()
    for _ in range(2):
        counts.add(Graph(("cat", "sit"), text=("the cat sits",)))
    counts.add(Graph(("feline",), text=("a cat",)))
    text = counts.vocabularies(Cutoff(), Cutoff(threshold=2))["text"]
    assert text.entries() == [("sits", 2), ("the", 2), ("cat", 0)]
    assert text.counted_size == 6
    assert len(counts.vocabularies(Cutoff(limit=5), Cutoff(limit=5))["text"]) == 5


def test_positions_are_word_indices_or_distances_from_the_root():
    edges = (Edge(0, "r", 1), Edge(2, "r", 1), Edge(4, "r", 3))
    assert node_positions(Graph(tuple("abcde"), edges, root=2)) == [2, 1, 0, 1, 0]
    assert node_positions(Graph(tuple("abcde"), edges)) == [0, 1, 2, 1, 0]
    assert node_positions(Graph(tuple("abcde"), edges, root=2, order=(0, 1, 2, 3, 4))) == (0, 1, 2, 3, 4)
