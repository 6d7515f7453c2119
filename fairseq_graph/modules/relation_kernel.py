"""The scores of Eq. 3 as fused Triton kernels. Importing this module needs Triton.

Every program holds one [heads, head width] tile and accumulates in float32. The backward pass uses no
atomics, so it is deterministic and the few paths that cover very many pairs cause no contention: pairs
are sorted by path, that list is cut into chunks, and each path adds up its own pairs and chunks.
"""

# Triton reads annotations, so the kernels' tensor arguments must have none.
# mypy: allow-untyped-defs

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

__all__ = ["fused_relation_scores"]

CHUNK_SIZE = 64


def fused_relation_scores(
    queries: Tensor,
    keys: Tensor,
    vectors: Tensor,
    folded: Tensor,
    index: Tensor,
    padding_mask: Tensor,
    terms: str,
) -> Tensor:
    """Do what `relation_scores` does."""
    projected = torch.nn.functional.linear(vectors, folded).unflatten(1, (-1, *keys.shape[2:]))
    # Padded pairs get the path after the last, which sorts them out of the way.
    padded = padding_mask[:, :, None] | padding_mask[:, None, :]
    index = index.int().masked_fill(padded, len(projected))
    tensors = (tensor.contiguous() for tensor in (queries, keys, projected, index))
    return _FusedScores.apply(*tensors, terms).permute(0, 3, 1, 2)


