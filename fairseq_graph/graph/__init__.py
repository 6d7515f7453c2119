"""The Graph value and the algorithms on it. Nothing here imports torch or fairseq."""

from fairseq_graph.graph.value import Edge, Graph

__all__ = ["Edge", "Graph"]
