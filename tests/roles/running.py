"""Role labellers through the real commands, and inside the test's own process."""

import torch
from fairseq import tasks
from omegaconf import OmegaConf

from fairseq_graph.formats import read_graphs
from tests import commands

FLAGS = ["--task", "graph_srl", "--criterion", "role_cross_entropy"]
BY_F1 = ["--best-checkpoint-metric", "f1", "--maximize-best-checkpoint-metric"]


def preprocess(destination, *arguments, graph_format="propositions", **options):
    return commands.preprocess(destination, *arguments, graph_format=graph_format, task="graph_srl", **options)


def build(data, arch, **options):
    """Return a task and an untrained model in evaluation mode."""
    torch.manual_seed(0)
    task = tasks.setup_task(OmegaConf.create({"_name": "graph_srl", "data": str(data)}))
    return task, task.build_model(OmegaConf.create({"_name": arch, **options})).eval()


def graphs(path, graph_format="propositions"):
    return list(read_graphs(path, graph_format))
