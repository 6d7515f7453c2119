"""Merge the path tables of a batch, so that each distinct path is encoded once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from fairseq_graph.graph.paths import (
    FROM_GLOBAL,
    MAX_PATH_LENGTH,
    SELF,
    SPECIAL_STEPS,
    TO_GLOBAL,
    expand_ranges,
)

__all__ = ["collate_paths"]


def collate_paths(tables: Sequence[Mapping[str, np.ndarray]], node_counts: Sequence[int]) -> dict[str, Any]:
    """Return the input of `RelationEncoder` for graphs padded on the right, the global node first.

    The batch's P distinct paths are sorted by length. Path 0 is the empty one, and stands for padding.
    They hold each other's prefixes and suffixes, so they are the nodes of two tries, one for each reading
    direction d. A *state* is a node of either: state 2p + d is path p, read in direction d.

    Returns:
        index: [B, N, N], the path from each position to each other; P + s for tied set s.
        steps: [L], the steps that occur, which are also paths 1 to L.
        inputs: [2P], for each state 2l + d, where `steps[l]` is the step that it reads last.
        parents: The states that others continue, by length and then by direction.
        slots: [2P], the place of each state's parent among the parents of that length.
        levels: For each length from 1, the numbers of paths, forward parents and backward parents.
            These are plain integers, so that reading them never waits for a GPU.
        tied_pairs: The places of tied sets in the flattened index.
        tie_sizes: [S], the number of paths in each set.
        tie_paths: Those paths, set after set.
    """

    def joined(name: str) -> np.ndarray:
        return np.concatenate([table[name] for table in tables], dtype=np.int64, casting="unsafe")

    def sizes(name: str) -> np.ndarray:
        return np.array([len(table[name]) for table in tables])

    # The ids of all graphs are laid end to end; `merged` maps them to the batch's.
    path_counts, tie_counts = sizes("steps"), sizes("tie_sizes")
    id_counts = SPECIAL_STEPS + path_counts + tie_counts
    first_ids = np.cumsum(id_counts) - id_counts
    merged = np.zeros(id_counts.sum(), dtype=np.int64)
    merged[first_ids[:, None] + np.arange(SPECIAL_STEPS)] = 1 + np.arange(SPECIAL_STEPS)
    paths = _merge_tries(
        merged,
        ids=expand_ranges(first_ids + SPECIAL_STEPS, path_counts),
        prefixes=joined("prefixes") + np.repeat(first_ids, path_counts),
        steps=joined("steps"),
        lengths=np.repeat(np.tile(np.arange(1, MAX_PATH_LENGTH + 1), len(tables)), joined("level_sizes")),
    )
    path_count = len(paths["slots"]) // 2
    ties = expand_ranges(first_ids + SPECIAL_STEPS + path_counts, tie_counts)
    merged[ties] = path_count + np.arange(len(ties))

    width = int(max(node_counts)) + 1
    index = np.zeros((len(tables), width, width), dtype=np.int64)
    for square, table, first, count in zip(index, tables, first_ids, map(int, node_counts), strict=True):
        square[0, 0] = 1 + SELF
        square[0, 1 : count + 1] = 1 + FROM_GLOBAL
        square[1 : count + 1, 0] = 1 + TO_GLOBAL
        square[1 : count + 1, 1 : count + 1] = merged[first:][table["pairs"]].reshape(count, count)
    paths |= {
        "index": index,
        "tied_pairs": np.flatnonzero(index >= path_count),
        "tie_sizes": joined("tie_sizes"),
        "tie_paths": merged[joined("tie_paths") + np.repeat(first_ids, sizes("tie_paths"))],
    }
    return {name: value if name == "levels" else torch.from_numpy(value) for name, value in paths.items()}


def _merge_tries(
    merged: np.ndarray, *, ids: np.ndarray, prefixes: np.ndarray, steps: np.ndarray, lengths: np.ndarray
) -> dict[str, Any]:
    """Number the distinct paths, one length at a time, and write their numbers to `merged[ids]`."""
    alphabet = np.union1d(np.arange(SPECIAL_STEPS), steps[lengths == 1])
    letters, radix = np.searchsorted(alphabet, steps), len(alphabet)
    merged[ids[lengths == 1]] = 1 + letters[lengths == 1]

    # Of the paths of one length: the code (prefix and last letter), the first letter and the suffix.
    codes, firsts, suffixes = np.arange(radix), np.arange(radix), np.zeros(radix, dtype=np.int64)
    inputs, slots = [np.arange(2), np.arange(2 * radix)], [np.tile(np.arange(2), 1 + radix)]
    parents, levels = [np.arange(2)], [(radix, 1, 1)]
    start = 1
    for length in range(2, lengths.max(initial=0) + 1):
        chosen = np.flatnonzero(lengths == length)
        longer, ranks = np.unique(merged[prefixes[chosen]] * radix + letters[chosen], return_inverse=True)
        merged[ids[chosen]] = start + len(codes) + ranks
        own_prefixes, lasts = np.divmod(longer, radix)
        firsts = firsts[own_prefixes - start]
        suffixes = start + np.searchsorted(codes, suffixes[own_prefixes - start] * radix + lasts)

        forward, forward_slots = np.unique(own_prefixes, return_inverse=True)
        backward, backward_slots = np.unique(suffixes, return_inverse=True)
        inputs.append(np.stack([2 * lasts, 2 * firsts + 1], axis=1).ravel())
        slots.append(np.stack([forward_slots, len(forward) + backward_slots], axis=1).ravel())
        parents += [2 * forward, 2 * backward + 1]
        levels.append((len(longer), len(forward), len(backward)))
        start, codes = start + len(codes), longer
    return {
        "steps": alphabet,
        "inputs": np.concatenate(inputs),
        "parents": np.concatenate(parents),
        "slots": np.concatenate(slots),
        "levels": tuple(levels),
    }
