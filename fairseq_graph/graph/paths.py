"""The shortest label paths between all nodes of a graph, as the tables that the store keeps.

This layout is a storage format: neither it nor the constants below may change.

*Steps.* A path is a sequence of steps. Steps 0 to 4 are the special ones below. An edge with label
id `l` is step `5 + 2l` along its direction and `6 + 2l` against it, so a vocabulary may grow at its end.
The global node is never a relay. An edge from a node to itself is on no shortest path, so it is not seen.

*Ties.* Where a pair has several shortest step sequences, the `MAX_TIED_PATHS` first in lexicographic
order are kept. That choice ignores how nodes are numbered, and every prefix and every suffix of a kept
path is a kept path too, on which the relation encoder relies.

*Ids* are local to a graph of n nodes, T distinct paths and S distinct sets of tied paths. Ids 0 to 4 are
the special steps as paths. The next T are the paths, by length and then in lexicographic order. The
last S are the tied sets.

    field        size               holds
    pairs        n * n              at i * n + j, the id of what leads from node i to node j
    level_sizes  MAX_PATH_LENGTH    the number of paths of 1, 2, ... steps
    prefixes     T                  the id of the path without its last step; 0 for a single step
    steps        T                  the last step
    tie_sizes    S                  the number of paths in each set
    tie_paths    sum of tie_sizes   their ids, set after set
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

__all__ = ["MAX_PATH_LENGTH", "MAX_TIED_PATHS", "PATH_FIELDS", "path_tables", "step_count"]

PATH_FIELDS = ("pairs", "level_sizes", "prefixes", "steps", "tie_sizes", "tie_paths")
MAX_PATH_LENGTH = 8
MAX_TIED_PATHS = 8

SPECIAL_STEPS = 5
SELF, FROM_GLOBAL, TO_GLOBAL, TOO_LONG, NO_PATH = range(SPECIAL_STEPS)

# About how many node pairs are searched together, and how many walks are extended at once.
_WORK_SIZE = 1 << 18


def step_count(edge_label_count: int) -> int:
    """Return the number of different steps for a vocabulary of edge labels."""
    return SPECIAL_STEPS + 2 * edge_label_count


def path_tables(graphs: Sequence[tuple[int, np.ndarray]]) -> list[dict[str, np.ndarray]]:
    """Return a table for each graph, given as its node count and rows of (source, label id, target)."""
    pair_counts = np.array([count * count for count, _ in graphs], dtype=np.int64)
    return [table for group in _slices(pair_counts) for table in _Search(graphs[group]).tables()]


def expand_ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + size)` for each start and size."""
    ranges = np.repeat(starts - _starts(sizes), sizes)
    ranges += np.arange(len(ranges))
    return ranges


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the size of each run of equal, non-negative values."""
    starts = np.flatnonzero(np.concatenate([values[:1] >= 0, values[1:] != values[:-1]]))
    return starts, np.diff(starts, append=len(values))


def _slices(costs: np.ndarray) -> Iterator[slice]:
    """Cut a sequence into slices that cost `_WORK_SIZE` and at most one item more."""
    for start, size in zip(*_runs(_starts(costs) // _WORK_SIZE), strict=True):
        yield slice(start, start + size)


class _Walks(NamedTuple):
    """Shortest walks of one length, sorted by source, target and path."""

    sources: np.ndarray
    targets: np.ndarray
    paths: np.ndarray  # places in `codes`
    codes: np.ndarray  # the distinct paths, sorted by graph and then in lexicographic order


def _merge(parts: list[_Walks]) -> _Walks:
    codes = np.sort(np.concatenate([part.codes for part in parts]))
    codes = codes[_runs(codes)[0]]
    return _Walks(
        np.concatenate([part.sources for part in parts]),
        np.concatenate([part.targets for part in parts]),
        np.concatenate([np.searchsorted(codes, part.codes).astype(np.int32)[part.paths] for part in parts]),
        codes,
    )


class _Search:
    """A breadth-first search from every node of several graphs at once; nodes are numbered across them."""

    def __init__(self, graphs: Sequence[tuple[int, np.ndarray]]) -> None:
        self.sizes = np.array([count for count, _ in graphs], dtype=np.int64)
        first_nodes = _starts(self.sizes)
        edge_lists = [np.asarray(edges, dtype=np.int64).reshape(-1, 3) for _, edges in graphs]
        sources, labels, targets = np.concatenate(edge_lists).T
        shift = np.repeat(first_nodes, [len(edges) for edges in edge_lists])
        self.sources = np.concatenate([sources + shift, targets + shift])
        self.targets = np.concatenate([targets + shift, sources + shift])
        self.steps = np.concatenate([2 * labels, 2 * labels + 1]) + SPECIAL_STEPS
        self.radix = int(self.steps.max(initial=0)) + 1

        self.graph_of = np.repeat(np.arange(len(graphs)), self.sizes)
        self.node_count = len(self.graph_of)
        nodes = np.arange(self.node_count)
        # The pair of nodes u and v is at pairs[rows[u] + v].
        self.rows = _starts(self.sizes[self.graph_of]) - first_nodes[self.graph_of]
        links = coo_matrix((np.ones(len(self.steps)), (self.sources, self.targets)), (self.node_count,) * 2)
        components = connected_components(links, directed=False)[1]
        self.unreached = np.bincount(components)[components] - 1
        connected = [(own[:, None] == own).ravel() for own in np.split(components, first_nodes[1:])]
        self.pairs = np.where(np.concatenate(connected), np.int32(TOO_LONG), np.int32(NO_PATH))
        self.pairs[self.rows + nodes] = SELF

        self.level_sizes = np.zeros((len(graphs), MAX_PATH_LENGTH), dtype=np.int64)
        self.tie_counts = np.zeros(len(graphs), dtype=np.int64)
        # Each field's values, in pieces, with the graph of each value.
        self.found: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in PATH_FIELDS[2:]}

    def tables(self) -> list[dict[str, np.ndarray]]:
        # A path's code is its prefix's place and its last step. Each graph has its own empty path.
        graphs, ids = np.arange(len(self.sizes)), np.zeros(len(self.sizes), dtype=np.int64)
        walks = self._keep(self.sources, self.targets, self.graph_of[self.sources] * self.radix + self.steps)
        self.sources, self.targets = walks.sources, walks.targets
        self.steps = walks.codes[walks.paths] % self.radix
        for level in range(MAX_PATH_LENGTH):
            prefixes, steps = np.divmod(walks.codes, self.radix)
            graphs = graphs[prefixes]
            self.found["prefixes"].append((graphs, ids[prefixes]))
            self.found["steps"].append((graphs, steps))
            counts = np.bincount(graphs, minlength=len(self.sizes))
            ids = expand_ranges(SPECIAL_STEPS + self.level_sizes.sum(1), counts).astype(np.int32)
            self.level_sizes[:, level] = counts
            self._record(walks, graphs.astype(np.int32), ids)
            if level + 1 == MAX_PATH_LENGTH or not self.unreached.any():
                break
            walks = _merge(list(self._extend(walks)))

        fields = {name: self._by_graph(pieces) for name, pieces in self.found.items()}
        fields["level_sizes"] = list(self.level_sizes)
        fields["pairs"] = np.split(self.pairs, np.cumsum(self.sizes**2)[:-1])
        for graph in np.flatnonzero(self.tie_counts):
            pairs = fields["pairs"][graph]
            pairs[pairs < 0] = SPECIAL_STEPS + self.level_sizes[graph].sum() + ~pairs[pairs < 0]
        return [{name: fields[name][graph] for name in PATH_FIELDS} for graph in range(len(self.sizes))]

    def _extend(self, walks: _Walks) -> Iterator[_Walks]:
        """Add one edge to each walk, for a few sources at a time."""
        degrees = np.bincount(self.sources, minlength=self.node_count)
        first_edges = _starts(degrees)
        fanouts = degrees[walks.targets] * (self.unreached[walks.sources] > 0)
        starts, sizes = _runs(walks.sources)
        for group in _slices(np.add.reduceat(fanouts, starts)):
            part = slice(starts[group.start], starts[group.start] + sizes[group].sum())
            edges = expand_ranges(first_edges[walks.targets[part]], fanouts[part])
            sources = np.repeat(walks.sources[part], fanouts[part])
            prefixes = walks.paths[part].astype(np.int64)
            codes = np.repeat(prefixes * self.radix, fanouts[part]) + self.steps[edges]
            yield self._keep(sources, self.targets[edges], codes)

    def _keep(self, sources: np.ndarray, targets: np.ndarray, codes: np.ndarray) -> _Walks:
        """Keep the first few distinct codes of each pair not yet reached."""
        new = np.flatnonzero(self.pairs[self.rows[sources] + targets] == TOO_LONG)
        codes, ranks = np.unique(codes[new], return_inverse=True)  # ranks let one integer be the sort key
        keys = np.sort((sources[new].astype(np.int64) * self.node_count + targets[new]) * len(codes) + ranks)
        pairs, ranks = np.divmod(keys[_runs(keys)[0]], max(len(codes), 1))
        starts, sizes = _runs(pairs)
        kept = expand_ranges(starts, np.minimum(sizes, MAX_TIED_PATHS))
        used = np.bincount(ranks[kept], minlength=len(codes)) > 0
        sources, targets = (nodes.astype(np.int32) for nodes in np.divmod(pairs[kept], self.node_count))
        return _Walks(sources, targets, (np.cumsum(used, dtype=np.int32) - 1)[ranks[kept]], codes[used])

    def _record(self, walks: _Walks, graphs: np.ndarray, ids: np.ndarray) -> None:
        """Point each pair at its path, or for now at the complement of its tied set's number."""
        places = self.rows[walks.sources] + walks.targets
        starts, sizes = _runs(places)
        places = places[starts]
        self.pairs[places] = ids[walks.paths[starts]]
        self.unreached -= np.bincount(walks.sources[starts], minlength=self.node_count)

        places, starts, sizes = places[sizes > 1], starts[sizes > 1], sizes[sizes > 1]
        members = np.full((len(starts), MAX_TIED_PATHS), -1, dtype=np.int32)
        members[np.arange(MAX_TIED_PATHS) < sizes[:, None]] = walks.paths[expand_ranges(starts, sizes)]
        order = np.lexsort(members.T[::-1])
        members = members[order]
        distinct = np.diff(members, axis=0, prepend=np.int32(-1)).any(1)
        members = members[distinct]
        counts = np.bincount(graphs[members[:, 0]], minlength=len(self.sizes))
        self.pairs[places[order]] = ~expand_ranges(self.tie_counts, counts)[np.cumsum(distinct) - 1]
        self.tie_counts += counts
        paths = members[members >= 0]
        self.found["tie_sizes"].append((graphs[members[:, 0]], (members >= 0).sum(1)))
        self.found["tie_paths"].append((graphs[paths], ids[paths]))

    def _by_graph(self, pieces: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        graphs, values = map(np.concatenate, zip(*pieces, strict=True))
        ends = np.cumsum(np.bincount(graphs, minlength=len(self.sizes)))
        return np.split(values[np.argsort(graphs, kind="stable")], ends[:-1])
