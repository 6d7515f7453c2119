"""Each layer against a plain loop over its equation."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from fairseq_graph.modules.attentive_gru import AttentiveGru
from fairseq_graph.modules.base_encoders import BiRnnLayer, ConvolutionLayer, Residual
from fairseq_graph.modules.gcn import KipfConvolution, SyntacticConvolution, list_messages
from fairseq_graph.modules.latent_graph import ConcreteHeads, LatentConvolution

GRAPHS, NODES, DIM, LABEL_COUNTS = 2, 4, 6, (3, 2)
LENGTHS = (5, 1, 3)
PADDING = torch.arange(max(LENGTHS)) >= torch.tensor(LENGTHS).unsqueeze(1)


def edge_lists(labels):
    """Loops, parallel edges and no edges at all are among them."""
    return st.lists(st.tuples(*(st.integers(0, count - 1) for count in (GRAPHS, NODES, labels, NODES))), max_size=8)


EDGE_SETS = st.tuples(*map(edge_lists, LABEL_COUNTS))


def randomised(layer):
    torch.manual_seed(1)
    for parameter in layer.parameters():
        parameter.data.normal_(std=0.5)
    return layer.eval()


def messages_of(edge_sets, width=NODES):
    tensors = [torch.tensor(edges, dtype=torch.long).view(-1, 4) for edges in edge_sets]
    return list_messages(tensors, LABEL_COUNTS, width)


@given(EDGE_SETS, st.booleans())
def test_kipf_layer(edge_sets, normalized):
    layer = randomised(KipfConvolution(DIM, normalized=normalized, edge_dropout=0.5))
    x, adjacency = torch.randn(GRAPHS, NODES, DIM), torch.eye(NODES).repeat(GRAPHS, 1, 1)
    for graph, source, _, target in sum(edge_sets, []):
        adjacency[graph, source, target] += 1
        adjacency[graph, target, source] += 1
    if normalized:
        roots = torch.diag_embed(adjacency.sum(2) ** -0.5)
        adjacency = roots @ adjacency @ roots
    assert_close(layer(x, messages_of(edge_sets)), (adjacency @ x @ layer.weight.weight.T + layer.bias).relu())


@given(EDGE_SETS, st.booleans())
def test_syntactic_layer(edge_sets, gated):
    layer = randomised(SyntacticConvolution(DIM, LABEL_COUNTS, gated=gated, edge_dropout=0.5))
    x = torch.randn(GRAPHS, NODES, DIM)
    total = layer.loop(x) * (layer.loop_gate(x).sigmoid() if gated else 1)
    weights = layer.directions.weight.view(len(LABEL_COUNTS), 2, DIM, DIM)
    biases = layer.label_biases.view(-1, 2, DIM).split(LABEL_COUNTS)
    for s, edges in enumerate(edge_sets):
        for graph, source, label, target in edges:
            for way, (u, v) in enumerate([(source, target), (target, source)]):
                gate = 1
                if gated:
                    gate_weight = layer.edge_gates.directions.weight.view(-1, 2, DIM)[s, way]
                    gate_bias = layer.edge_gates.label_biases.view(-1, 2).split(LABEL_COUNTS)[s][label, way]
                    gate = (x[graph, u] @ gate_weight + gate_bias).sigmoid()
                total[graph, v] += gate * (weights[s, way] @ x[graph, u] + biases[s][label, way])
    assert_close(layer(x, messages_of(edge_sets)), total.relu())


@pytest.mark.parametrize(
    "layer",
    [
        KipfConvolution(DIM, normalized=True, edge_dropout=1),
        SyntacticConvolution(DIM, LABEL_COUNTS, gated=True, edge_dropout=1),
        SyntacticConvolution(DIM, LABEL_COUNTS, gated=False, edge_dropout=1),
    ],
)
def test_edge_dropout_removes_edges_and_spares_the_loop(layer):
    layer, x = randomised(layer), torch.randn(GRAPHS, NODES, DIM)
    alone = layer(x, messages_of([[], []]))
    assert_close(layer.train()(x, messages_of([[(0, 1, 2, 3)], [(1, 0, 1, 2)]])), alone)


def test_the_work_on_a_chain_is_linear_in_its_length():
    layer = SyntacticConvolution(DIM, LABEL_COUNTS, gated=True, edge_dropout=0)

    def operations(length):
        with FlopCounterMode(display=False) as counter:
            layer(torch.ones(1, length, DIM), messages_of([[(0, i, 0, i - 1) for i in range(1, length)], []], length))
        return counter.get_total_flops()

    assert operations(100_000) == 1000 * operations(100) > 0


def test_residual():
    block, x = randomised(Residual(ConvolutionLayer(DIM, 3), DIM, 0.5)), torch.randn(*PADDING.shape, DIM)
    assert_close(block(x, PADDING), block.norm(x + block.layer(x, PADDING)))


@pytest.mark.parametrize("width", [1, 3, 7])
def test_convolution(width):
    layer, x = randomised(ConvolutionLayer(DIM, width)), torch.randn(*PADDING.shape, DIM)
    result, weights = layer(x, PADDING), layer.window.weight.split(DIM, dim=1)
    for b, length in enumerate(LENGTHS):
        for i in range(length):
            terms = [weights[j - i + width // 2] @ x[b, j] for j in range(length) if abs(j - i) <= width // 2]
            assert_close(result[b, i], (sum(terms) + layer.window.bias).relu())


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_birnn(cell):
    layer, x = randomised(BiRnnLayer(7, cell)), torch.randn(*PADDING.shape, 7)
    result = layer(x, PADDING)
    for b, length in enumerate(LENGTHS):
        for i in range(length):
            prefix, suffix = x[b, : i + 1], x[b, i:length].flip(0)
            assert_close(result[b, i], torch.cat([layer.rightwards(prefix)[0][-1], layer.leftwards(suffix)[0][-1]]))


def test_heads_in_evaluation():
    layer = randomised(ConcreteHeads(DIM, start=2, final=0.5, anneal_updates=10))
    x, expected = torch.randn(*PADDING.shape, DIM), torch.zeros(len(LENGTHS), 5, 5)
    for b, length in enumerate(LENGTHS):
        for i in range(length):
            for k in [k for k in range(length) if k != i] or [i]:
                expected[b, i, k] = (layer.query(x[b, i]) @ layer.key(x[b, k]) / math.sqrt(DIM) / 2).exp()
            expected[b, i] /= expected[b, i].sum()
    assert_close(layer(x, PADDING), expected.detach())


def test_sampled_heads_follow_the_concrete_distribution():
    """At any temperature, the largest entry is a draw from the softmax of the potentials."""
    layer = randomised(ConcreteHeads(DIM, start=1, final=0.1, anneal_updates=1))
    x, padding = torch.randn(1, 4, DIM).expand(20_000, -1, -1) / 2, torch.zeros(20_000, 4, dtype=torch.bool)
    softmax, peaks = layer(x[:1], padding[:1])[0], []
    for updates in (0, 1):
        layer.set_num_updates(updates)
        samples = layer.train()(x, padding)
        assert_close(torch.eye(4)[samples.argmax(2)].mean(0), softmax, atol=0.015, rtol=0)
        peaks.append(samples.amax(2).mean())
    assert peaks[0] < 0.9 < peaks[1]


@pytest.mark.parametrize(
    ("anneal_updates", "updates", "temperature"), [(10, 0, 2), (10, 5, 1), (10, 10, 0.5), (10, 99, 0.5), (0, 0, 0.5)]
)
def test_temperature(anneal_updates, updates, temperature):
    layer = ConcreteHeads(DIM, start=2, final=0.5, anneal_updates=anneal_updates)
    layer.set_num_updates(updates)
    assert layer.temperature().item() == pytest.approx(temperature)


def test_latent_convolution():
    layer, x, heads = randomised(LatentConvolution(DIM)), torch.randn(1, NODES, DIM), torch.rand(1, NODES, NODES)
    for i in range(NODES):
        incoming = sum(heads[0, i, k] * (layer.incoming.weight @ x[0, k]) for k in range(NODES))
        assert_close(layer(x, heads)[0, i], (incoming + layer.loop.weight @ x[0, i] + layer.loop.bias).relu())


def test_attentive_gru():
    layer = randomised(AttentiveGru(DIM, node_dim=4, attention_dropout=0.5))
    x, start, nodes = torch.randn(3, 4, DIM), torch.randn(3, DIM), torch.randn(*PADDING.shape, 4)
    states, contexts = layer(x, start, nodes, layer.key(nodes), PADDING)
    for b, length in enumerate(LENGTHS):
        state = start[b]
        for t, token in enumerate(x[b]):
            query = layer.query(torch.cat([state, token]))
            weights = [layer.score((query + layer.key(node)).tanh()).exp() for node in nodes[b, :length]]
            context = sum(weight * nodes[b, j] for j, weight in enumerate(weights)) / sum(weights)
            state = layer.cell(torch.cat([token, context]), state)
            assert_close((states[b, t], contexts[b, t]), (state, context))
