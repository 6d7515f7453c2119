import pytest
import torch

from fairseq_graph.errors import UserError
from fairseq_graph.modules import blocks, relation_attention, relation_scores
from fairseq_graph.modules.relation_attention import RelationAttention
from tests.relations.compare import ALL_TERMS, Block, assert_equals_oracle, results
from tests.relations.graphs import CHAIN, MIXED, SINGLE, collate


@pytest.mark.parametrize("terms", ALL_TERMS)
def test_values_and_gradients_equal_the_dense_form(terms, monkeypatch):
    monkeypatch.setattr(blocks, "CPU_BLOCK_SIZE", 500)
    monkeypatch.setattr(relation_scores, "CPU_PATH_BLOCK", 16)
    assert_equals_oracle(Block(terms), MIXED, torch.float64)


@pytest.mark.parametrize("graphs", [MIXED, [SINGLE], [CHAIN] * 60], ids=["mixed", "no edges", "shared paths"])
@pytest.mark.parametrize(
    ("dtype", "autocast"), [(torch.float32, False), (torch.float16, False), (torch.bfloat16, True)]
)
def test_every_precision_stays_close(graphs, dtype, autocast):
    assert_equals_oracle(Block(), graphs, dtype, autocast=autocast)


@pytest.mark.parametrize("terms", ALL_TERMS)
def test_every_weight_has_a_gradient(terms):
    grads = results(Block(terms), MIXED)
    assert all(grad.all() for name, grad in grads.items() if name.startswith("attention."))


def test_results_do_not_depend_on_batch_mates_or_padding():
    block = Block().eval()
    x = torch.randn(len(MIXED), 12, block.width)
    together, _ = block(x, *collate(MIXED))
    for row, one in enumerate(MIXED):
        alone, _ = block(x[row : row + 1, : one[0] + 1], *collate([one]))
        torch.testing.assert_close(together[row, : one[0] + 1], alone[0])


def test_a_block_of_paths_may_have_no_pairs(monkeypatch):
    monkeypatch.setattr(relation_scores, "CPU_PATH_BLOCK", 1)
    assert_equals_oracle(Block(), [SINGLE], torch.float32)


def test_runs_repeat_exactly():
    torch.testing.assert_close(results(Block(), MIXED), results(Block(), MIXED), rtol=0, atol=0)


def test_no_vector_is_kept_for_each_pair():
    block, (paths, padding) = Block(), collate([CHAIN] * 8)
    sizes = []

    def note(tensor):
        sizes.append(tensor.numel())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        block(torch.randn(8, 12, block.width), paths, padding)
    assert max(sizes) < paths["index"].numel() * block.width / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": ""}, "letters abcd"),
        ({"terms": "abe"}, "letters abcd"),
        ({"kernel": "cuda"}, "auto, torch, triton"),
        ({"kernel": "triton"}, r"fairseq-graph\[triton\]"),
        ({"heads": 3}, "must divide"),
    ],
)
def test_wrong_options_are_named(options, message, monkeypatch):
    monkeypatch.setattr(relation_attention, "_has_triton", lambda: False)
    with pytest.raises(UserError, match=message):
        RelationAttention(**{"embed_dim": 8, "heads": 2, "relation_dim": 4, "dropout": 0.0} | options)
