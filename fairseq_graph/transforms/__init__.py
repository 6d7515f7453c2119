"""Transforms: what happens to a graph between its file and the model, and to the model's tokens after."""

from fairseq_graph.transforms.linearization import linearize
from fairseq_graph.transforms.options import TransformOptions, add_transform_arguments
from fairseq_graph.transforms.pipeline import Pipeline

__all__ = ["Pipeline", "TransformOptions", "add_transform_arguments", "linearize"]
