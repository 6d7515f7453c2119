import json
import os
import shutil

import pytest
import torch
from safetensors.torch import load_file

from fairseq_graph import UserError, load_model
from fairseq_graph.inference.folder import export, load_exported
from fairseq_graph.models.graph_transformer import GraphTransformerModel
from tests import commands


@pytest.fixture
def changed(toy_checkpoint, tmp_path):
    """Saves a copy of the checkpoint, after a change to its state."""

    def save(name, change=lambda state: None):
        state = torch.load(toy_checkpoint)
        change(state)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        torch.save(state, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def copy(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "copy ${of} it")


def shifted(amount):
    def change(state):
        state["model"] = {k: v + amount if v.is_floating_point() else v for k, v in state["model"].items()}

    return change


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_folder_needs_no_pickle_and_names_no_path(copy, exported, tmp_path_factory, monkeypatch, model, graphs):
    assert {file.suffix for file in exported.iterdir()} == {".json", ".safetensors", ".txt"}
    assert len({file.stat().st_mode for file in exported.iterdir()}) == 1
    assert not any(bytes(tmp_path_factory.getbasetemp()) in content for content in files(exported).values())
    monkeypatch.delattr(torch, "load")
    assert load_model(copy, device="cpu").generate(graphs[:3]) == model.generate(graphs[:3])


def test_the_command_averages_checkpoints(toy_checkpoint, changed, tmp_path):
    paths = [toy_checkpoint, changed("b.pt", shifted(1)), changed("c.pt", shifted(5))]
    result = commands.run("fairseq-graph", "export", *paths, tmp_path / "mean")
    assert (result.stdout, result.stderr) == ("", "")
    mean = load_exported(tmp_path / "mean")[1].state_dict()
    for name, tensor in torch.load(toy_checkpoint)["model"].items():
        torch.testing.assert_close(mean[name], tensor + 2 if tensor.is_floating_point() else tensor)


def test_the_command_takes_output_as_an_option_and_repeats_itself(toy_checkpoint, toy_data, exported, tmp_path):
    commands.run("fairseq-graph", "export", "-o", tmp_path / "again", toy_checkpoint, "--data", toy_data)
    assert files(tmp_path / "again") == files(exported)


@pytest.mark.parametrize("arguments", [["a.pt"], ["a.pt", "b.pt"]])
def test_a_forgotten_output_is_noticed(arguments):
    assert "name the folder to write" in commands.run("fairseq-graph", "export", *arguments, check=False).error()


def test_tied_weights_are_averaged_and_stored_once(changed, tmp_path, monkeypatch):
    name, build = "encoder.body.global_node", GraphTransformerModel.__init__

    def build_tied(self, *args):
        build(self, *args)
        self.twin = self.encoder.body.global_node

    def tied(value):
        return lambda state: state["model"].update(twin=state["model"][name].fill_(value))

    monkeypatch.setattr(GraphTransformerModel, "__init__", build_tied)
    export([changed("a.pt", tied(1)), changed("b.pt", tied(3))], tmp_path / "out")
    assert len({"twin", name} & load_file(tmp_path / "out" / "model.safetensors").keys()) == 1
    assert load_exported(tmp_path / "out")[1].twin.eq(2).all()


def test_half_precision_weights_become_float32(changed, tmp_path):
    def halve(state):
        state["model"] = {k: v.half() if v.is_floating_point() else v for k, v in state["model"].items()}

    export(changed("half.pt", halve), tmp_path / "out")
    assert {t.dtype for t in load_file(tmp_path / "out" / "model.safetensors").values()} == {torch.float32, torch.int64}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state["model"]["data_fingerprint"].fill_(1), "trained on different data"),
        (lambda state: state["cfg"]["model"].update(encoder_attention_heads=2), "attention-heads is 4 in one"),
        (lambda state: state["model"].pop("encoder.body.global_node"), "only one has encoder.body.global_node"),
        (lambda state: state["model"]["encoder.body.global_node"].fill_(float("nan")), "diverged"),
        (lambda state: state["model"].pop("data_fingerprint"), "not of a fairseq-graph model"),
        (lambda state: state.update(extra=os.getcwd), "unsafe"),
    ],
)
def test_unlike_checkpoints_are_not_averaged(toy_checkpoint, changed, tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        export([toy_checkpoint, changed("other.pt", change)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_separate_runs_draw_a_warning(toy_checkpoint, changed, tmp_path, caplog):
    export([toy_checkpoint, changed("b.pt", lambda state: state["cfg"]["common"].update(seed=9))], tmp_path / "out")
    assert "different seeds" in caplog.text


def test_a_kernel_of_the_training_machine_is_not_exported(changed, tmp_path):
    export(changed("a.pt", lambda s: s["cfg"]["model"].update(relation_kernel="triton")), tmp_path / "out")
    assert load_exported(tmp_path / "out")[1].config.relation_kernel == "auto"


def test_unreadable_checkpoints(toy_checkpoint, tmp_path):
    (tmp_path / "cut.pt").write_bytes(toy_checkpoint.read_bytes()[:5000])
    for name, message in (("cut.pt", "damaged"), ("none.pt", "no such file"), (".", "it is a folder")):
        with pytest.raises(UserError, match=message):
            export(tmp_path / name, tmp_path / "out")


def test_finding_the_data(changed, toy_data, tmp_path):
    checkpoint = changed("checkpoints/a.pt", lambda state: state["cfg"]["task"].update(data="toy-bin"))
    with pytest.raises(UserError, match="trained on toy-bin, which is no longer there: pass --data"):
        export(checkpoint, tmp_path / "out")
    export(checkpoint, tmp_path / "out", data=toy_data)
    shutil.copytree(toy_data, tmp_path / "toy-bin")
    export(checkpoint, tmp_path / "found")
    assert files(tmp_path / "found") == files(tmp_path / "out")
    with pytest.raises(UserError, match="is not the data that"):
        export(changed("b.pt", lambda state: state["model"]["data_fingerprint"].fill_(1)), tmp_path / "out")


def test_only_an_earlier_export_is_replaced(toy_checkpoint, toy_data, changed, copy, exported, tmp_path):
    data = shutil.copytree(toy_data, tmp_path / "bin")
    with pytest.raises(UserError, match="holds preprocessed data"):
        export(toy_checkpoint, data)
    assert files(data) == files(toy_data)
    with pytest.raises(UserError, match="neither empty nor an exported model"):
        export(toy_checkpoint, tmp_path)
    (copy / "dict.stale.txt").touch()
    export(changed("b.pt", shifted(1)), copy)
    assert files(copy).keys() == files(exported).keys()
    assert not torch.equal(*(load_exported(each)[1].encoder.body.global_node for each in (copy, exported)))


@pytest.mark.parametrize("name", ["config.json", "manifest.json", "model.safetensors", "dict.text.txt"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_missing_or_truncated_file_is_named(copy, name, kept):
    content = (copy / name).read_bytes()
    (copy / name).unlink()
    if kept is not None:
        (copy / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(UserError, match=name):
        load_exported(copy)


def test_one_changed_bit_in_the_weights_is_noticed(copy):
    content = bytearray((copy / "model.safetensors").read_bytes())
    content[-100] ^= 1
    (copy / "model.safetensors").write_bytes(content)
    with pytest.raises(UserError, match="model.safetensors: the file is damaged"):
        load_exported(copy)


def test_windows_line_ends_are_no_damage(copy, model, graphs):
    for file in [*copy.glob("*.json"), *copy.glob("*.txt")]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_model(copy, device="cpu").generate(graphs[:3]) == model.generate(graphs[:3])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(version=2), "format version 2.*upgrade"),
        (lambda config: config.update(arch="later"), "--arch later.*upgrade"),
        (lambda config: config["model_options"].update(later_option=1), "--later-option.*upgrade"),
        (lambda config: config["model_options"].update(encoder_layers=1), "does not fit the weights"),
        (lambda config: config.pop("sha256"), "damaged"),
        (lambda config: config.pop("format"), "did not write this file"),
    ],
)
def test_a_newer_or_edited_config(copy, change, message):
    config = json.loads((copy / "config.json").read_text())
    change(config)
    (copy / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match=message):
        load_exported(copy)


def test_what_is_no_model_folder(toy_checkpoint, toy_data, exported, tmp_path):
    for path in (toy_checkpoint, toy_data):
        with pytest.raises(UserError, match="make one with fairseq-graph export"):
            load_model(path)
    with pytest.raises(UserError, match="there is no model folder"):
        load_model(tmp_path / "none")
    with pytest.raises(UserError, match="--device cuda:99 is not available; this machine has cpu"):
        load_model(exported, device="cuda:99")
