"""Compare preprocessing with a networkx search for each pair of nodes, and two workers with one.

    python benchmarks/preprocessing.py [--trees FILE]

Preprocessing is all that `fairseq-preprocess` does after its imports: reading, checking, counting, searching and
writing. networkx only searches, in a sample of the trees. The figure for two workers needs two idle cores.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
from harness import argument_parser, cpu_seconds, preprocess_trees
from random_trees import write_trees

from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.store import Store, store_path

SEARCHES = {
    "all_shortest_paths": lambda network, pair: list(nx.all_shortest_paths(network, *pair)),
    "shortest_path": lambda network, pair: [nx.shortest_path(network, *pair)],
}


def machine_speed_up():
    """What a second process can gain at best: virtual cores often share a real one."""
    seconds = []
    for count in (1, 2):
        start = time.perf_counter()
        loop = "sum(len({number: number}) for number in range(10_000_000))"
        for process in [subprocess.Popen([sys.executable, "-c", loop]) for _ in range(count)]:
            process.wait()
        seconds.append(time.perf_counter() - start)
    return 2 * seconds[0] / seconds[1]


def label_paths(graph, search):
    network = nx.DiGraph()
    network.add_nodes_from(range(len(graph.nodes)))
    for source, label, target in graph.edges:
        network.add_edge(source, target, label=label)
        network.add_edge(target, source, label=f"{label}-reversed")
    for part in nx.weakly_connected_components(network):
        for pair in product(part, repeat=2):
            for path in search(network, pair):
                yield [network[a][b]["label"] for a, b in nx.utils.pairwise(path)]


def timed_run(trees, destination, workers):
    """Return the wall time, the CPU time of this process, and that of its workers."""

    def clocks():
        return np.array([time.perf_counter(), time.process_time(), sum(os.times()[2:4])])

    start = clocks()
    preprocess_trees(trees, destination, "--workers", workers)
    return clocks() - start


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def main(argv=None):
    parser = argument_parser(__doc__)
    parser.add_argument("--trees", type=Path, help="a deptree file (default: random trees)")
    parser.add_argument("--count", type=int, default=23_000, help="the number of random trees")
    parser.add_argument("--sample", type=int, default=100, help="the number of trees that networkx searches")
    args = parser.parse_args(argv)

    with tempfile.TemporaryDirectory() as scratch:
        trees, one, two = (Path(scratch, name) for name in ("trees", "one", "two"))
        if args.trees is None:
            write_trees(trees, args.count)
        wall, cpu, _ = timed_run(args.trees or trees, one, 1)
        two_wall, two_main, two_workers = timed_run(args.trees or trees, two, 2)
        store = Store(store_path(one, "train"), Manifest.load(one).fingerprint)
        pairs = int(np.square(store.node_counts).sum())
        print(f"{len(store):,} trees, {pairs:,} pairs: {cpu:.1f} s of CPU, {len(store) / cpu:,.0f} trees a second")
        print(f"store: {store.path.stat().st_size / pairs:.1f} bytes a pair, with labels and text")

        # The search's cost follows the pairs, so the sample is scaled up by them.
        sample = [store[index].graph for index in range(0, len(store), max(len(store) // args.sample, 1))]
        scale = pairs / sum(len(graph.nodes) ** 2 for graph in sample)
        for name, search in SEARCHES.items():
            seconds = scale * sum(cpu_seconds(list, label_paths(graph, search)) for graph in sample)
            print(f"networkx {name}: {len(store) / seconds:,.0f} trees a second; speed-up {seconds / cpu:.1f}")

        print(f"two workers: the same bytes: {contents(one) == contents(two)}; speed-up {wall / two_wall:.2f}")
        print(f"  one worker got {cpu / wall:.2f} of a core, and two got {(two_main + two_workers) / two_wall:.2f}")
        serial, bound = two_main / (two_main + two_workers), cpu / (two_main + two_workers / 2)
        print(f"  main process: {serial:.1%} of the CPU time; were it all serial, the speed-up would be {bound:.2f}")
        print(f"  two independent loops run {machine_speed_up():.2f} times as fast as one on this machine")


if __name__ == "__main__":
    main()
