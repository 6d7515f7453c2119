"""The preprocessing flags that choose the transforms."""

import argparse
from dataclasses import dataclass, field, fields

from fairseq_graph.errors import UserError

__all__ = ["TransformOptions", "add_transform_arguments"]

CHOICES = {
    "tokenize": ("auto", "moses", "none"),
    "presplit": ("auto", "yes", "no"),
    "case": ("keep", "lower", "truecase"),
    "control": ("no-edges", "shuffled-edges", "no-edge-labels", "linearized"),
}


@dataclass(frozen=True, kw_only=True)
class TransformOptions:
    """One field a flag of `add_transform_arguments`, and three facts about the corpus."""

    simplify_amr: bool = True
    anonymize: bool = False
    tokenize: str = "auto"
    presplit: str = "auto"
    text_lang: str | None = None
    case: str = "keep"
    bpe_merges: int = 0
    bpe_joint: bool = False
    split_labels: bool | None = None
    levi: bool = False
    control: str | None = None
    graph_format: str | None = field(default=None, metadata={"corpus": True})
    source_lang: str | None = field(default=None, metadata={"corpus": True})
    target_lang: str | None = field(default=None, metadata={"corpus": True})

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value not in choices and (name, value) != ("control", None):
                raise UserError(f"--{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.bpe_merges < 0:
            raise UserError(f"--bpe-merges must be 0 (no subwords) or more, not {self.bpe_merges}")
        if self.bpe_joint and not self.bpe_merges:
            raise UserError("--bpe-joint needs --bpe-merges N, the number of merges to learn")
        if self.levi and self.control == "linearized":
            raise UserError("--control linearized already turns edge labels into nodes: leave out --levi")

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> "TransformOptions":
        return cls(**{each.name: getattr(args, each.name) for each in fields(cls) if each.name in args})

    @property
    def is_default(self) -> bool:
        """Whether no flag asks for anything but its default."""
        return all(getattr(self, each.name) == each.default for each in fields(self) if not each.metadata)


def add_transform_arguments(parser: argparse._ActionsContainer) -> None:
    """Add the flags of `TransformOptions` to a parser or to one of its groups."""
    add = parser.add_argument
    add(
        "--no-simplify-amr",
        dest="simplify_amr",
        action="store_false",
        help="keep the senses and the case of AMR concepts",
    )
    add(
        "--anonymize",
        action="store_true",
        help="replace AMR names, dates and quantities with placeholders, which are restored on output",
    )
    add(
        "--tokenize",
        choices=CHOICES["tokenize"],
        default="auto",
        help="Moses tokenisation, undone on output; auto uses it where the training text looks raw",
    )
    add(
        "--presplit",
        choices=CHOICES["presplit"],
        default="auto",
        help="whether the targets are already split into subwords with @@",
    )
    add(
        "--text-lang",
        metavar="CODE",
        help="the targets' language, for tokenisation (default: -t where it has two letters, else en)",
    )
    add("--case", choices=CHOICES["case"], default="keep", help="case handling, undone on output")
    add("--bpe-merges", type=int, default=0, metavar="N", help="learn N merges and split words into subwords")
    add("--bpe-joint", action="store_true", help="learn the merges from node labels as well as from targets")
    add(
        "--split-labels",
        action=argparse.BooleanOptionalAction,
        help="split labels such as Port_Quill into copyable words (default: for triples and AMR constants)",
    )
    add("--levi", action="store_true", help="turn each edge into a node, whose words can then be copied")
    add("--control", choices=CHOICES["control"], help="remove or spoil the structure, as a baseline")
