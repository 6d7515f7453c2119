import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from fairseq_graph import Graph, InputError, UserError
from fairseq_graph.cli import main
from fairseq_graph.data.bert import Bert
from fairseq_graph.data.bert_cache import fill_cache, node_features
from fairseq_graph.data.example import Example, placeholder
from fairseq_graph.evaluation import probe
from fairseq_graph.modules.layer_mix import LayerMix
from tests import commands, models
from tests.roles import running


@pytest.fixture
def bert(tiny_bert):
    return Bert.find(str(tiny_bert))


def example(text):
    graph = Graph(tuple(text.split()), order=tuple(range(len(text.split()))))
    return Example(graph, graph, graph.order)


def test_a_word_is_the_normalised_mean_of_its_pieces_in_every_layer(bert, tiny_bert):
    from transformers import AutoModel, AutoTokenizer

    inputs = AutoTokenizer.from_pretrained(tiny_bert)("the otters watched", return_tensors="pt")
    layers = AutoModel.from_pretrained(tiny_bert)(**inputs, output_hidden_states=True).hidden_states
    found, _ = bert.encode([("the", "otters", "watched"), ("the", "otters", "watched", "today")])
    for word, pieces in enumerate([[1], [2, 3], [4]]):
        for number, layer in enumerate(layers):
            mean = layer[0, pieces].mean(dim=0).detach().numpy()
            np.testing.assert_allclose(found[word, number], (mean - mean.mean()) / mean.std(), atol=3e-3)
    np.testing.assert_allclose(
        Bert.find(bert.name, 2).encode([("the", "otters", "watched")])[0], found[:, :3], atol=3e-3
    )


def test_long_sentences_are_read_in_windows_and_odd_words_keep_their_places(bert):
    words = ("otter", "heron", "miller") * 6
    whole, first, rest = bert.encode([words, words[:12], words[12:]])
    np.testing.assert_allclose(whole, np.concatenate([first, rest]), atol=3e-3)
    (odd,) = bert.encode([("\u200b", "." * 40, "[SEP]", "otter")])
    assert odd.shape == (4, 4, 24) and np.allclose(odd.astype(float).std(axis=2), 1, atol=0.01)


def test_the_cache_is_computed_once_mended_and_kept_apart_by_model(bert, cache, tmp_path, monkeypatch):
    examples, encoded, encode = [example("the otter"), example("heron"), example("heron")], [], Bert.encode
    fresh = node_features(bert, examples)
    assert not cache.exists()
    monkeypatch.setattr(Bert, "encode", lambda self, sentences: encoded.extend(sentences) or encode(self, sentences))
    for _ in range(2):
        fill_cache(bert, examples)
    torch.testing.assert_close(node_features(bert, examples), fresh)
    torch.testing.assert_close(node_features(Bert.find(bert.name, 1), examples), fresh[:, :2])
    assert len(encoded) == 2
    damaged = next(cache.rglob("*.npy"))
    damaged.write_bytes(damaged.read_bytes()[:150])
    fill_cache(bert, examples)
    assert len(encoded) == 3
    fill_cache(Bert.find(str(shutil.copytree(bert.name, tmp_path / "other"))), examples)
    assert len(encoded) == 5


def test_nodes_get_the_vectors_of_their_words(bert):
    plain = example("the otter watched")
    words = node_features(bert, [plain])
    listed = Graph(("watched", "the", "otter"), order=(2, 0, 1))
    split = replace(plain, graph=Graph(("the", "ot@@", "ter", "nsubj", "watched"), node_map=(0, 1, 1, -1, 2)))
    found = node_features(bert, [Example(listed, listed, ()), placeholder(), split])
    torch.testing.assert_close(found[[0, 1, 2, 4, 5, 6, 8]], words[[2, 0, 1, 0, 1, 1, 2]])
    assert not found[[3, 7]].any()
    with pytest.raises(InputError, match="whose nodes are a sentence's words"):
        node_features(bert, [Example(Graph(("a",)), Graph(("a",)), ())])


def test_the_mix_follows_its_equation():
    mix, layers = LayerMix(3), torch.randn(2, 3, 4).half()
    mix.load_state_dict({"scores": torch.tensor([1.0, 2.0, 5.0]).log(), "gamma": torch.tensor([2.0])})
    torch.testing.assert_close(mix(layers), 2 * sum(s / 8 * layers[:, n].float() for n, s in enumerate([1, 2, 5])))


