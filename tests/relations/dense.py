"""The paper's equations as they are written: the oracle of the tests and the baseline of the benchmark."""

import torch
from torch import nn


def dense_attention(layer, x, relations, padding_mask):
    """Return the output and weights of a `RelationAttention`, given a relation [B, N, N, R] for each pair."""

    def heads(vectors):
        return vectors.unflatten(-1, (layer.heads, -1))

    def product(left, right):
        return (heads(layer.q_proj(left)) * heads(layer.k_proj(right))).sum(-1)

    x_i, x_j = x[:, :, None], x[:, None, :]
    r_ij = layer.forward_proj(relations) if layer.forward_proj else None  # Eq. 2
    r_ji = layer.backward_proj(relations) if layer.backward_proj else None
    if layer.terms == "abcd":
        scores = product(x_i + r_ij, x_j + r_ji)  # Eq. 3
    else:
        factors = {"a": (x_i, x_j), "b": (x_i, r_ji), "c": (r_ij, x_j), "d": (r_ij, r_ji)}
        scores = sum(product(*factors[term]) for term in layer.terms)
    scores = scores.permute(0, 3, 1, 2) / (x.size(2) // layer.heads) ** 0.5
    weights = scores.masked_fill(padding_mask[:, None, None, :], -torch.inf).softmax(3)
    attended = torch.einsum("bhij,bjhe->bihe", layer.dropout(weights), heads(layer.v_proj(x)))
    return layer.out_proj(attended.flatten(2)), weights


def encode_path(encoder, steps):
    """Run torch's own bidirectional GRU, with the weights of a `RelationEncoder`, over one path."""
    weights = {
        "weight_ih_l0": encoder.input_proj.weight.chunk(2),
        "bias_ih_l0": encoder.input_proj.bias.chunk(2),
        "weight_hh_l0": encoder.recurrent_weight,
        "bias_hh_l0": encoder.recurrent_bias,
    }
    named = {name + end: both[side] for name, both in weights.items() for side, end in enumerate(["", "_reverse"])}
    gru = nn.GRU(encoder.embed_steps.embedding_dim, encoder.output_dim // 2, bidirectional=True)
    return torch.func.functional_call(gru, named, encoder.embed_steps(torch.tensor(steps)))[1].flatten()
