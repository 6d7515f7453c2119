"""One test over every architecture: two ranks, half precision, beam search, export and the Python API."""

import math
import re

import pytest
import torch
from fairseq.models import ARCH_MODEL_REGISTRY

from fairseq_graph import load_model, read_graphs
from fairseq_graph.inference.folder import export, load_exported
from tests import commands
from tests.models import batch

TINY = [
    name
    for name, model in ARCH_MODEL_REGISTRY.items()
    if name.endswith("_tiny") and getattr(model, "task_name", None) == "graph2seq"
]
CASES = [*TINY, "graph_transformer_tiny --decoder-type gru", "birnn_gcn_tiny --decoder-type gru", "graph_t5"]


def test_the_cases_cover_every_model():
    models = {model for model in ARCH_MODEL_REGISTRY.values() if getattr(model, "task_name", None) == "graph2seq"}
    assert {ARCH_MODEL_REGISTRY[case.split()[0]] for case in CASES} == models


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("case", CASES)
def test_an_architecture_trains_generates_and_exports(toy_corpus, toy_data, tmp_path, case, device):
    arch, *flags = case.split()
    if arch == "graph_t5":
        from tests.t5.tiny import save_tiny_t5

        flags += ["--t5-model", save_tiny_t5(tmp_path / "t5"), "--autocast-bf16"]
    else:
        flags += ["--memory-efficient-fp16", "--fp16-init-scale", 1]
    flags += ["--max-update", 2, "--batch-size", 4, "--train-subset", "test", "--label-smoothing", 0.1]
    if device == "cpu":
        trained = commands.train_on_two_ranks(toy_data, tmp_path, *flags, arch=arch)
    else:
        trained = commands.train(toy_data, tmp_path, *flags, arch=arch, cpu=False)
    assert trained.logged("valid_num_updates") == [2]
    assert all(math.isfinite(trained.logged(key)[-1]) for key in ("train_loss", "train_gnorm", "valid_loss"))

    checkpoint = tmp_path / "checkpoint_last.pt"
    decoded = commands.generate(toy_data, checkpoint, "--gen-subset", "valid", "--max-len-b", 6, cpu=device == "cpu")
    scores = sorted((int(n), float(score)) for n, score in re.findall(r"^H-(\d+)\t(\S+)", decoded.stdout, re.M))
    export(checkpoint, tmp_path / "model")
    model, graphs = load_model(tmp_path / "model", device=device), list(read_graphs(toy_corpus / "valid.amr", "penman"))
    best = [hypotheses[0] for hypotheses in model.nbest(graphs, 1, beam=2, max_len_b=6)]
    assert [hypothesis.text for hypothesis in best] == decoded.lines("D")
    assert [hypothesis.score for hypothesis in best] == pytest.approx([score for _, score in scores], abs=1e-2)
    assert all(len(each.nodes) == len(each.labels) > 0 for each in model.embed(graphs))

    # fairseq's default DDP backend fails on a parameter that gets no gradient.
    task, network = load_exported(tmp_path / "model", device="cpu")
    sample = batch(task, graphs[:3])
    log_probs = network.train().requires_grad_()(**sample["net_input"])[0]
    log_probs[log_probs.isfinite()].sum().backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []
    if arch != "graph_t5":
        with torch.no_grad():
            full = network.eval()(**sample["net_input"])[0].exp()
            torch.testing.assert_close(network.half()(**sample["net_input"])[0].exp(), full, atol=0.02, rtol=0)
