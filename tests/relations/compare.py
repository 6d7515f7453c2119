"""Run a relation encoder and one attention layer beside the oracle."""

from copy import deepcopy
from itertools import combinations

import torch
from torch import nn

from fairseq_graph.modules.relation_attention import RelationAttention
from fairseq_graph.modules.relation_encoder import RelationEncoder
from tests.relations.dense import dense_attention
from tests.relations.graphs import LABELS, collate

ALL_TERMS = ["".join(terms) for size in range(1, 5) for terms in combinations("abcd", size)]
# The error allowed, as a share of the expected tensor's norm.
TOLERANCES = {torch.float64: 1e-10, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}


class Block(nn.Module):
    def __init__(self, terms="abcd", kernel="torch", heads=3, head_dim=5):
        super().__init__()
        torch.manual_seed(0)
        self.width = heads * head_dim
        self.attention = RelationAttention(self.width, heads, 8, dropout=0.0, terms=terms, kernel=kernel)
        self.encoder = None
        if terms != "a":
            self.encoder = RelationEncoder(LABELS, embed_dim=6, hidden_dim=4, dropout=0.0, sample_ties=False)

    def forward(self, x, paths, padding, dense=False):
        relations = self.encoder(paths) if self.encoder else None
        if dense:
            each_pair = relations.vectors[relations.index] if relations else None
            return dense_attention(self.attention, x, each_pair, padding)
        return self.attention(x, relations, padding, need_weights=True)


def results(block, graphs, *, dense=False, autocast=None):
    """Return the outputs and weights of real nodes, and every gradient."""
    like = next(block.parameters())
    paths, padding = collate(graphs, like.device)
    x, direction = torch.randn(2, *padding.shape, block.width, generator=torch.Generator().manual_seed(1))
    inputs = {"x": x.to(like).requires_grad_(), **dict(block.named_parameters())}
    with torch.autocast(like.device.type, autocast, enabled=autocast is not None):
        output, weights = block(inputs["x"], paths, padding, dense)
    assert output.isfinite().all()
    grads = torch.autograd.grad(output[~padding], list(inputs.values()), direction.to(output)[~padding])
    found = {"output": output[~padding], "weights": weights.transpose(1, 2)[~padding]}
    return found | dict(zip(inputs, grads, strict=True))


def assert_equals_oracle(block, graphs, dtype, device="cpu", autocast=False):
    expected = results(deepcopy(block).double(), graphs, dense=True)
    block = block.to(device, torch.float32 if autocast else dtype)
    for name, actual in results(block, graphs, autocast=dtype if autocast else None).items():
        error = (actual.cpu().double() - expected[name]).norm()
        assert error < TOLERANCES[dtype] * expected[name].norm() + 1e-12, name