class _FusedScores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, keys: Tensor, projected: Tensor, index: Tensor, terms: str) -> Tensor:
        batch, width, heads, head_dim = queries.shape
        tile = triton.next_power_of_2(heads), triton.next_power_of_2(head_dim)
        ctx.options = {
            "H": heads,
            "E": head_dim,
            "TILE_H": tile[0],
            "TILE_E": tile[1],
            "S": projected.size(1),
        }
        ctx.options |= {term.upper(): term in terms for term in "abcd"}
        ctx.options["num_warps"] = min(max(tile[0] * tile[1] // 256, 1), 8)
        ctx.save_for_backward(queries, keys, projected, index)
        scores = queries.new_empty(batch, width, width, heads)
        with torch.cuda.device_of(queries):
            _scores[(batch * width,)](queries, keys, projected, index, scores, width, len(projected), **ctx.options)
        return scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, projected, index = ctx.saved_tensors
        (batch, width, _), path_count = index.shape, len(projected)
        inputs = queries, keys, projected, grad.contiguous()
        grad_queries, grad_keys, grad_projected = map(torch.empty_like, inputs[:3])
        paths, pairs = index.flatten().sort(stable=True)
        bounds = torch.searchsorted(paths, torch.arange(path_count + 1, dtype=paths.dtype, device=paths.device))
        chunk_count = triton.cdiv(len(pairs), CHUNK_SIZE)
        chunks = projected.new_empty(chunk_count, *projected.shape[1:], dtype=torch.float32)
        with torch.cuda.device_of(queries):
            _node_grads[(batch * width,)](*inputs, index, grad_queries, grad_keys, width, path_count, **ctx.options)
            for count, result, of_chunks in (chunk_count, chunks, True), (path_count, grad_projected, False):
                _path_grads[(count,)](
                    *inputs, paths, pairs, bounds, chunks, result, width, path_count,
                    OF_CHUNKS=of_chunks, CHUNK=CHUNK_SIZE, **ctx.options,
                )  # fmt: skip
        return grad_queries, grad_keys, grad_projected, None, None


# Below, A to D switch the terms, and S is the number of sides in `projected`. Loops are `while` loops
# because Triton's interpreter cannot take a tensor as the bound of a `range` under every NumPy.


@triton.jit
def _tile(H: tl.constexpr, E: tl.constexpr, TILE_H: tl.constexpr, TILE_E: tl.constexpr):
    """Return the offsets in a row of H * E numbers, and which of them exist."""
    heads = tl.arange(0, TILE_H)[:, None]
    features = tl.arange(0, TILE_E)[None, :]
    return heads * E + features, (heads < H) & (features < E)


@triton.jit
def _load(pointers, mask):
    return tl.load(pointers, mask=mask, other=0.0).to(tl.float32)


@triton.jit(do_not_specialize=["width", "path_count"])
def _scores(
    queries, keys, projected, index, scores, width, path_count,
    H: tl.constexpr, E: tl.constexpr, TILE_H: tl.constexpr, TILE_E: tl.constexpr, S: tl.constexpr,
    A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Score one node against each node of its graph."""
    tile, inside = _tile(H, E, TILE_H, TILE_E)
    heads = tl.arange(0, TILE_H)
    node = tl.program_id(0).to(tl.int64)
    first = node // width * width
    query = _load(queries + node * (H * E) + tile, inside)
    other = first
    while other < first + width:
        pair = node * width + other - first
        path = tl.load(index + pair).to(tl.int64)
        real = inside & (path < path_count)
        key = _load(keys + other * (H * E) + tile, real)
        as_query = _load(projected + path * (S * H * E) + tile, real)
        as_key = _load(projected + (path * S + (S - 1)) * (H * E) + tile, real)
        products = tl.zeros((TILE_H, TILE_E), tl.float32)
        if A:
            products += query * key
        if B:
            products += query * as_key
        if C:
            products += as_query * key
        if D:
            products += as_query * as_key
        tl.store(scores + pair * H + heads, tl.sum(products, axis=1), mask=heads < H)
        other += 1


@triton.jit(do_not_specialize=["width", "path_count"])
def _node_grads(
    queries, keys, projected, grad, index, grad_queries, grad_keys, width, path_count,
    H: tl.constexpr, E: tl.constexpr, TILE_H: tl.constexpr, TILE_E: tl.constexpr, S: tl.constexpr,
    A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Sum one node's row of scores for its query, and its column for its key."""
    tile, inside = _tile(H, E, TILE_H, TILE_E)
    heads = tl.arange(0, TILE_H)[:, None]
    node = tl.program_id(0).to(tl.int64)
    first = node // width * width
    for_query = tl.zeros((TILE_H, TILE_E), tl.float32)
    for_key = tl.zeros((TILE_H, TILE_E), tl.float32)
    other = first
    while other < first + width:
        outgoing = node * width + other - first
        incoming = other * width + node - first
        path_out = tl.load(index + outgoing).to(tl.int64)
        path_in = tl.load(index + incoming).to(tl.int64)
        real = inside & (path_out < path_count)
        grad_out = _load(grad + outgoing * H + heads, heads < H)
        grad_in = _load(grad + incoming * H + heads, heads < H)
        if A:
            for_query += grad_out * _load(keys + other * (H * E) + tile, real)
            for_key += grad_in * _load(queries + other * (H * E) + tile, real)
        if B:
            for_query += grad_out * _load(projected + (path_out * S + (S - 1)) * (H * E) + tile, real)
        if C:
            for_key += grad_in * _load(projected + path_in * (S * H * E) + tile, real)
        other += 1
    tl.store(grad_queries + node * (H * E) + tile, for_query, mask=inside)
    tl.store(grad_keys + node * (H * E) + tile, for_key, mask=inside)


@triton.jit(do_not_specialize=["width", "path_count"])
def _path_grads(
    queries, keys, projected, grad, paths, pairs, bounds, chunks, result, width, path_count,
    OF_CHUNKS: tl.constexpr, CHUNK: tl.constexpr,
    H: tl.constexpr, E: tl.constexpr, TILE_H: tl.constexpr, TILE_E: tl.constexpr, S: tl.constexpr,
    A: tl.constexpr, B: tl.constexpr, C: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Sum over the pairs `bounds[path]:bounds[path + 1]`, in two launches.

    In the first, each chunk sums its pairs of the path with which it begins. In the second, each path
    sums its pairs up to the start of a chunk, and adds the chunks that begin with it.
    """
    tile, inside = _tile(H, E, TILE_H, TILE_E)
    heads = tl.arange(0, TILE_H)[:, None]
    row = tl.program_id(0).to(tl.int64)
    if OF_CHUNKS:
        place = row * CHUNK
        limit = place + CHUNK
        # A chunk of padding counts as the last path, whose pairs end before it.
        path = tl.minimum(tl.load(paths + place), path_count - 1).to(tl.int64)
    else:
        path = row
        place = tl.load(bounds + path)
        limit = (place + (CHUNK - 1)) // CHUNK * CHUNK
    end = tl.load(bounds + path + 1)
    stop = tl.minimum(limit, end)

    as_query = _load(projected + path * (S * H * E) + tile, inside)
    as_key = _load(projected + (path * S + (S - 1)) * (H * E) + tile, inside)
    for_query = tl.zeros((TILE_H, TILE_E), tl.float32)
    for_key = tl.zeros((TILE_H, TILE_E), tl.float32)
    while place < stop:
        pair = tl.load(pairs + place)
        source = pair // width
        target = source // width * width + pair - source * width
        weight = _load(grad + pair * H + heads, heads < H)
        if B:
            for_key += weight * _load(queries + source * (H * E) + tile, inside)
        if C:
            for_query += weight * _load(keys + target * (H * E) + tile, inside)
        if D:
            for_query += weight * as_key
            for_key += weight * as_query
        place += 1
    if not OF_CHUNKS:
        chunk = limit // CHUNK
        while chunk * CHUNK < end:
            for_query += _load(chunks + chunk * (S * H * E) + tile, inside)
            for_key += _load(chunks + (chunk * S + (S - 1)) * (H * E) + tile, inside)
            chunk += 1
    if C or D:
        tl.store(result + row * (S * H * E) + tile, for_query, mask=inside)
    if B or D:
        tl.store(result + (row * S + (S - 1)) * (H * E) + tile, for_key, mask=inside)
