"""Write the lecture's reordering task: letters in random places, which only the edges can put back in order."""

import argparse
import json
import random
import string
from pathlib import Path
from typing import Any

LENGTHS = range(3, 11)
LABELS_OF_A_KIND = 5


def make_graph(letters: list[str], generator: random.Random) -> dict[str, Any]:
    """Link each letter to its predecessor with a real edge, and to any other letter with a fake one."""
    count = len(letters)
    places = generator.sample(range(count), count)
    links = [(places[i], "real", places[i - 1]) for i in range(1, count)]
    links += [(place, "fake", (place + generator.randrange(1, count)) % count) for place in places]
    edges = [[source, f"{kind}{generator.randrange(LABELS_OF_A_KIND)}", target] for source, kind, target in links]
    generator.shuffle(edges)
    nodes = [letter for _, letter in sorted(zip(places, letters, strict=True))]
    # Without `order`, a node's position would be its depth in the graph, which hints at the answer.
    return {"nodes": nodes, "edges": edges, "order": list(range(count)), "text": [" ".join(letters)]}


def write_splits(folder: Path, sizes: dict[str, int], seed: int) -> None:
    """Write SPLIT.jsonl and SPLIT.ref. No sequence occurs twice, within a split or across them."""
    generator, seen = random.Random(seed), set[str]()
    folder.mkdir(parents=True, exist_ok=True)
    for split, size in sizes.items():
        graphs: list[dict[str, Any]] = []
        while len(graphs) < size:
            graph = make_graph(generator.choices(string.ascii_lowercase, k=generator.choice(LENGTHS)), generator)
            if graph["text"][0] not in seen:
                seen.add(graph["text"][0])
                graphs.append(graph)
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(graph) + "\n" for graph in graphs))
        (folder / f"{split}.ref").write_text("".join(graph["text"][0] + "\n" for graph in graphs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--train", type=int, required=True, help="training sequences")
    parser.add_argument("--held-out", type=int, required=True, help="validation sequences, and as many for the test")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    write_splits(args.folder, {"test": args.held_out, "valid": args.held_out, "train": args.train}, args.seed)
