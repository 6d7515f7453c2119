"""The scores of Eq. 3 in plain torch, on any device, with no vector kept for each pair of nodes."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from fairseq_graph.modules.blocks import row_blocks

__all__ = ["relation_scores"]


def relation_scores(
    queries: Tensor, keys: Tensor, projected: Tensor, index: Tensor, padding_mask: Tensor, terms: str
) -> Tensor:
    """Return the sum of the chosen terms, as [B, H, N, N]. Scores that involve padding mean nothing.

    Args:
        queries: [B, N, H, E].
        keys: [B, N, H, E].
        projected: [P, S, H, E]. Each path as a query if term c or d is on, then as a key if b or d is.
        index: [B, N, N], the path of each pair.
        padding_mask: [B, N], true at padding.
        terms: Letters of "abcd", with at least one of b, c and d.
    """
    scores = _PathTerms.apply(queries.contiguous(), keys.contiguous(), projected, index, padding_mask, terms)
    if "a" in terms:
        scores = scores + queries.transpose(1, 2) @ keys.permute(0, 2, 3, 1)
    return scores


class _PathTerms(torch.autograd.Function):
    """Terms b, c and d."""

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, projected: Tensor, index: Tensor, padding: Tensor, terms: str
    ) -> Tensor:
        batch, width, heads, head_dim = queries.shape
        pairs = (~(padding[:, :, None] | padding[:, None, :])).flatten().nonzero().squeeze(1)
        # In the order of their paths, pairs read `projected` once, from front to back.
        paths, order = index.take(pairs).sort(stable=True)
        pairs = pairs[order]
        ctx.save_for_backward(queries, keys, projected, index, pairs, paths)
        ctx.terms = terms

        queries, keys = queries.flatten(0, 1), keys.flatten(0, 1)
        found = queries.new_empty(len(pairs), heads)
        blocks = row_blocks(2 * heads * head_dim, paths, *_nodes(pairs, width), found)
        for own_paths, sources, targets, result in blocks:
            relations = projected.index_select(0, own_paths)
            as_query, as_key = relations[:, 0], relations[:, -1]
            if "b" in terms:
                products = queries.index_select(0, sources)
                (products.add_(as_query) if "d" in terms else products).mul_(as_key)
            else:
                products = as_query * as_key if "d" in terms else torch.zeros_like(as_query)
            if "c" in terms:
                products.addcmul_(as_query, keys.index_select(0, targets))
            torch.sum(products, dim=2, out=result)
        scores = found.new_zeros(batch * width * width, heads).index_copy_(0, pairs, found)
        return scores.view(batch, width, width, heads).permute(0, 3, 1, 2).contiguous()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, projected, index, pairs, paths = ctx.saved_tensors
        terms, (_, sides, heads, _) = ctx.terms, projected.shape
        grad_pairs = grad.permute(0, 2, 3, 1).reshape(-1, heads).index_select(0, pairs)
        grad = (
            grad.new_zeros(index.numel(), heads).index_copy_(0, pairs, grad_pairs).view(*index.shape, heads)
        )
        grad_queries = grad_keys = None
        if "b" in terms:
            grad_queries = _sum_over_nodes(projected, sides - 1, index, grad)
        if "c" in terms:
            grad_keys = _sum_over_nodes(projected, 0, index.transpose(1, 2), grad.transpose(1, 2))

        # A path's query side meets the keys in term c, and its key side meets the queries in term b.
        sources, targets = _nodes(pairs, index.size(1))
        partners = [(keys * ("c" in terms), targets), (queries * ("b" in terms), sources)]
        partners = partners if sides == 2 else [partners["b" in terms]]
        grad_projected = _sum_over_pairs(partners, paths, grad_pairs, len(projected))
        if "d" in terms:
            wide = torch.promote_types(grad.dtype, torch.float32)
            totals = grad.new_zeros(len(projected), heads, dtype=wide).index_add_(
                0, paths, grad_pairs.to(wide)
            )
            for side in range(2):
                grad_projected[:, side].addcmul_(projected[:, 1 - side], totals.to(grad.dtype)[:, :, None])
        return grad_queries, grad_keys, grad_projected, None, None, None


def _nodes(pairs: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """Turn places in [B, N, N] into the places of their two nodes in [B, N]."""
    return pairs // width, pairs // (width * width) * width + pairs % width


def _sum_over_nodes(projected: Tensor, side: int, index: Tensor, grad: Tensor) -> Tensor:
    """Return the sum over j of `grad[b, i, j, h] * projected[index[b, i, j], side, h]`, as [B, N, H, E]."""
    _, sides, heads, head_dim = projected.shape
    batch, width, _ = index.shape
    rows = (index * sides + side)[:, :, None] * heads + torch.arange(heads, device=index.device)[:, None]
    weights = grad.transpose(2, 3).reshape(-1, width)
    sums = F.embedding_bag(
        rows.reshape(-1, width), projected.detach().view(-1, head_dim), mode="sum", per_sample_weights=weights
    )
    return sums.view(batch, width, heads, head_dim)


def _sum_over_pairs(
    partners: list[tuple[Tensor, Tensor]], paths: Tensor, grad: Tensor, path_count: int
) -> Tensor:
    """For each path, side and head, sum over the path's pairs their gradient times a node's vector.

    Args:
        partners: For each side, the vectors [B, N, H, E] and the node [M] that each pair takes.
        paths: [M], sorted.
        grad: [M, H].
        path_count: P.
    """
    table = torch.stack([vectors for vectors, _ in partners], dim=2)  # [B, N, S, H, E]
    sides, heads, head_dim = table.shape[2:]
    lanes = torch.arange(sides * heads, device=paths.device)
    bounds = torch.searchsorted(paths, torch.arange(path_count + 1, device=paths.device))
    starts, sizes = bounds[:-1], bounds.diff()
    # One bag for each path and lane, laid out in the order of the result.
    offsets = starts[:, None] * len(lanes) + sizes[:, None] * lanes
    ranks = torch.arange(len(paths), device=paths.device) - starts[paths]
    places = offsets.index_select(0, paths).add_(ranks[:, None]).flatten()
    nodes = torch.stack([nodes for _, nodes in partners], dim=1)
    rows = (nodes[:, :, None] * len(lanes) + lanes.view(sides, heads)).flatten()
    sums = F.embedding_bag(
        torch.empty_like(rows).scatter_(0, places, rows),
        table.view(-1, head_dim),
        offsets.flatten(),
        mode="sum",
        per_sample_weights=grad.new_empty(len(rows)).scatter_(0, places, grad.repeat(1, sides).flatten()),
    )
    return sums.view(path_count, sides, heads, head_dim)
