"""Data, checkpoints and exported models of every released format version still open, and mean the same."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from fairseq_graph import load_model, read_graphs
from fairseq_graph.data.example import prepare
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.store import Store
from fairseq_graph.inference.folder import export
from tests import commands
from tests.fixtures.make import MODELS, observe

VERSIONS = sorted((Path(__file__).parent / "fixtures").glob("v*"))
EXPECTED = {version: json.loads((version / "expected.json").read_text()) for version in VERSIONS}
every_version = pytest.mark.parametrize("version", VERSIONS, ids=lambda version: version.name)


def check(model_folder, version, arch):
    expected = EXPECTED[version][arch]
    graphs = list(read_graphs(version / expected["file"], expected["graph_format"]))
    assert observe(load_model(model_folder, device="cpu"), graphs) == pytest.approx(expected["numbers"], abs=1e-3)


def test_there_is_a_sample_of_the_first_version():
    assert VERSIONS[0].name == "v1"


@every_version
def test_an_exported_model(version):
    check(version / "exported", version, "graph_transformer_tiny")


@pytest.mark.parametrize(
    ("version", "arch"), [pytest.param(v, arch, id=f"{v.name}-{arch}") for v in VERSIONS for arch in EXPECTED[v]]
)
def test_a_checkpoint(version, arch, tmp_path):
    export(version / f"{arch}.pt", tmp_path / "model", data=version / EXPECTED[version][arch]["data"])
    check(tmp_path / "model", version, arch)


@every_version
def test_a_store_holds_what_its_graphs_give_today(version):
    manifest = Manifest.load(version / "amr")
    store = Store(version / "amr" / "train.graphs", manifest.fingerprint)
    fresh = prepare(list(read_graphs(version / "train.amr", "penman")), manifest, paths=True)
    for old, new in zip(store, fresh, strict=True):
        assert (old.source, old.graph, old.positions) == (new.source, new.graph, list(new.positions))
        np.testing.assert_equal(old.paths, new.paths)


@every_version
def test_training_resumes(version, tmp_path):
    shutil.copy(version / "graph_transformer_tiny.pt", tmp_path / "checkpoint_last.pt")
    flags = [*MODELS["graph_transformer_tiny"][1].split(), "--batch-size", 4, "--max-update", 4, "--disable-validation"]
    assert commands.train(version / "amr", tmp_path, *flags).logged("train_num_updates") == [4]
