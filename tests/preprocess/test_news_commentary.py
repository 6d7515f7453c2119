import sys

import pytest

from fairseq_graph.formats import read_graphs, read_lines
from tests.preprocess import miniatures
from tests.preprocess.miniatures import pack, sgml, write


def trees_and_targets(folder, split, language="de"):
    trees = read_graphs(folder / f"{split}.en", "conllu")
    return list(zip(trees, read_lines(folder / f"{split}.{language}"), strict=True))


@pytest.fixture
def arguments(tmp_path):
    return ["news_commentary", tmp_path / "data", tmp_path / "out", "--language", "de"]


@pytest.mark.parametrize(("language", "packed"), [("de", []), ("cs", ["training-parallel-nc-v11", "test"])])
def test_raw_text_stays_aligned_and_only_training_pairs_are_dropped(
    script, spacy_model, tmp_path, caplog, language, packed
):
    expected = miniatures.wmt16(tmp_path / "data", language)
    for name in packed:
        pack(tmp_path / "data" / name)
    script("news_commentary", tmp_path / "data", tmp_path / "out", "--language", language, "--spacy-model", spacy_model)
    for split, pairs in expected.items():
        written = trees_and_targets(tmp_path / "out", split, language)
        assert [(tree.text[0], target) for tree, target in written] == pairs
        for tree, _ in written:
            assert "".join(tree.nodes) == tree.text[0].replace(" ", "")
            assert len(tree.edges) == len(tree.nodes) - 1
    assert "kept 26 of 30 pairs; dropped 3 with a blank side and 1 with over 50 tokens on a side" in caplog.text
    assert "valid: pair 2 has a blank side" in caplog.text


@pytest.mark.parametrize("layout", [miniatures.bastings_trees, miniatures.cai_lam_trees])
def test_published_trees_go_before_raw_text_and_need_no_spacy(script, arguments, tmp_path, monkeypatch, layout):
    monkeypatch.setitem(sys.modules, "spacy", None)
    miniatures.wmt16(tmp_path / "data", "de")
    for language in ("de", "cs"):
        layout(tmp_path / "data", language)
    script(*arguments)
    for split, records in miniatures.parsed_records("de").items():
        written = trees_and_targets(tmp_path / "out", split)
        assert [(" ".join(tree.nodes), target.replace("@@ ", "")) for tree, target in written] == [
            r[2:] for r in records
        ]
        assert {tree.edges for tree, _ in written} == {((1, "nsubj", 0), (1, "tmod", 2), (1, "punct", 3))}


def test_the_real_validation_trees_come_out_as_the_deptree_reader_reads_them(script, arguments, corpora, tmp_path):
    real = corpora / "newstest2015-trees/en-de.deptree"
    miniatures.cai_lam_trees(tmp_path / "data", "de")
    (tmp_path / "data/de/dev.txt").write_bytes(real.read_bytes())
    script(*arguments)
    written = [
        (tree.nodes, tree.edges, target.split()) for tree, target in trees_and_targets(tmp_path / "out", "valid")
    ]
    assert written == [(tree.nodes, tree.edges, tree.text[0].split()) for tree in read_graphs(real, "deptree")]


def test_a_users_own_split_files_pass_unchanged(script, arguments, tmp_path):
    tree = "1\tRow\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
    files = {
        f"{split}.{side}": text
        for split in ("train", "valid", "test")
        for side, text in (("en", tree), ("de", f"{split}\n"))
    }
    for name, text in files.items():
        write(tmp_path / "data" / name, text)
    script(*arguments)
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == files


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("training-parallel-nc-v11/news-commentary-v11.de-en.de", "Eins.\n", "the numbers of lines differ: 30 in"),
        ("dev/newstest2015-ende-ref.de.sgm", sgml(["Eins."]), "has segment 2 of document 'harbour.1' where"),
        ("dev/newstest2015-ende-ref.de.sgm", sgml(["a", "b"]).replace("harbour", "x"), "segment 1 of document 'x.1'"),
        ("dev/newstest2015-ende-ref.de.sgm", sgml(["a", "b"]).replace("a</seg>", "a"), "a <seg> is not closed"),
        ("copy/newstest2015-ende-ref.de.sgm", sgml(["a", "b"]), "differ; give a folder that holds one of them"),
        ("test/newstest2016-ende-ref.de.sgm", None, "lacks these files of WMT16's text: newstest2016-ende-ref.de.sgm"),
    ],
)
def test_misaligned_or_missing_text_is_refused(refusal, arguments, tmp_path, name, content, cause):
    miniatures.wmt16(tmp_path / "data", "de")
    path = write(tmp_path / "data" / name, content or "")
    if content is None:
        path.unlink()
    assert cause in refusal(*arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a ROOT\n2 0\nx\nt\n", "line 2: 2 labels, 2 heads and 1 words"),
        ("ROOT\n0\nx\nt\n\na ROOT\n3 0\nx y\nt\n", "line 7: the head '3' is not a number from 0 to 2"),
        ("ROOT\n0\nx\n", "line 1: the last record has 3 of its 4 lines"),
        ("\n", "has no usable sentences"),
    ],
)
def test_faulty_trees_are_refused_with_their_line(refusal, arguments, tmp_path, content, cause):
    miniatures.cai_lam_trees(tmp_path / "data", "de")
    path = write(tmp_path / "data/de/test.txt", content)
    message = refusal(*arguments)
    assert message.startswith(str(path)) and cause in message
