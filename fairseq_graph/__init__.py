"""A fairseq plugin that turns graphs into text. Importing it registers everything with fairseq."""

import os
import sys

from fairseq_graph.errors import InputError, UserError
from fairseq_graph.graph import Edge, Graph

__all__ = ["Edge", "Graph", "InputError", "UserError"]

# torch takes seconds to load, so our own command leaves the plugin to the subcommands that need it.
if os.path.basename(sys.argv[0]) != "fairseq-graph":
    import fairseq_graph.plugin  # noqa: F401
