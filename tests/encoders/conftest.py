import json
from argparse import Namespace

import pytest
import torch
from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY

import fairseq_graph.plugin  # noqa: F401
from fairseq_graph.data.codec import Item
from fairseq_graph.data.example import prepare
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.formats import parse_line
from fairseq_graph.models.config import resolve_config
from tests import commands

RECORDS = [
    {
        "nodes": ["otters", "eat", "fresh", "fish", "daily"],
        "edges": [[1, "nsubj", 0], [1, "obj", 3], [3, "amod", 2], [1, "advmod", 4]],
        "edge_sets": {"sem": [[1, "ARG0", 0], [1, "ARG1", 3]]},
        "order": [0, 1, 2, 3, 4],
        "text": ["otters eat fresh fish every day"],
    },
    {"nodes": ["swim"], "edges": [], "text": ["swim"]},
    {"nodes": ["wait", "herons", "still"], "edges": [[0, "nsubj", 1], [0, "advmod", 2]], "text": ["herons wait"]},
]


@pytest.fixture(scope="session")
def role_data(tmp_path_factory):
    """The records above, binarized as every split."""
    folder = tmp_path_factory.mktemp("roles")
    for split in ("train", "valid", "test"):
        (folder / split).write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    commands.preprocess(folder / "bin", *commands.splits(folder), graph_format="jsonl")
    return folder / "bin"


@pytest.fixture
def records():
    return json.loads(json.dumps(RECORDS))


@pytest.fixture
def build(role_data):
    """Builds an architecture's tiny model in evaluation mode. No weight is zero, as after training."""

    def build(arch, **flags):
        torch.manual_seed(1)
        args, model_class = Namespace(**flags), ARCH_MODEL_REGISTRY[f"{arch}_tiny"]
        ARCH_CONFIG_REGISTRY[f"{arch}_tiny"](args)
        model = model_class(resolve_config(model_class.config_class(), args), Manifest.load(role_data))
        for parameter in model.parameters():
            parameter.data += 0.05 * torch.randn_like(parameter)
        return model.eval()

    return build


@pytest.fixture
def collate():
    def collate(model, records):
        graphs = [parse_line(json.dumps(record), None) for record in records]
        examples = prepare(graphs, model.codec.manifest, paths=model.codec.needs.paths)
        return model.codec.collate([Item(number, example) for number, example in enumerate(examples)])

    return collate
