"""The models whose export is more than their weights: counters, pretrained parts and BPE codes."""

import json
import shutil
import string

import numpy as np
import pytest
import torch

from fairseq_graph import UserError, load_model, read_graphs
from fairseq_graph.inference.folder import export, load_exported
from tests import commands

SENTENCES = ["otters eat fish", "herons wait", "old otters swim daily"]
RECORDS = [
    {
        "nodes": words,
        "edges": [[0, "dep", index] for index in range(1, len(words))],
        "order": list(range(len(words))),
        "features": {"upos": ["X"] * len(words)},
        "text": [" ".join(reversed(words))],
    }
    for words in map(str.split, SENTENCES)
]
LINES = [json.dumps(record) + "\n" for record in RECORDS]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    for split in ("train", "valid", "test"):
        (folder / split).write_text("".join(LINES))
    commands.preprocess(folder / "bin", *commands.splits(folder), "--bpe-merges", 3, graph_format="jsonl")
    return folder / "bin"


def train_twice(data, folder, arch, *flags, **options):
    """Return the checkpoints of updates 1 and 2."""
    fixed = "--batch-size 1 --max-update 2 --save-interval-updates 1 --disable-validation"
    commands.train(data, folder, *fixed.split(), *flags, arch=arch, **options)
    return [folder / f"checkpoint_1_{update}.pt" for update in (1, 2)]


def names_no_path(folder, tmp_path_factory):
    return not any(bytes(tmp_path_factory.getbasetemp()) in file.read_bytes() for file in folder.rglob("*.*"))


def test_a_latent_graph_model_with_subwords_and_features(data, tmp_path):
    checkpoints = train_twice(data, tmp_path, "latent_graph_tiny", "--node-features", "upos")
    export(checkpoints[::-1], tmp_path / "mean")
    earlier, later = (torch.load(path)["model"]["encoder.body.heads.updates"] for path in checkpoints)
    assert load_exported(tmp_path / "mean")[1].encoder.body.heads.updates == later > earlier

    export(checkpoints[1], tmp_path / "model")
    featureless = json.dumps({"nodes": ["otters"], "edges": []}) + "\n"
    flags = ["--beam", 2, "--max-len-b", 25, "--inspect", "--skip-invalid", "--device", "cpu"]
    stdin = "".join([LINES[0], featureless, *LINES[1:]])
    result = commands.run("fairseq-graph", "generate", tmp_path / "model", *flags, stdin=stdin)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert records.pop(1)["skipped"] and "line 2 (record 2): the model reads the node feature" in result.stderr
    assert [record["text"] for record in records] == commands.generate(data, checkpoints[1]).lines("D")
    for record in records:
        heads = np.array(record["latent_graph"]["heads"])
        assert len(record["latent_graph"]["words"]) == len(heads) == record["nodes"]
        np.testing.assert_allclose(heads.sum(axis=1), 1, atol=1e-4)


def test_t5_with_lora_is_averaged_and_needs_no_pretrained_folder(data, tmp_path, tmp_path_factory):
    pytest.importorskip("peft")
    from tests.t5.tiny import save_tiny_t5

    t5 = save_tiny_t5(tmp_path / "t5")
    checkpoints = train_twice(data, tmp_path, "graph_t5", "--t5-model", t5, "--lora-rank", 2)
    shutil.rmtree(t5)
    export(checkpoints, tmp_path / "model")
    assert names_no_path(tmp_path / "model", tmp_path_factory)
    first, second = (torch.load(path)["model"] for path in checkpoints)
    for name, tensor in load_exported(tmp_path / "model")[1].state_dict().items():
        torch.testing.assert_close(tensor, ((first[name] + second[name]) / 2).to(tensor.dtype))
    model = load_model(tmp_path / "model", device="cpu")
    assert all(each.nodes.shape == (len(each.labels), 32) for each in model.embed(RECORDS))
    assert all(score < 0 for score in model.score(RECORDS, SENTENCES))


def test_a_frozen_bert_travels_with_the_model(data, tmp_path, tmp_path_factory, monkeypatch):
    transformers = pytest.importorskip("transformers")
    monkeypatch.setenv("FAIRSEQ_GRAPH_CACHE", str(tmp_path / "cache"))
    letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
    vocabulary = {token: id_ for id_, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path / "bert")
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(vocabulary), **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path / "bert")
    flags = ["--bert-model", tmp_path / "bert", "--bert-layers", 1]
    checkpoint = train_twice(data, tmp_path, "birnn_gcn_tiny", *flags)[1]
    printed = commands.generate(data, checkpoint, "--score-reference").stdout.splitlines()
    expected = [float(line.split("\t")[1]) for line in sorted(printed) if line.startswith("H-")]

    for _ in range(2):
        export(checkpoint, tmp_path / "model")
    for needless in ("bert", "cache"):
        shutil.rmtree(tmp_path / needless)
    assert names_no_path(tmp_path / "model", tmp_path_factory)
    graphs = list(read_graphs(data.parent / "test", "jsonl"))
    scores = load_model(tmp_path / "model", device="cpu").score(graphs, [graph.text[0] for graph in graphs])
    assert scores == pytest.approx(expected, abs=1e-4)
    (tmp_path / "model" / "bert" / "model.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="bert.model.safetensors: the file is damaged"):
        load_model(tmp_path / "model")
