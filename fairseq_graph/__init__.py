"""A fairseq plugin that turns graphs into text. Importing it registers everything with fairseq."""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from fairseq_graph.errors import InputError, UserError
from fairseq_graph.formats import read_graphs
from fairseq_graph.graph import Edge, Graph

__all__ = ["Edge", "Embedding", "Graph", "Hypothesis", "InputError", "Model", "UserError", "load_model", "read_graphs"]

if TYPE_CHECKING:
    from fairseq_graph.inference.api import Model, load_model
    from fairseq_graph.inference.decoding import Hypothesis
    from fairseq_graph.inference.inspection import Embedding
else:

    def __getattr__(name: str) -> object:
        """Import the names that need torch when they are first used."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("fairseq_graph.inference.api"), name)


# torch takes seconds to load, so our own command leaves the plugin to the subcommands that need it.
if os.path.basename(sys.argv[0]) != "fairseq-graph":
    import fairseq_graph.plugin  # noqa: F401
