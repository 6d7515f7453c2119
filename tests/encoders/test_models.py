"""The lecture's architectures as whole models."""

import pytest
import torch
from fairseq.utils import move_to_cuda
from torch.testing import assert_close

from fairseq_graph.errors import UserError
from fairseq_graph.inference.inspection import inspect_batch
from tests import commands

BASELINES = ["bow", "cnn", "birnn"]
GCNS = ["gcn", "bow_gcn", "cnn_gcn", "birnn_gcn"]
LATENT = ["latent_graph", "cnn_latent_graph", "birnn_latent_graph"]
VARIANTS = [(arch, {}) for arch in BASELINES + GCNS + LATENT] + [
    ("birnn_gcn", {"rnn_cell": "lstm", "encoder_layers": 2, "edge_sets": "main,sem", "decoder_type": "gru"}),
    ("bow_gcn", {"no_edge_gates": True, "edge_sets": "sem", "decoder_type": "gru", "decoder_layers": 1}),
    ("gcn", {"gcn_type": "kipf-unnormalized", "edge_sets": "main,sem", "no_copy": True}),
    ("latent_graph", {"latent_layers": 0, "gcn_layers": 2}),
    ("graph_transformer", {"decoder_type": "gru", "decoder_layers": 3, "decoder_embed_dim": 24}),
]
every_variant = pytest.mark.parametrize(("arch", "flags"), VARIANTS)


def target_scores(model, sample):
    log_probs = model(**sample["net_input"])[0]
    return log_probs.gather(2, sample["target"].unsqueeze(2)).squeeze(2).masked_fill(sample["target"] == 1, 0)


@pytest.fixture
def states(collate):
    return lambda model, record: model.encode(collate(model, [record])["net_input"]).states[0]


@every_variant
def test_batch_mates_make_no_difference(build, collate, records, arch, flags):
    model = build(arch, **flags)
    together = target_scores(model, collate(model, records))
    for row, record in zip(together, records, strict=True):
        (alone,) = target_scores(model, collate(model, [record]))
        assert_close(row[: len(alone)], alone, atol=1e-4, rtol=1e-4)


@every_variant
@pytest.mark.parametrize("chosen", [slice(None), slice(1, 2)], ids=["all", "one word and no edges"])
def test_every_parameter_gets_a_gradient(build, collate, records, arch, flags, chosen):
    model = build(arch, **flags).train()
    target_scores(model, collate(model, records[chosen])).sum().backward()
    assert [name for name, p in model.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []


@every_variant
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_half_precision(build, collate, records, arch, flags, dtype, device):
    model = build(arch, **flags)
    sample = collate(model, records)
    exact = target_scores(model, sample)
    sample = move_to_cuda(sample) if device == "cuda" else sample
    model.to(device, torch.float16 if dtype == torch.float16 else torch.float32)
    with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16), torch.no_grad():
        assert_close(target_scores(model, sample).cpu(), exact.detach(), atol=0.2, rtol=0)
    with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
        loss = target_scores(model.train(), sample).mean()
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("layers", [1, 3])
def test_gru_steps_equal_a_full_pass_while_search_reorders_them(build, collate, records, layers):
    model = build("bow_gcn", decoder_type="gru", decoder_layers=layers)
    net_input = collate(model, records)["net_input"]
    tokens = net_input.pop("prev_output_tokens")
    encoded, cache, order = model.encoder(**net_input), {}, torch.tensor([2, 0, 1, 0])
    full = model.decoder(tokens, encoded)[0]
    for step in range(tokens.size(1)):
        assert_close(model.decoder(tokens[:, : step + 1], encoded, cache)[0][:, 0], full[:, step], atol=1e-4, rtol=0)
        model.decoder.reorder_incremental_state_scripting(cache, order)
        encoded, tokens, full = model.encoder.reorder_encoder_out(encoded, order), tokens[order], full[order]


