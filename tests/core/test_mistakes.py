"""Mistakes that the stock commands alone would answer with a traceback."""

import os
import shutil
import time
from pathlib import Path

import pytest

from tests.commands import PLUGIN, Running, generate, plugin, run, train


@pytest.fixture(scope="module")
def trained(toy_data, tmp_path_factory):
    """One update, in a folder with an awkward name that holds a second validation split and a corpus file."""
    data = shutil.copytree(toy_data, tmp_path_factory.mktemp("mistakes") / "it's 12:30")
    shutil.copy(data / "valid.graphs", data / "valid1.graphs")
    (data / "valid2.amr").touch()
    checkpoints = data.parent / "checkpoints"
    train(data, checkpoints, "--max-update", 1, "--valid-subset", "valid,valid1")
    return data, checkpoints / "checkpoint_last.pt"


def test_a_truncated_checkpoint_is_named(trained, tmp_path):
    data, checkpoint = trained
    (tmp_path / "cut.pt").write_bytes(checkpoint.read_bytes()[:50_000])
    assert "cut.pt is truncated" in generate(data, tmp_path / "cut.pt", check=False).error()


def test_interactive_input_that_is_not_utf8_names_its_line(trained, tmp_path):
    content = "(a / otter)\n# caf\xe9\n".encode("latin-1")
    (tmp_path / "new").write_bytes(content)
    for arguments in ([], ["--input", tmp_path / "new"]):
        result = generate(*trained, *arguments, command="fairseq-interactive", stdin=content, check=False)
        assert "line 2: byte 0xe9 is not UTF-8" in result.error()


def test_a_forgotten_flag_is_named(trained):
    data, checkpoint = trained
    result = run("fairseq-generate", data.parent, "--user-dir", PLUGIN, "--path", checkpoint, check=False)
    assert "add --task graph2seq" in result.error()
    assert "--arch is required" in run("fairseq-train", data, *plugin(), check=False).error()


def test_help_lists_the_flags_of_the_model_and_the_task():
    shown = run("fairseq-train", *plugin(), "--arch", "graph_transformer", "--help").stdout
    assert "--relation-dim" in shown and "--eval-bleu-lowercase" in shown


@pytest.mark.skipif(not Path(f"/proc/self/task/{os.getpid()}/children").exists(), reason="needs Linux's /proc")
def test_workers_end_with_a_killed_run(toy_corpus, tmp_path):
    os.mkfifo(tmp_path / "endless")
    arguments = ["--graph-format", "penman", "--trainpref", "endless", "--workers", 2]
    running = Running("fairseq-preprocess", *plugin(), *arguments, cwd=tmp_path)
    pid, workers = running.process.pid, []
    with (tmp_path / "endless").open("wb", buffering=0) as pipe:
        pipe.write((toy_corpus / "train.amr").read_bytes())
        while len(workers) < 2:
            time.sleep(0.05)
            workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        running.wait(check=False, timeout=0)

    def is_running(worker):
        try:
            return "zombie" not in Path(f"/proc/{worker}/status").read_text()
        except OSError:
            return False

    for _ in range(600):
        if not (left := list(filter(is_running, workers))):
            break
        time.sleep(0.05)
    for worker in left:
        os.kill(int(worker), 9)
    assert not left
