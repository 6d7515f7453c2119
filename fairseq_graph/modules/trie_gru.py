"""A bidirectional GRU over the prefix and suffix tries of `collate_paths`.

The recurrent product is taken once for each state that has children, not once for each child. Those states
are kept for the backward pass, which recomputes the gates in blocks that stay in cache. A CPU recomputes the
product too, which takes three times their memory; a GPU keeps it, to save launches.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from fairseq_graph.modules.blocks import row_blocks

__all__ = ["trie_gru"]


def trie_gru(step_gates: Tensor, weight: Tensor, bias: Tensor, paths: Mapping[str, Any]) -> Tensor:
    """Return the last state of each direction for every path, as [P, 2 * hidden].

    Args:
        step_gates: [L, 2 * 3 * hidden], the input half of each direction's gates for `paths["steps"]`.
        weight: [2, 3 * hidden, hidden], the recurrent weights, with gates in the order of `nn.GRU`.
        bias: [2, 3 * hidden].
        paths: The result of `collate_paths`.
    """
    dtype = step_gates.dtype
    return _TrieGRU.apply(step_gates.view(-1, weight.size(1)), weight.to(dtype), bias.to(dtype), paths)


class _Level(NamedTuple):
    """The states of all paths of one length."""

    rows: slice
    inputs: Tensor
    slots: Tensor
    parents: Tensor
    directions: tuple[slice, slice]  # of the parents


def _levels(paths: Mapping[str, Any]) -> Iterator[_Level]:
    row, parent = 2, 0
    for size, forward, backward in paths["levels"]:
        rows = slice(row, row + 2 * size)
        parents = paths["parents"][parent : parent + forward + backward]
        directions = slice(forward), slice(forward, None)
        yield _Level(rows, paths["inputs"][rows], paths["slots"][rows], parents, directions)
        row, parent = rows.stop, parent + len(parents)


def _recurrent(previous: Tensor, weight: Tensor, bias: Tensor, level: _Level) -> Tensor:
    """Return the recurrent half of the gates, for the parents of a level."""
    recurrent = previous.new_empty(len(previous), weight.size(1))
    for side, part in enumerate(level.directions):
        torch.addmm(bias[side], previous[part], weight[side].T, out=recurrent[part])
    return recurrent


def _gates(step_gates: Tensor, recurrent: Tensor, inputs: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
    """Return the reset, update and candidate values side by side, and the candidate's recurrent half."""
    hidden = recurrent.size(1) // 3
    gates, own = step_gates.index_select(0, inputs), recurrent.index_select(0, slots)
    gates[:, : 2 * hidden].add_(own[:, : 2 * hidden]).sigmoid_()
    gates[:, 2 * hidden :].addcmul_(gates[:, :hidden], own[:, 2 * hidden :]).tanh_()
    return gates, own[:, 2 * hidden :]


class _TrieGRU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, step_gates: Tensor, weight: Tensor, bias: Tensor, paths: Mapping[str, Any]) -> Tensor:
        hidden = weight.size(2)
        vectors = step_gates.new_empty(len(paths["slots"]) // 2, 2 * hidden)
        vectors[0] = 0
        states = vectors.view(-1, hidden)
        ctx.levels, saved = list(_levels(paths)), []
        for level in ctx.levels:
            previous = states.index_select(0, level.parents)
            recurrent = _recurrent(previous, weight, bias, level)
            saved += [previous, None if recurrent.is_cpu else recurrent]
            for inputs, slots, result in row_blocks(3 * hidden, level.inputs, level.slots, states[level.rows]):
                _, update, candidate = _gates(step_gates, recurrent, inputs, slots)[0].chunk(3, dim=1)
                torch.lerp(candidate, previous.index_select(0, slots), update, out=result)
        ctx.save_for_backward(step_gates, weight, bias, *saved)
        return vectors

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_vectors: Tensor) -> tuple[Tensor | None, ...]:
        step_gates, weight, bias, *saved = ctx.saved_tensors
        hidden, dtype = weight.size(2), weight.dtype
        grad_states = grad_vectors.reshape(-1, hidden)
        # Thousands of states share a step, which is too many to add up in half precision.
        wide = torch.promote_types(dtype, torch.float32)
        grad_steps, grad_weight = (torch.zeros_like(value, dtype=wide) for value in (step_gates, weight))
        grad_bias = grad_weight.new_zeros(2, 3 * hidden)
        from_children = None
        for level in reversed(ctx.levels):
            recurrent, previous = saved.pop(), saved.pop()
            if recurrent is None:
                recurrent = _recurrent(previous, weight, bias, level)
            grad_level = grad_states[level.rows]
            if from_children is not None:
                grad_level = grad_level.index_add(0, from_children[0] - level.rows.start, from_children[1])
            grad_previous = torch.zeros_like(previous, dtype=wide)
            grad_recurrent = torch.zeros_like(recurrent, dtype=wide)
            for inputs, slots, grad in row_blocks(3 * hidden, level.inputs, level.slots, grad_level):
                gates, own_candidate = _gates(step_gates, recurrent, inputs, slots)
                reset, update, candidate = gates.chunk(3, dim=1)
                grad_gates = torch.empty_like(gates)
                grad_reset, grad_update, grad_candidate = grad_gates.chunk(3, dim=1)
                kept = grad * update
                grad_previous.index_add_(0, slots, kept.to(wide))
                replaced = grad - kept
                torch.mul(previous.index_select(0, slots).sub_(candidate).mul_(update), replaced, out=grad_update)
                torch.addcmul(replaced, replaced * candidate, candidate, value=-1, out=grad_candidate)
                through_reset = grad_candidate * reset
                own_candidate.mul_(through_reset)
                torch.addcmul(own_candidate, own_candidate, reset, value=-1, out=grad_reset)
                grad_steps.index_add_(0, inputs, grad_gates.to(wide))
                grad_candidate.copy_(through_reset)
                grad_recurrent.index_add_(0, slots, grad_gates.to(wide))
            for side, part in enumerate(level.directions):
                grad_bias[side] += grad_recurrent[part].sum(0)
                grad = grad_recurrent[part].to(dtype)
                grad_weight[side] += grad.T @ previous[part]
                grad_previous[part] += grad @ weight[side]
            from_children = level.parents, grad_previous.to(dtype)
        return grad_steps.to(dtype), grad_weight.to(dtype), grad_bias.to(dtype), None
