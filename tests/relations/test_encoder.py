from functools import cache

import pytest
import torch

from fairseq_graph.modules import blocks
from fairseq_graph.modules.relation_encoder import RelationEncoder
from tests.relations.dense import encode_path
from tests.relations.graphs import (
    CHAIN,
    DIAMOND,
    FROM_GLOBAL,
    LABELS,
    MIXED,
    SELF,
    SINGLE,
    TO_GLOBAL,
    collate,
    graph,
    shortest_paths,
)

# Far more ties than are kept: those that remain must still hold their suffixes.
BUNDLES = graph(4, *[(node, label, node + 1) for node in range(3) for label in range(LABELS)])


def build(**options):
    torch.manual_seed(0)
    return RelationEncoder(LABELS, embed_dim=5, hidden_dim=3, dropout=0.0, **options).double()


def expected_relations(encoder, graphs):
    """Return the mean encoding of each real pair's paths, in the order of the batch."""
    encode = cache(lambda path: encode_path(encoder, path))
    rows = []
    for count, edges in graphs:
        paths = shortest_paths(count, edges) | {(-1, -1): [(SELF,)]}
        for node in range(count):
            paths[-1, node], paths[node, -1] = [(FROM_GLOBAL,)], [(TO_GLOBAL,)]
        rows += [torch.stack([encode(path) for path in paths[pair]]).mean(0) for pair in sorted(paths)]
    return torch.stack(rows)


@pytest.mark.parametrize("block_size", [20, 1 << 17])
@pytest.mark.parametrize("graphs", [MIXED, [SINGLE], [CHAIN, CHAIN], [BUNDLES, DIAMOND]])
def test_values_and_gradients_equal_a_gru_over_each_path(graphs, block_size, monkeypatch):
    monkeypatch.setattr(blocks, "CPU_BLOCK_SIZE", block_size)
    encoder = build().eval()
    paths, padding = collate(graphs)
    vectors, index = encoder(paths)
    actual = vectors[index[~(padding[:, :, None] | padding[:, None, :])]]
    expected = expected_relations(encoder, graphs)
    torch.testing.assert_close(actual, expected)
    direction = torch.randn_like(actual)
    torch.testing.assert_close(
        *(torch.autograd.grad(result, list(encoder.parameters()), direction) for result in (actual, expected))
    )


def test_training_samples_each_tied_path_evenly_and_by_the_seed():
    encoder = build().train()
    paths, _ = collate([DIAMOND] * 400)
    options = torch.stack([encode_path(encoder, path) for path in shortest_paths(*DIAMOND)[0, 3]])

    def draw(seed):
        torch.manual_seed(seed)
        vectors, index = encoder(paths)
        return vectors[index[:, 1, 4]]

    matches = torch.isclose(draw(1)[:, None], options).all(2)
    assert (matches.sum(1) == 1).all()
    assert matches.sum(0).min() > 160
    assert torch.equal(draw(1), draw(1))
    assert not torch.equal(draw(1), draw(2))


def test_sampling_can_be_switched_off():
    paths, _ = collate(MIXED)
    torch.testing.assert_close(build(sample_ties=False).train()(paths), build().eval()(paths))


def test_paths_are_shared_across_the_batch():
    encoder = build()
    assert len(encoder(collate([CHAIN] * 3)[0]).vectors) == len(encoder(collate([CHAIN])[0]).vectors)


@pytest.mark.parametrize("graphs", [MIXED, [SINGLE]])
def test_fairseq_can_move_and_cast_a_batch(graphs):
    from fairseq.utils import apply_to_sample

    paths, _ = collate(graphs)
    assert {value.dtype for name, value in paths.items() if name != "levels"} == {torch.int64}
    assert apply_to_sample(torch.clone, paths)["levels"] == paths["levels"]
