from dataclasses import replace

import pytest
import torch
from fairseq.utils import apply_to_sample

from fairseq_graph import Edge, UserError
from fairseq_graph.criterions.role_cross_entropy import RoleCrossEntropy
from fairseq_graph.modules.lisa import LisaLayer, PairScorer
from tests.models import batch
from tests.roles.running import build, graphs

ARCHS = ["srl_birnn_tiny", "srl_birnn_gcn_tiny", "srl_graph_transformer_tiny", "srl_lisa_tiny"]


@pytest.fixture(scope="module")
def sentences(role_files):
    return graphs(role_files / "valid")


def tensors(value):
    found = []
    apply_to_sample(lambda tensor: found.append(tensor.tolist()), value)
    return found


def chained(graph):
    return replace(graph, edges=tuple(Edge(word, "obj", word + 1) for word in range(len(graph.nodes) - 1)))


@pytest.mark.parametrize("arch", ARCHS)
def test_the_input_holds_no_roles_and_no_senses(role_data, sentences, arch):
    task, _ = build(role_data, arch, node_features="upos,lemma")
    blinded = [
        replace(
            graph,
            edge_sets={},
            features={**graph.features, "roleset": tuple("_" if r == "_" else "x" for r in graph.features["roleset"])},
        )
        for graph in sentences
    ]
    assert tensors(batch(task, sentences)["net_input"]) == tensors(batch(task, blinded)["net_input"])


@pytest.mark.parametrize("arch", ARCHS)
def test_found_predicates_owe_nothing_to_the_given_ones(role_data, sentences, arch):
    task, model = build(role_data, arch)
    plain = [replace(g, features={name: v for name, v in g.features.items() if name != "roleset"}) for g in sentences]
    found = model.label(batch(task, sentences), find_predicates=True)
    assert any(roles.edges for roles in found)
    assert found == model.label(batch(task, plain), find_predicates=True)


@pytest.mark.parametrize("options", [{"node_features": "roleset"}, {"edge_sets": "main,sem"}])
def test_options_that_would_show_the_answers_are_refused(role_data, options):
    with pytest.raises(UserError, match="would show a role labeller its answers"):
        build(role_data, "srl_birnn_gcn_tiny", **options)


@pytest.mark.parametrize("arch", ARCHS)
def test_the_loss_of_a_batch_is_the_sum_over_its_sentences(role_data, sentences, arch):
    task, model = build(role_data, arch)
    criterion = RoleCrossEntropy(task, 1.0, 1.0, 0.1)
    apart = sum(criterion(model, batch(task, [graph]))[0] for graph in sentences[:8])
    torch.testing.assert_close(criterion(model, batch(task, sentences[:8]))[0], apart, rtol=1e-4, atol=0)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("bf16", [False, True])
def test_every_weight_gets_a_gradient_even_with_no_predicate(role_data, sentences, arch, bf16):
    task, model = build(role_data, arch)
    sample = batch(task, [graph for graph in sentences if not graph.edge_sets["sem"]])
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss, _, logged = RoleCrossEntropy(task, 1.0, 1.0, 0.1)(model.train(), sample)
    loss.backward()
    assert logged["roles_loss"] == 0
    assert [name for name, each in model.named_parameters() if each.grad is None or each.grad.isnan().any()] == []


@pytest.mark.parametrize(
    ("arch", "given_parse", "reads_tree"),
    [(ARCHS[0], True, False), (ARCHS[1], False, True), (ARCHS[2], False, True)]
    + [(ARCHS[3], given, given) for given in (False, True)],
)
def test_which_models_read_the_given_tree(role_data, sentences, arch, given_parse, reads_tree):
    task, model = build(role_data, arch)
    scores = []
    for version in (sentences, [chained(graph) for graph in sentences]):
        inputs = batch(task, version)["net_input"]
        reading = model.read(inputs["src_tokens"], inputs["graphs"], given_parse)
        scores.append(model.score_roles(reading, inputs["frames"]))
    assert torch.equal(*scores) != reads_tree


def test_lisa_learns_to_parse_tag_and_label(role_data, role_files, sentences):
    task, model = build(role_data, "srl_lisa_tiny")
    criterion, optimizer = RoleCrossEntropy(task, 1.0, 1.0, 0.1), torch.optim.Adam(model.parameters(), 0.005)
    training = batch(task, graphs(role_files / "train")[:48])
    for _ in range(50):
        optimizer.zero_grad()
        criterion(model.train(), training)[0].backward()
        optimizer.step()
    unparsed = batch(task, [replace(graph, edges=()) for graph in sentences])
    found = model.eval().label(unparsed, find_predicates=True)
    assert [tuple(roles.edges) for roles in found] == [graph.edge_sets["sem"] for graph in sentences]
    inputs = unparsed["net_input"]
    heads = model.read(inputs["src_tokens"], inputs["graphs"], False).scores["heads"].argmax(dim=2)
    for row, graph in zip(heads.tolist(), sentences, strict=True):
        assert row[graph.root] == graph.root
        assert all(row[word] == head for head, _, word in graph.edges)


def test_the_syntactic_head_passes_on_the_value_of_each_words_head():
    torch.manual_seed(0)
    layer = LisaLayer(8, 4, 2, syntactic=True, reach=2, dropout=0, attention_dropout=0, pre_norm=False)
    x, heads, seen = torch.randn(1, 4, 8), [2, 0, 2, 1], []
    layer.output.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    layer(x, torch.zeros(1, 4, dtype=torch.bool), torch.tensor([heads]))
    for word, head in enumerate(heads):
        torch.testing.assert_close(seen[0][0, word, :4], layer.values(x[0, head])[:4])


def test_pair_scores_are_bilinear():
    torch.manual_seed(0)
    scorer, x, y = PairScorer(3, 2), torch.randn(1, 3), torch.randn(1, 4, 3)
    forms = scorer.weights.weight.view(4, 2, 3)
    for word in range(4):
        for label in range(2):
            expected = torch.cat([y[0, word], torch.ones(1)]) @ forms[:, label] @ x[0]
            torch.testing.assert_close(scorer(x, y)[0, word, label], expected)
