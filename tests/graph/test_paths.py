from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.graph import paths
from fairseq_graph.graph.paths import MAX_TIED_PATHS, PATH_FIELDS, path_tables
from tests.relations.graphs import CHAIN, MIXED, NO_PATH, SELF, TOO_LONG, graph, shortest_paths


def decode(table, count):
    """Read a table as the module's docstring says."""
    known = [[(step,)] for step in range(5)]
    for prefix, step in zip(table["prefixes"], table["steps"], strict=True):
        known.append([(*(known[prefix][0] if prefix else ()), step)])
    lengths = [len(path) for (path,) in known[5:]]
    assert lengths == np.repeat(np.arange(1, 9), table["level_sizes"]).tolist()
    members = iter(table["tie_paths"])
    known += [[known[next(members)][0] for _ in range(size)] for size in table["tie_sizes"]]
    return {(i, j): known[table["pairs"][i * count + j]] for i, j in product(range(count), repeat=2)}


def table_of(one):
    return decode(path_tables([one])[0], one[0])


@st.composite
def graphs(draw):
    count = draw(st.integers(1, 12))
    node = st.integers(0, count - 1)
    backbone = [(n, draw(st.integers(0, 1)), n + 1) for n in range(draw(node))]
    label = st.sampled_from([0, 1, 2, 70_000])
    return graph(count, *backbone, *draw(st.lists(st.tuples(node, label, node), max_size=14)))


@given(st.lists(graphs(), min_size=1, max_size=3))
def test_tables_hold_the_paths_that_networkx_finds(chunk):
    for one, table in zip(chunk, path_tables(chunk), strict=True):
        assert tuple(table) == PATH_FIELDS
        assert decode(table, one[0]) == shortest_paths(*one)


@given(st.lists(graphs(), min_size=2, max_size=4), st.sampled_from([3, 100, 1 << 18]))
def test_a_table_depends_neither_on_its_chunk_nor_on_how_work_is_cut(chunk, work_size):
    alone = [path_tables([one])[0] for one in chunk]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "_WORK_SIZE", work_size)
        np.testing.assert_equal(path_tables(chunk), alone)


@given(graphs())
def test_kept_paths_hold_their_own_prefixes_and_suffixes(one):
    kept = {path for tied in table_of(one).values() for path in tied}
    assert all(path[1:] in kept and path[:-1] in kept for path in kept if len(path) > 1)


def test_the_stored_layout_is_frozen():
    (table,) = path_tables([graph(4, (0, 0, 1), (0, 1, 1), (1, 0, 2))])
    assert {name: array.tolist() for name, array in table.items()} == {
        "pairs": [0, 13, 15, 4, 14, 0, 5, 4, 16, 6, 0, 4, 4, 4, 4, 0],
        "level_sizes": [4, 4, 0, 0, 0, 0, 0, 0],
        "prefixes": [0, 0, 0, 0, 5, 6, 6, 7],
        "steps": [5, 6, 7, 8, 5, 6, 8, 5],
        "tie_sizes": [2, 2, 2, 2],
        "tie_paths": [5, 7, 6, 8, 9, 12, 10, 11],
    }


def test_special_pairs():
    chain = table_of(CHAIN)
    assert len(chain[0, 8][0]) == 8
    assert chain[0, 9] == chain[10, 0] == [(TOO_LONG,)]
    loop = table_of(graph(2, (0, 0, 0)))
    assert (loop[0, 0], loop[0, 1]) == ([(SELF,)], [(NO_PATH,)])


def test_empty_inputs():
    assert path_tables([]) == []
    assert len(path_tables([graph(0)])[0]["pairs"]) == 0
    np.testing.assert_equal(path_tables([graph(0), *MIXED])[1:], path_tables(MIXED))


def test_ties_are_capped_in_a_grid_and_among_parallel_edges():
    right = [(n, n % 5, n + 1) for n in range(144) if n % 12 < 11]
    grid = table_of(graph(144, *right, *[(n, 5 + n % 7, n + 12) for n in range(132)]))
    assert max(map(len, grid.values())) == len(grid[0, 4 * 12 + 4]) == MAX_TIED_PATHS
    bundle = table_of(graph(3, *[(n, label, n + 1) for n in range(2) for label in range(20_000)]))
    assert bundle[0, 2] == [(5, 5 + 2 * label) for label in range(MAX_TIED_PATHS)]


def test_a_clique_has_only_single_steps():
    (table,) = path_tables([graph(400, *[(i, 0, j) for i, j in combinations(range(400), 2)])])
    assert table["steps"].tolist() == [5, 6]
    assert np.bincount(table["pairs"]).tolist() == [400, 0, 0, 0, 0, 79_800, 79_800]