@pytest.mark.parametrize(
    ("arch", "flags", "read"),
    [(arch, {}, set()) for arch in BASELINES + LATENT]
    + [(arch, {}, {"main"}) for arch in GCNS]
    + [("bow_gcn", {"edge_sets": "sem"}, {"sem"}), ("bow_gcn", {"edge_sets": "sem, main"}, {"main", "sem"})],
)
def test_which_edges_are_read(build, states, records, arch, flags, read):
    model, whole = build(arch, **flags), records[0]
    without = {"main": whole | {"edges": []}, "sem": whole | {"edge_sets": {}}}
    assert {name for name in without if not torch.equal(states(model, without[name]), states(model, whole))} == read


@pytest.mark.parametrize(("layers", "reached"), [(1, [2, 3]), (2, [1, 2, 3]), (3, [0, 1, 2, 3, 4])])
def test_each_layer_reaches_one_edge_further(build, states, records, layers, reached):
    model, changed = build("bow_gcn", gcn_layers=layers), records[0] | {"nodes": list(records[0]["nodes"])}
    changed["nodes"][2] = "still"
    moved = (states(model, changed) - states(model, records[0])).abs().amax(1) > 1e-4
    assert moved.nonzero().flatten().tolist() == reached


@pytest.mark.parametrize("arch", ["cnn", "birnn", "latent_graph"])
def test_words_are_read_in_their_order_however_they_are_listed(build, states, records, arch):
    model, order = build(arch), [3, 0, 4, 2, 1]
    listed = {"nodes": [records[0]["nodes"][word] for word in order], "edges": [], "order": order}
    assert_close(states(model, listed), states(model, records[0])[order], atol=1e-4, rtol=0)


def test_inspection_shows_the_latent_heads(build, collate, records):
    model = build("latent_graph")
    encoded = model.encode(collate(model, records)["net_input"], inspect=True)
    assert_close(encoded.details["heads"].sum(2), (~encoded.padding).float())
    assert encoded.details["heads"].diagonal(dim1=1, dim2=2).nonzero().tolist() == [[1, 0]]


@torch.no_grad()
def test_inspection_lists_words_in_their_order_and_gives_no_distances_without_edges(build, collate, records):
    model, order = build("latent_graph"), [3, 0, 4, 2, 1]
    listed = {"nodes": [records[0]["nodes"][word] for word in order], "edges": [], "order": order}
    straight, shuffled = (each["latent_graph"] for each in inspect_batch(model, collate(model, [records[0], listed])))
    assert shuffled["words"] == records[0]["nodes"]
    assert_close(shuffled["heads"], straight["heads"], atol=1e-4, rtol=0)

    model = build("graph_transformer")
    linked, unlinked = inspect_batch(model, collate(model, [records[0], listed]))
    assert "attention_distance" in linked and unlinked == {"nodes": 5}


def test_resuming_keeps_the_temperature_and_the_samples(role_data, tmp_path):
    def train(folder, updates):
        flags = ["--latent-anneal-updates", 4, "--max-update", updates]
        return commands.train(role_data, tmp_path / folder, *flags, arch="latent_graph_tiny").logged("valid_loss")

    assert train("resumed", 2) + train("resumed", 4) == train("straight", 4)
    saved = torch.load(tmp_path / "resumed" / "checkpoint_last.pt")["model"]
    assert saved["encoder.body.heads.updates"] == 3  # made before the last update


@pytest.mark.parametrize(
    ("arch", "flags", "message"),
    [
        ("bow_gcn", {"edge_sets": "syn"}, "no edge set 'syn'; it has main, sem"),
        ("bow_gcn", {"edge_sets": ","}, "--edge-sets needs a name"),
        ("bow_gcn", {"edge_dropout": 2.0}, "--edge-dropout must be between 0 and 1"),
        ("birnn", {"rnn_cell": "rnn"}, "--rnn-cell must be one of gru, lstm"),
        ("cnn", {"cnn_width": 4}, "--cnn-width must be odd"),
        ("latent_graph", {"latent_final_temperature": 0.0}, "must be above 0"),
        ("latent_graph", {"gcn_layers": 0}, "--gcn-layers must be at least 1"),
        ("bow", {"decoder_type": "gru", "decoder_layers": 0}, "--decoder-layers must be at least 1"),
    ],
)
def test_bad_options_are_named(build, arch, flags, message):
    with pytest.raises(UserError, match=message):
        build(arch, **flags)
