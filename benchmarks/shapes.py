"""Measure the time and memory of the fullest batch that `--max-tokens` allows, for graphs of many shapes.

    python benchmarks/shapes.py [--max-tokens 20000] [--shapes 50x65 500x650]

A shape is nodes x target tokens, and shapes joined by + alternate in one batch. The work is loading the batch, and the
task's forward and backward pass. Memory is the peak of the tensors that it allocates, so it leaves out the weights,
their gradients and the optimizer's state.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import GRAPH_MODEL, argument_parser, peak_tensor_bytes, preprocess_trees, start_training
from random_trees import write_trees

SHAPES = ["1x1", "2x300", "2x300+48x5", "12x16", "25x33", "50x65", "100x130", "200x260", "500x650"]


def write_corpus(path, shapes, max_tokens):
    """Write a run of trees for each shape that is long enough to fill a batch, then ordinary ones for a vocabulary."""
    part, places, start = path.with_suffix(".part"), [], 0
    with path.open("w", encoding="utf-8") as file:
        for sizes in shapes:
            count = 1 + max_tokens // min(nodes**2 + tokens for nodes, tokens in sizes)
            write_trees(part, count, sizes=sizes)
            file.write(part.read_text(encoding="utf-8"))
            places.append(np.arange(start, start + count))
            start += count
        write_trees(part, max_tokens // 10)
        file.write(part.read_text(encoding="utf-8"))
    return places


def main(argv=None):
    parser = argument_parser(__doc__)
    parser.add_argument("--arch", default="graph_transformer")
    parser.add_argument("--max-tokens", type=int, default=20_000)
    parser.add_argument("--shapes", nargs="+", default=SHAPES)
    args = parser.parse_args(argv)
    shapes = [[tuple(map(int, size.split("x"))) for size in shape.split("+")] for shape in args.shapes]

    with tempfile.TemporaryDirectory() as scratch:
        trees, data = Path(scratch, "trees"), Path(scratch, "bin")
        places = write_corpus(trees, shapes, args.max_tokens)
        preprocess_trees(trees, data)
        trainer, _ = start_training(data, *GRAPH_MODEL, "--arch", args.arch, "--max-tokens", args.max_tokens)
        dataset = trainer.task.dataset("train")

        def step(indices):
            sample = dataset.collater([dataset[index] for index in indices])
            trainer.task.train_step(sample, trainer.model, trainer.criterion, trainer.optimizer, 0)

        step([len(dataset) - 1])  # allocates the gradients
        print(f"{'shape':>11}{'graphs':>8}{'cost':>9}{'CPU s':>8}{'peak MB':>9}{'kB a unit of cost':>19}")
        for shape, own in zip(args.shapes, places, strict=True):
            batch = dataset.batch_by_size(own, args.max_tokens)[0]
            start = time.process_time()
            peak = peak_tensor_bytes(step, batch)
            seconds, cost = time.process_time() - start, dataset.costs[batch].sum()
            print(f"{shape:>11}{len(batch):8}{cost:9,}{seconds:8.1f}{peak / 1e6:9.0f}{peak / cost / 1e3:19.1f}")


if __name__ == "__main__":
    main()
