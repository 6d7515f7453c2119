"""Builds tasks, models and batches inside the test's own process."""

import torch
from fairseq import tasks
from omegaconf import OmegaConf

from fairseq_graph.data.codec import Item
from fairseq_graph.data.example import prepare
from fairseq_graph.formats import parse_line


def build(data, arch="graph_transformer_tiny", **options):
    """Return a task and an untrained model in evaluation mode."""
    torch.manual_seed(0)
    task = tasks.setup_task(OmegaConf.create({"_name": "graph2seq", "data": str(data)}))
    return task, task.build_model(OmegaConf.create({"_name": arch, **options})).eval()


def batch(task, graphs):
    """Collate Graph values, or graphs on one line."""
    graphs = [parse_line(graph) if isinstance(graph, str) else graph for graph in graphs]
    examples = prepare(graphs, task.manifest, paths=task.codec.needs.paths)
    return task.codec.collate([Item(number, example) for number, example in enumerate(examples)])


def parameters(checkpoint):
    return torch.load(checkpoint, map_location="cpu")["model"]
