"""Compare the cost of a generated token with that of fairseq's `transformer`.

    python benchmarks/generation.py TREES

The work is that of `fairseq-generate` for a batch: loading it, and the task's `inference_step`, which encodes,
searches and finishes the text. The weights are random, so both models must write exactly as many tokens as the
batch's references have on average. They take turns on the same sentences.
"""

import tempfile
from argparse import Namespace
from pathlib import Path

import stock
from harness import argument_parser, cpu_seconds, spread


def generate(trainer, indices, beam, length):
    search = Namespace(beam=beam, lenpen=0.6, min_len=length, max_len_a=0, max_len_b=length)
    generator = trainer.task.build_generator([trainer.model], search)
    trainer.task.inference_step(generator, [trainer.model], stock.load_batch(trainer, indices))


def main(argv=None):
    parser = argument_parser(__doc__)
    stock.add_arguments(parser)
    parser.add_argument("--batches", type=int, default=3)
    parser.add_argument("--beam", type=int, default=8)
    args = parser.parse_args(argv)

    with tempfile.TemporaryDirectory() as scratch:
        trainer, batches = stock.start_graph_model(args, Path(scratch))
        baseline = stock.start_stock_model(trainer, Path(scratch))
        trainers = {"stock transformer": baseline, args.arch: trainer}
        seconds, tokens = dict.fromkeys(trainers, 0.0), 0
        for trainer in trainers.values():
            trainer.cfg.generation.beam = args.beam
            trainer.model.prepare_for_inference_(trainer.cfg)
            generate(trainer, batches[0], args.beam, 1)
        for indices in spread(batches, args.batches):
            length = round(baseline.task.dataset("train").tgt_sizes[indices].mean()) - 1
            tokens += (length + 1) * len(indices)
            for name, trainer in trainers.items():
                seconds[name] += cpu_seconds(generate, trainer, indices, args.beam, length)

    print(f"{'model':24}{'ms a token':>12}{'over stock':>12}")
    for name, total in seconds.items():
        print(f"{name:24}{total / tokens * 1e3:12.2f}{total / seconds['stock transformer']:12.2f}")


if __name__ == "__main__":
    main()
