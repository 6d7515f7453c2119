"""The scores of Eq. 3 in plain torch, on any device, with no vector kept for each pair of nodes."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from fairseq_graph.modules.blocks import row_blocks

__all__ = ["relation_scores"]

# Paths projected at once. Smaller blocks cost more calls; larger ones leave the cache and cause page faults.
CPU_PATH_BLOCK = 2048
GPU_PATH_BLOCK = 1 << 17


def relation_scores(
    queries: Tensor,
    keys: Tensor,
    vectors: Tensor,
    folded: Tensor,
    index: Tensor,
    padding_mask: Tensor,
    terms: str,
) -> Tensor:
    """Return the sum of the chosen terms, as [B, H, N, N]. Scores that involve padding mean nothing.

    Args:
        queries: [B, N, H, E].
        keys: [B, N, H, E].
        vectors: [P, R], the encoded paths.
        folded: [S * H * E, R]. It projects a path to S sides: a query if term c or d is on, then a key
            if term b or d is.
        index: [B, N, N], the path of each pair.
        padding_mask: [B, N], true at padding.
        terms: Letters of "abcd", with at least one of b, c and d.
    """
    batch, width, heads, head_dim = queries.shape
    pairs = (~(padding_mask[:, :, None] | padding_mask[:, None, :])).flatten().nonzero().squeeze(1)
    paths, order = index.take(pairs).sort(stable=True)
    pairs = pairs[order]
    # Nodes are laid out as [N, B], so that term a can multiply them without keeping a copy.
    nodes = torch.stack([keys.transpose(0, 1), queries.transpose(0, 1)]).flatten(1, 2)
    graphs = pairs // (width * width)
    sources, targets = pairs // width % width * batch + graphs, pairs % width * batch + graphs

    size = CPU_PATH_BLOCK if vectors.is_cpu else GPU_PATH_BLOCK
    cuts = torch.bincount(paths // size, minlength=-(-len(vectors) // size)).tolist()
    pair_blocks = torch.stack([paths % size, sources, targets]).split(cuts, dim=1)
    found = [
        _PathTerms.apply(nodes, F.linear(block, folded).unflatten(1, (-1, heads, head_dim)), *own, terms)
        for block, own in zip(vectors.split(size), pair_blocks, strict=True)
    ]
    scores = queries.new_zeros(index.numel(), heads).index_put_((pairs,), torch.cat(found))
    scores = scores.view(batch, width, width, heads).permute(0, 3, 1, 2)
    if "a" in terms:
        keys, queries = nodes.view(2, width, batch, heads, head_dim).permute(0, 2, 3, 1, 4)
        scores = queries @ keys.mT + scores
    return scores


class _PathTerms(torch.autograd.Function):
    """Terms b, c and d of M pairs sorted by path, as [M, H].

    `nodes` [2, N * B, H, E] holds the keys and then the queries, which are what the two sides of
    `projected` [P, S, H, E] meet. Each gradient is a weighted sum of rows, which `embedding_bag`
    takes without gathering them.
    """

    @staticmethod
    def forward(
        ctx: Any,
        nodes: Tensor,
        projected: Tensor,
        paths: Tensor,
        sources: Tensor,
        targets: Tensor,
        terms: str,
    ) -> Tensor:
        ctx.save_for_backward(nodes, projected, paths, sources, targets)
        ctx.terms = terms
        keys, queries = nodes
        scores = nodes.new_empty(len(paths), nodes.size(2))
        for path, source, target, result in row_blocks(projected[0].numel(), paths, sources, targets, scores):
            relations = projected.index_select(0, path)
            as_query, as_key = relations[:, 0], relations[:, -1]
            if "b" in terms:
                products = queries.index_select(0, source)
                (products.add_(as_query) if "d" in terms else products).mul_(as_key)
            else:
                products = as_query * as_key if "d" in terms else torch.zeros_like(as_query)
            if "c" in terms:
                products.addcmul_(as_query, keys.index_select(0, target))
            torch.sum(products, dim=2, out=result)
        return scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        nodes, projected, paths, sources, targets = ctx.saved_tensors
        path_count, sides, heads, _ = projected.shape
        grad_nodes, grad_projected = torch.zeros_like(nodes), torch.empty_like(projected)
        if "d" in ctx.terms:
            # Thousands of pairs may share a path, which is too many to add up in half precision.
            wide = grad.to(torch.promote_types(grad.dtype, torch.float32))
            totals = wide.new_zeros(path_count, heads).index_add_(0, paths, wide).to(grad.dtype)[:, :, None]
        for half, (term, side, partners) in enumerate([("c", 0, targets), ("b", sides - 1, sources)]):
            if term in ctx.terms:
                groups, order = partners.sort(stable=True)
                rows = paths[order] * sides + side
                grad_nodes[half] = _sum_rows(projected, rows, grad.index_select(0, order), groups, nodes.size(1))
                sums = _sum_rows(nodes[half], partners, grad, paths, path_count)
                if "d" in ctx.terms:
                    torch.addcmul(sums, projected[:, 1 - side], totals, out=grad_projected[:, side])
                else:
                    grad_projected[:, side] = sums
            elif "d" in ctx.terms:
                torch.mul(projected[:, 1 - side], totals, out=grad_projected[:, side])
        return grad_nodes, grad_projected, None, None, None, None


def _sum_rows(table: Tensor, rows: Tensor, weights: Tensor, groups: Tensor, group_count: int) -> Tensor:
    """Sum `weights[m, h] * table[rows[m], h]` over the m of each of the sorted groups, as [groups, H, E]."""
    heads, head_dim = table.shape[-2:]
    head = torch.arange(heads, device=rows.device)[:, None]
    starts = torch.searchsorted(groups, torch.arange(group_count, device=rows.device))
    sums = F.embedding_bag(
        (rows * heads + head).flatten(),
        table.detach().view(-1, head_dim),
        (starts + head * len(rows)).flatten(),
        mode="sum",
        per_sample_weights=weights.T.flatten(),
    )
    return sums.view(heads, group_count, head_dim).transpose(0, 1)
