"""Compare a whole training update with that of fairseq's `transformer`, and with loading its batch.

    python benchmarks/update.py TREES

An update is `Trainer.train_step`: forward, backward, clipping and Adam. The models take turns on the same sentences,
in batches from evenly spaced quantiles of size, after one update each that is not timed.
"""

import tempfile
from pathlib import Path

import numpy as np
import stock
from harness import argument_parser, cpu_seconds, spread


def main(argv=None):
    parser = argument_parser(__doc__)
    stock.add_arguments(parser)
    parser.add_argument("--batches", type=int, default=8)
    parser.add_argument("--relation-dims", type=int, nargs="+", default=[256, 64])
    parser.add_argument("--label-smoothing", type=float, default=0.0)
    args = parser.parse_args(argv)

    with tempfile.TemporaryDirectory() as scratch:
        folder, trainers = Path(scratch), {}
        for dim in args.relation_dims:
            flags = "--relation-dim", dim, "--label-smoothing", args.label_smoothing
            trainer, batches = stock.start_graph_model(args, folder, *flags)
            trainers[f"--relation-dim {dim}"] = trainer
        trainers = {"stock transformer": stock.start_stock_model(trainer, folder)} | trainers

        seconds = {name: np.zeros(2) for name in trainers}
        for trainer in trainers.values():
            trainer.train_step([stock.load_batch(trainer, batches[0])])
        for indices in spread(batches, args.batches):
            for name, trainer in trainers.items():
                loading = cpu_seconds(stock.load_batch, trainer, indices)
                seconds[name] += loading, cpu_seconds(trainer.train_step, [stock.load_batch(trainer, indices)])

    print(f"{'model':22}{'M weights':>10}{'s an update':>13}{'over stock':>12}{'loading share':>15}")
    for name, (loading, update) in seconds.items():
        weights = sum(parameter.numel() for parameter in trainers[name].model.parameters())
        ratio = update / seconds["stock transformer"][1]
        print(f"{name:22}{weights / 1e6:10.1f}{update / args.batches:13.2f}{ratio:12.2f}{loading / update:15.2%}")


if __name__ == "__main__":
    main()
