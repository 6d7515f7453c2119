"""What the stock flags mean for graphs, and what a run may do to an existing folder. All in this process."""

import json
import shutil
from pathlib import Path

import pytest
from fairseq import options

from fairseq_graph import UserError
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.store import Store
from fairseq_graph.tasks.preprocess import dispatch
from tests.models import build


def write(name, *records):
    lines = (json.dumps({"triples": triples, "text": text}) + "\n" for triples, text in records)
    Path(name).write_text("".join(lines))


def preprocess(flags, fixed="--task graph2seq --graph-format jsonl --destdir bin"):
    dispatch(options.get_preprocessing_parser().parse_args(f"{fixed} {flags}".split()), pytest.fail)


def symbols(folder, name):
    return Manifest.load(Path(folder)).vocabularies[name].symbols[4:]


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("old", ([["Wren", "type", "ferry"]], "a boat"))
    write("new", ([["Quill", "depth", "12"]], "ü boat"))


def test_a_target_dictionary_alone_leaves_the_source_side_to_be_counted():
    preprocess("--trainpref old")
    preprocess("--trainpref new --tgtdict bin/dict.text.txt --destdir target")
    assert (symbols("target", "edges"), symbols("target", "text")) == (["depth"], ["a", "boat"])
    preprocess("--trainpref new --srcdict bin/dict.nodes.txt --destdir source")
    assert symbols("source", "edges") == ["type"] and "ü" in symbols("source", "characters")
    preprocess("--trainpref new --srcdict bin/dict.nodes.txt --tgtdict bin/dict.text.txt --destdir both")
    assert Manifest.load(Path("both")).fingerprint == Manifest.load(Path("bin")).fingerprint


def test_a_stock_dictionary_brings_nothing_from_the_folder_that_it_lies_in():
    preprocess("--trainpref old --levi --destdir .")
    Path("stock.txt").write_text("<unk> 1 #fairseq:overwrite\nQuill 3\nmadeupword0000 0\n")
    preprocess("--trainpref new --srcdict stock.txt")
    assert symbols("bin", "edges") == ["depth"] and "Quill" in symbols("bin", "nodes")
    for wrong in ("stock.txt", "dict.text.txt"):
        with pytest.raises(UserError, match="must name the node dictionary"):
            preprocess(f"--testpref new --srcdict {wrong}")
    Path("stock.txt").write_text("boat 0\n")
    with pytest.raises(UserError, match="no word with a count above 0"):
        preprocess("--trainpref new --tgtdict stock.txt")


@pytest.mark.parametrize("name", ["train.graphs", "manifest.json"])
def test_the_users_own_files_are_never_replaced(name):
    shutil.copy("old", name)
    with pytest.raises(UserError, match=f"{name} is not from fairseq-preprocess"):
        preprocess(f"--trainpref {name} --destdir .")
    assert Path(name).read_bytes() == Path("old").read_bytes()


def test_a_damaged_folder_can_be_written_again_and_stale_splits_are_named(caplog):
    preprocess("--trainpref old --validpref old")
    for name in ("manifest.json", "train.graphs"):
        Path("bin", name).write_bytes(Path("bin", name).read_bytes()[:5])
    preprocess("--trainpref old")
    assert "earlier run" not in caplog.text
    preprocess("--trainpref old --levi")
    assert "left from an earlier run: bin/valid.graphs" in caplog.text


def test_only_test_graphs_may_lack_their_target_file(caplog):
    Path("old.de").write_text("ein Boot\n")
    preprocess("--trainpref old --testpref new -t de")
    assert "new.de does not exist" in caplog.text
    assert Store(Path("bin/test.graphs"), Manifest.load(Path("bin")).fingerprint)[0].source.text == ()
    with pytest.raises(UserError, match="--validpref: new.de does not exist"):
        preprocess("--trainpref old --validpref new -t de")


def test_graph_flags_are_not_ignored_for_plain_text():
    with pytest.raises(UserError, match="need --task graph2seq"):
        preprocess("--trainpref old --bpe-merges 10", fixed="")


def test_validation_combines_splits_and_leaves_out_skipped_records():
    write("mixed", ([], "lost"), ([["a", "r", "b"]], "kept"))
    write("bare", ([["a", "r", "b"]], []))
    preprocess("--trainpref old --validpref mixed,new --testpref bare --skip-invalid")
    task, _ = build("bin")

    def targets(split, **purpose):
        task.load_dataset(split, **purpose)
        dataset = task.dataset(split)
        assert dataset.collater([dataset[index] for index in dataset.ordered_indices()])["nsentences"] == len(dataset)
        return [dataset[index].target for index in range(len(dataset))]

    assert targets("valid", epoch=1) == ["kept"]
    assert targets("valid", epoch=1, combine=True) == ["kept", "ü boat"]
    assert targets("valid", task_cfg=task.cfg) == [None, "kept"]
    with pytest.raises(UserError, match="only be used to generate"):
        targets("test", epoch=1, task_cfg=task.cfg)
