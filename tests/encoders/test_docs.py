import re
from dataclasses import fields
from pathlib import Path

import pytest
import torch

from fairseq_graph.errors import UserError
from fairseq_graph.inference.folder import export
from fairseq_graph.models.config import EncoderConfig
from fairseq_graph.models.gcn import GcnEncoderConfig
from fairseq_graph.models.latent_graph import LatentGraphEncoderConfig
from tests import commands

PAGE = (Path(__file__).parents[2] / "docs" / "encoders.md").read_text(encoding="utf-8")


def test_the_added_encoder_trains_and_generates(role_data, records, tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "child_mean").mkdir()
    (tmp_path / "child_mean" / "__init__.py").write_text(example, encoding="utf-8")
    user_dir, checkpoint = ["--user-dir", "child_mean"], tmp_path / "checkpoint_last.pt"
    flags = "--rounds 3 --max-update 60 --disable-validation --save-interval 60 --unk-rate 0".split()  # noqa: SIM905
    commands.train(role_data, tmp_path, *user_dir, *flags, arch="child_mean_tiny", cwd=tmp_path)
    assert "encoder.body.layers.2.weight" in torch.load(checkpoint)["model"]
    outputs = commands.generate(role_data, checkpoint, *user_dir, "--beam", 1, cwd=tmp_path).lines("D")
    assert outputs == [record["text"][0] for record in records]

    with pytest.raises(UserError, match="pass its --user-dir"):
        export(checkpoint, tmp_path / "model")
    commands.run("fairseq-graph", "export", checkpoint, "model", *user_dir, cwd=tmp_path)
    arguments = ["generate", "model", role_data.parent / "test", "--beam", 1, *user_dir]
    assert commands.run("fairseq-graph", *arguments, cwd=tmp_path).stdout.splitlines() == outputs


def test_every_flag_is_documented():
    names = {field.name for config in (GcnEncoderConfig, LatentGraphEncoderConfig) for field in fields(config)}
    names -= {field.name for field in fields(EncoderConfig)}
    assert [name for name in names if f"| `--{name.replace('_', '-')}` |" not in PAGE] == []
