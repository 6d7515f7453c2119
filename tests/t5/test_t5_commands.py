import json
import shutil
import subprocess
import sys

import pytest

import fairseq_graph
from fairseq_graph.errors import InputError
from tests import commands
from tests.models import parameters

RECORDS = [
    {"id": "g1", "triples": [["Dvořák", "swim", "port"]], "text": ["Dvořák is in the port."]},
    {"id": "g2", "triples": [["otter", "want", "北京"]], "text": ["the otter, {北京}."]},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
SENTENCES = [record["text"][0] for record in RECORDS]


def train(folder, t5, *flags, **options):
    fixed = ["--t5-model", t5, "--dropout", 0, "--lr", 0.01]
    return commands.train(folder / "bin", folder / "run", *fixed, *flags, arch="graph_t5", **options)


@pytest.fixture(scope="module")
def trained(tiny_t5, tmp_path_factory):
    """A folder with data, and a run that has learnt it. The T5 that it started from is gone."""
    folder = tmp_path_factory.mktemp("t5-run")
    (folder / "train").write_text(LINES * 50, encoding="utf-8")
    (folder / "test").write_text(LINES, encoding="utf-8")
    splits = ["--trainpref", folder / "train", "--validpref", folder / "test", "--testpref", folder / "test"]
    commands.preprocess(folder / "bin", *splits, graph_format="jsonl")
    start = shutil.copytree(tiny_t5, folder / "t5")
    train(folder, start, "--batch-size", 2, "--max-update", 100, "--disable-validation")
    shutil.rmtree(start)
    return folder


def test_a_checkpoint_generates_offline_what_t5_cannot_spell(trained):
    checkpoint = trained / "run" / "checkpoint_last.pt"
    assert parameters(checkpoint)["encoder.path_bias.weight"].any()
    assert commands.generate(trained / "bin", checkpoint, "--max-len-b", 50).lines("D") == SENTENCES


def test_an_ensemble_answers_lines_with_names_in_scripts_that_training_never_showed(trained):
    checkpoint = trained / "run" / "checkpoint_last.pt"
    options = {"command": "fairseq-interactive", "stdin": LINES.replace("Dvořák", "Dвořák")}
    result = commands.generate(trained / "bin", f"{checkpoint}:{checkpoint}", "--max-len-b", 50, **options)
    assert result.lines("D") == ["Dвořák is in the port.", SENTENCES[1]]


def test_training_resumes_offline(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "copy")
    flags = ["--batch-size", 2, "--max-update", 101, "--eval-bleu", "--eval-bleu-args", '{"beam": 2}']
    assert train(folder, folder / "t5", *flags).logged("valid_bleu") == [100]


def test_an_export_works_offline_and_skips_overlong_graphs(trained, tmp_path):
    from fairseq_graph.inference.folder import export

    export(trained / "run" / "checkpoint_last.pt", tmp_path / "model")
    model = fairseq_graph.load_model(tmp_path / "model")
    graphs = list(fairseq_graph.read_graphs(trained / "test", "jsonl"))
    assert model.generate(graphs) == SENTENCES
    with pytest.raises(InputError, match="--max-source-pieces is 1,024"):
        model.generate([fairseq_graph.Graph(nodes=("q " * 600,))])

    overlong = json.dumps({"nodes": ["q " * 600], "edges": []}) + "\n"
    flags = ["--skip-invalid", "--inspect"]
    result = commands.run("fairseq-graph", "generate", tmp_path / "model", *flags, stdin=overlong + LINES)
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == ["", *SENTENCES]
    assert "line 1" in result.stderr and "--max-source-pieces" in result.stderr


def test_lora_leaves_t5_as_it_was(build, trained, tiny_flan, tmp_path):
    train(trained, tiny_flan, "--save-dir", tmp_path, "--lora-rank", 2, "--max-update", 2, "--disable-validation")
    before = build(trained / "bin", tiny_flan, lora_rank=2).state_dict()
    for name, weight in parameters(tmp_path / "checkpoint_last.pt").items():
        if "lora_A" not in name and "path_bias.relations" not in name:  # These start at random.
            assert weight.equal(before[name]) != ("lora_B" in name or "path_bias" in name), name


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--fp16"], "use --autocast-bf16"), (["--max-source-pieces", 12], "the graph 'g1' is")],
)
def test_training_refuses_at_once(trained, tmp_path, flags, message):
    folder = shutil.copytree(trained, tmp_path / "copy")
    assert message in train(folder, folder / "t5", *flags, check=False).error()


def test_the_plugin_does_not_import_the_extra():
    code = "import sys, fairseq_graph.plugin; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "fairseq_graph.models.graph_t5" in modules
    assert {"transformers", "tokenizers", "peft"}.isdisjoint(modules)