def test_a_labeller_reads_bert_and_learns_the_mix(bert, role_data, role_files):
    task, model = running.build(role_data, "srl_birnn_tiny", bert_model=bert.name)
    sample = models.batch(task, running.graphs(role_files / "test"))
    model(**sample["net_input"])["roles"].square().sum().backward()
    assert model.embedding.bert_mix.mix.scores.grad.abs().min() > 0


def test_graph2seq_trains_with_workers_and_generates_from_new_input(bert, role_files, tmp_path, cache):
    splits = ["--trainpref", role_files / "test", "--validpref", role_files / "test"]
    commands.preprocess(tmp_path / "bin", *splits, "--bpe-merges", 5, graph_format="propositions")
    flags = ["--bert-model", bert.name, "--max-update", 1, "--num-workers", 1]
    commands.train(tmp_path / "bin", tmp_path, *flags)
    assert len(list(cache.rglob("*.npy"))) == len({graph.nodes for graph in running.graphs(role_files / "test")})
    weights = models.parameters(tmp_path / "checkpoint_last.pt")
    assert [name.split(".")[-1] for name in weights if "bert" in name] == ["scores", "gamma", "weight", "bias"]
    task, model = models.build(tmp_path / "bin", bert_model=bert.name)
    model.load_state_dict(weights)
    sample = models.batch(task, [example("badgers greeted pipers").source])
    ((hypothesis, *_),) = task.inference_step(task.build_generator([model], None), [model], sample)
    assert hypothesis["score"].isfinite()


def test_missing_parts_get_clear_errors(tiny_bert, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="is no model folder"):
        Bert.find(str(tmp_path / "absent"))
    with pytest.raises(UserError, match="--bert-layers must be at most 3"):
        Bert.find(str(tiny_bert), 4)
    shutil.copytree(tiny_bert, tmp_path / "bare", ignore=shutil.ignore_patterns("token*", "vocab*"))
    with pytest.raises(UserError, match="--bert-model"):
        Bert.find(str(tmp_path / "bare")).encode([("otter",)])
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=r"fairseq-graph\[pretrained\]"):
        Bert.find(str(tmp_path))


def test_the_plugin_does_not_import_transformers():
    subprocess.run(
        [sys.executable, "-c", "import sys, fairseq_graph; sys.exit('transformers' in sys.modules)"], check=True
    )


def test_the_probe_finds_the_layer_in_which_the_answers_are_planted(role_files, monkeypatch):
    def planted(bert, examples):
        tags = [tag for each in examples for tag in each.source.features["upos"]]
        labels = [{w: label for _, label, w in each.source.edges} for each in examples]
        labels = [
            row.get(w, "") for row, each in zip(labels, examples, strict=True) for w in range(len(each.source.nodes))
        ]
        features = torch.randn(len(tags), 5, 16)
        for layer, values in ((1, tags), (4, labels)):
            features[:, layer] = 3 * torch.eye(16)[np.unique(values, return_inverse=True)[1]]
        return features

    monkeypatch.setattr(probe, "fill_cache", lambda bert, examples: None)
    monkeypatch.setattr(probe, "node_features", planted)
    torch.manual_seed(0)
    train, valid = ([Example(g, g, ()) for g in running.graphs(role_files / name)] for name in ("train", "valid"))
    results = probe.probe_layers(None, train, valid, updates=150, seeds=[1])
    assert [np.argmax(results[task].weights) for task in ("tags", "dependencies")] == [1, 4]
    assert results["dependencies"].accuracies[0] > 95
    assert probe.ProbeResult([[0.5, 0, 0.25, 0.25]], [0]).centres == [1.25]


def test_the_probe_command_prints_weights_and_draws(bert, role_data, tmp_path, capsys):
    flags = ["--bert-model", bert.name, "--updates", "2", "--runs", "2", "--max-sentences", "20", "--json"]
    assert main(["probe", str(role_data), *flags, "-o", str(tmp_path / "probe.svg")]) == 0
    results = json.loads(capsys.readouterr().out)
    assert {task: np.shape(each["weights"]) for task, each in results.items()} == dict.fromkeys(
        ["tags", "dependencies", "roles"], (2, 4)
    )
    assert "centre of gravity" in (tmp_path / "probe.svg").read_text()
