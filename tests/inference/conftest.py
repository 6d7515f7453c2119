import pytest

from fairseq_graph import load_model, read_graphs
from fairseq_graph.inference.folder import export


@pytest.fixture(scope="session")
def exported(toy_checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "model"
    export(toy_checkpoint, folder)
    return folder


@pytest.fixture(scope="session")
def model(exported):
    return load_model(exported, device="cpu")


@pytest.fixture(scope="session")
def graphs(toy_corpus):
    return list(read_graphs(toy_corpus / "test.amr", "penman"))
