"""`fairseq-graph export`: turn checkpoints into a self-contained model folder."""

import argparse
import logging

from fairseq_graph.errors import UserError

__all__ = ["add_arguments", "run"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s CHECKPOINT [CHECKPOINT ...] OUTPUT [--data BIN] [--user-dir DIR]"
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="CHECKPOINT ... OUTPUT",
        help="checkpoints of one run, which are averaged, and then the folder to write",
    )
    parser.add_argument("-o", "--output", help="the folder to write, in place of the last argument")
    parser.add_argument("--data", metavar="BIN", help="the training data's folder (default: the checkpoint's own)")
    parser.add_argument("--user-dir", metavar="DIR", help="the package that registers an encoder of your own")


def run(args: argparse.Namespace) -> None:
    *checkpoints, output = args.paths if args.output is None else [*args.paths, args.output]
    if not checkpoints:
        raise UserError("name the folder to write after the checkpoints, or with --output")
    if output.endswith(".pt"):
        raise UserError(f"{output} is named like a checkpoint; name the folder to write last, or with --output")
    # torch takes seconds to load, which --help and a mistyped command should not wait for.
    from fairseq_graph.inference.checkpoints import import_user_dir
    from fairseq_graph.inference.folder import export

    logging.getLogger().setLevel(logging.WARNING)
    import_user_dir(args.user_dir)
    export(checkpoints, output, data=args.data)
