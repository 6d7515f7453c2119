import pytest
import torch

from tests import commands
from tests.roles import running
from tests.roles.corpus import WORDS, corpus


@pytest.fixture(scope="session")
def role_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("role-files")
    for name, count, seed in (("train", 160, 1), ("valid", 23, 2), ("test", 12, 3)):
        (folder / name).write_text(corpus(count, seed))
    return folder


@pytest.fixture(scope="session")
def role_data(role_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("role-data") / "bin"
    running.preprocess(folder, *commands.splits(role_files))
    return folder


@pytest.fixture(scope="session")
def labeller(role_data, tmp_path_factory):
    """An exported GCN labeller that has learnt the grammar."""
    from fairseq_graph.inference.folder import export

    folder = tmp_path_factory.mktemp("labeller")
    flags = [*running.FLAGS, *running.BY_F1, "--max-epoch", 5, "--validate-interval", 5, "--save-interval", 5]
    commands.train(role_data, folder, *flags, arch="srl_birnn_gcn_tiny")
    export(folder / "checkpoint_best.pt", folder / "model")
    return folder / "model"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a random BERT with three layers and 16 positions."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("tiny-bert")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, "##s", "[", "]", "sep"]
    transformers.BertTokenizer(vocab={piece: id_ for id_, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 36}
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=16, initializer_range=0.3, **sizes)
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRSEQ_GRAPH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
