"""Metrics, significance tests and the HTML report. Nothing here needs torch or fairseq."""

from fairseq_graph.evaluation.bootstrap import Difference, paired_bootstrap
from fairseq_graph.evaluation.protocols import PROTOCOLS
from fairseq_graph.evaluation.roles import role_line
from fairseq_graph.evaluation.scores import Scores, score

__all__ = ["PROTOCOLS", "Difference", "Scores", "paired_bootstrap", "role_line", "score"]
