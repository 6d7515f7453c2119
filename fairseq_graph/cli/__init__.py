"""The `fairseq-graph` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from fairseq_graph.errors import UserError

__all__ = ["main"]

COMMANDS = {
    "demo": "train and test a small model on a built-in corpus",
    "convert": "print each graph of a file as one line of JSON",
    "stats": "print the size and shape of a corpus",
    "export": "turn checkpoints into a self-contained model folder",
    "generate": "turn graphs into text with an exported model",
    "label": "add semantic roles to parsed sentences with an exported labeller",
    "probe": "plot the layers of BERT that hold tags, dependencies and roles",
    "score": "score outputs against references",
    "report": "write an HTML page that analyses and compares systems",
}


class _Print(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *args: object, **kwargs: object) -> None:
        print(self.const)
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="fairseq-graph", description="Turn graphs into text with fairseq.")
    folder = os.path.dirname(os.path.dirname(__file__))
    parser.add_argument("--user-dir", action=_Print, const=folder, nargs=0, help="print the plugin's folder and exit")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, because some need torch, which takes seconds to load.
        if argv and argv[0] == name:
            command = importlib.import_module(f"{__name__}.{name}")
            command.add_arguments(subparser)
    args = parser.parse_args(argv)
    logging.basicConfig(format="%(levelname)s: %(message)s", stream=sys.stderr, force=True)
    try:
        command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, `head` for instance, has left. Python must not try to flush to it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"fairseq-graph {args.command}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
