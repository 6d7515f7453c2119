"""Readers that turn users' files into Graphs. Nothing here imports torch or fairseq."""

from fairseq_graph.formats.checks import check_graph
from fairseq_graph.formats.lines import read_lines
from fairseq_graph.formats.reading import FORMATS, parse_line, parse_record, read_graphs, split_records
from fairseq_graph.formats.record import Format, RawRecord
from fairseq_graph.formats.triples import graph_from_triples

__all__ = [
    "FORMATS",
    "Format",
    "RawRecord",
    "check_graph",
    "graph_from_triples",
    "parse_line",
    "parse_record",
    "read_graphs",
    "read_lines",
    "split_records",
]
