"""fairseq-preprocess, through the real command."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fairseq_graph import InputError
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.store import Store
from tests.commands import PLUGIN, Running, plugin, preprocess, run, splits

INPUTS = Path(__file__).parents[1] / "formats" / "inputs"
TREE = "1\t{}\t_\t_\t_\t_\t0\troot\t_\t_\n\n"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def stored(folder, split):
    return list(Store(folder / f"{split}.graphs", Manifest.load(folder).fingerprint))


def test_workers_write_the_same_bytes(toy_corpus, toy_data, tmp_path):
    preprocess(tmp_path / "bin", "-s", "amr", *splits(toy_corpus), "--workers", 2)
    assert contents(tmp_path / "bin") == contents(toy_data)
    assert {"manifest.json", "dict.amr.txt", "dict.text.txt", "train.graphs"} <= set(contents(toy_data))
    assert os.listdir(tmp_path) == ["bin"]


def test_plain_text_is_still_binarized_by_fairseq(tmp_path):
    for language in ("en", "de"):
        (tmp_path / f"train.{language}").write_text("a b\nb c\n")
    run("fairseq-preprocess", "--user-dir", PLUGIN, "-s", "en", "-t", "de", "--trainpref", "train", cwd=tmp_path)
    assert (tmp_path / "data-bin" / "train.en-de.de.bin").stat().st_size > 0


def test_the_command_works_as_a_module_too(toy_corpus, tmp_path):
    arguments = [*plugin(), "--graph-format", "penman", "--trainpref", toy_corpus / "test.amr", "--dict-only"]
    subprocess.run([sys.executable, "-m", "fairseq_cli.preprocess", *arguments], cwd=tmp_path, check=True)
    written = set(contents(tmp_path / "data-bin"))
    assert "dict.nodes.txt" in written and "train.graphs" not in written


@pytest.mark.parametrize("workers", [1, 2])
def test_a_malformed_graph_names_its_place_and_changes_nothing(toy_data, toy_corpus, tmp_path, workers):
    shutil.copytree(toy_data, tmp_path / "bin")
    bad = INPUTS / "penman" / "bad_duplicate_variable.amr"
    for folder in ("bin", "new/bin"):
        arguments = ["--trainpref", toy_corpus / "test.amr", "--testpref", bad, "--workers", workers]
        assert "bad_duplicate_variable.amr, line 5" in preprocess(tmp_path / folder, *arguments, check=False).error()
    assert contents(tmp_path / "bin") == contents(toy_data)
    assert os.listdir(tmp_path) == ["bin"]


def test_a_killed_run_leaves_the_folder_whole(toy_data, toy_corpus, tmp_path):
    shutil.copytree(toy_data, tmp_path / "bin")
    os.mkfifo(tmp_path / "endless")
    arguments = ["--graph-format", "penman", "--trainpref", toy_corpus / "test.amr", "--testpref", tmp_path / "endless"]
    running = Running("fairseq-preprocess", *plugin(), *arguments, "--destdir", tmp_path / "bin")
    while running.process.is_alive() and not list(tmp_path.glob(".bin.partial-*/*/test.parsed")):
        time.sleep(0.05)
    assert running.wait(check=False, timeout=0).status < 0
    assert contents(tmp_path / "bin") == contents(toy_data)


def test_sources_and_targets_of_different_lengths_give_both_counts(tmp_path):
    arguments = ["-s", "conllu", "-t", "tgt", "--trainpref", INPUTS / "conllu" / "bad_parallel", "--skip-invalid"]
    message = preprocess(tmp_path / "bin", *arguments, graph_format="conllu", check=False).error()
    assert "2 here, 1 in" in message and "bad_parallel.tgt" in message


def test_skipping_keeps_sources_and_targets_aligned(tmp_path):
    (tmp_path / "a.en").write_text(TREE.format("one") + "1\tbroken\n\n" + TREE.format("three") + TREE.format("four"))
    (tmp_path / "a.de").write_bytes("\ufeffeins\r\nzwei\r\n\r\nvier\r\n\r\n".encode())
    arguments = ["-s", "en", "-t", "de", "--trainpref", tmp_path / "a", "--testpref", tmp_path / "a", "--skip-invalid"]
    result = preprocess(tmp_path / "bin", *arguments, graph_format="conllu")
    log = result.stdout + result.stderr
    assert "a.en, line 3" in log and "a.de, line 3: the target is empty" in log
    assert [(e.source.text, e.skipped) for e in stored(tmp_path / "bin", "train")] == [
        (("eins",), False),
        (("zwei",), True),
        ((), True),
        (("vier",), False),
    ]
    assert [e.skipped for e in stored(tmp_path / "bin", "test")] == [False, True, False, False]


def test_training_names_the_graph_that_lacks_a_sentence(tmp_path):
    message = preprocess(tmp_path / "bin", "--trainpref", INPUTS / "penman" / "no_sentence.amr", check=False).error()
    assert "no_sentence.amr, line 1" in message and "'bare.1' has no sentence" in message


def test_a_dictionary_brings_its_transforms_and_the_other_dictionaries(toy_corpus, tmp_path):
    preprocess(tmp_path / "bin", "--trainpref", toy_corpus / "valid.amr", "--case", "lower", "--bpe-merges", 20)
    reuse = ["--srcdict", tmp_path / "bin" / "dict.nodes.txt", "--testpref"]
    preprocess(tmp_path / "more", *reuse, f"{toy_corpus / 'test.amr'},{toy_corpus / 'valid.amr'}")
    assert Manifest.load(tmp_path / "more").fingerprint == Manifest.load(tmp_path / "bin").fingerprint
    assert (tmp_path / "more" / "test1.graphs").read_bytes() == (tmp_path / "bin" / "train.graphs").read_bytes()
    refused = preprocess(tmp_path / "more", *reuse, toy_corpus / "test.amr", "--levi", check=False)
    assert "the transforms come from" in refused.error()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--joined-dictionary"], "--joined-dictionary cannot be used"),
        (["--task", "translation"], "--graph-format needs --task graph2seq"),
        (["--validpref", "absent"], "--validpref: absent does not exist"),
    ],
)
def test_a_wrong_flag_is_named(toy_corpus, tmp_path, arguments, message):
    result = preprocess(tmp_path / "bin", "--trainpref", toy_corpus / "test.amr", *arguments, check=False)
    assert message in result.error()


def test_a_changed_dictionary_is_reported_but_windows_line_ends_are_not(toy_data, tmp_path):
    shutil.copytree(toy_data, tmp_path / "bin")
    path = tmp_path / "bin" / "dict.amr.txt"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert Manifest.load(tmp_path / "bin").fingerprint == json.loads(contents(toy_data)["manifest.json"])["fingerprint"]
    path.write_bytes(b"otter 1\n")
    with pytest.raises(InputError, match="dict.amr.txt: the dictionary does not match"):
        Manifest.load(tmp_path / "bin")
