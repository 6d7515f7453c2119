"""The offline HTML report. Python works out the geometry; the templates write and escape all markup."""

from fairseq_graph.evaluation.report.page import System, render_report

__all__ = ["System", "render_report"]
