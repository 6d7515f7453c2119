import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import commands

# Tests run side by side, and tiny models gain nothing from threads.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of public corpora, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FAIRSEQ_GRAPH_CORPORA", default))
    if not folder.is_dir():
        pytest.skip("the public corpora are absent; set FAIRSEQ_GRAPH_CORPORA to their folder")
    return folder


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    """A folder with train.amr, valid.amr and test.amr from the demo's grammar."""
    from fairseq_graph.cli.demo_corpus import write_corpus

    folder = tmp_path_factory.mktemp("toy-corpus")
    write_corpus(folder, train=600, valid=11, test=21)
    return folder


@pytest.fixture(scope="session")
def toy_data(toy_corpus, tmp_path_factory):
    """The toy corpus, binarized."""
    folder = tmp_path_factory.mktemp("toy-data") / "bin"
    commands.preprocess(folder, "-s", "amr", *commands.splits(toy_corpus))
    return folder


@pytest.fixture(scope="session")
def toy_checkpoint(toy_data, tmp_path_factory):
    """A tiny Graph Transformer that has learnt the toy corpus."""
    folder = tmp_path_factory.mktemp("toy-model")
    schedule = "--lr-scheduler polynomial_decay --warmup-updates 30 --total-num-update 450 --max-update 450"
    commands.train(toy_data, folder, *schedule.split(), "--disable-validation")
    return folder / "checkpoint_last.pt"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
