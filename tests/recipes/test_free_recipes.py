"""The demo and the recipes for free corpora, in miniature."""

import re

import pytest

from fairseq_graph.cli.demo_corpus import write_corpus
from fairseq_graph.formats import read_graphs
from tests import commands
from tests.recipe_runs import run_recipe

ANIMALS = {"otter": "vydra", "fox": "liška", "owl": "sova"}
ENTRY = """<entry category="Airport" eid="Id{0}" size="1">
<modifiedtripleset><mtriple>Port_Quill | harbourDepth | {0}</mtriple></modifiedtripleset>
<lex>Port Quill is {0} metres deep.</lex><lex>The harbour of Port Quill has a depth of {0}.</lex></entry>"""
TREE = "# text = The {0} sleeps.\n" + "".join(
    f"{number}\t{word}\t_\t_\t_\t_\t{head}\t{label}\t_\t_\n"
    for number, (word, head, label) in enumerate([("The", 2, "det"), ("{0}", 3, "nsubj"), ("sleeps", 0, "root")], 1)
)


def write_amr(folder):
    write_corpus(folder, train=12, valid=3, test=3)


def write_webnlg(folder):
    for file in ("train/1triples/a.xml", "dev/1triples/a.xml", "test/testdata_with_lex.xml"):
        (folder / file).parent.mkdir(parents=True)
        (folder / file).write_text(f"<benchmark><entries>{''.join(map(ENTRY.format, range(3)))}</entries></benchmark>")


def write_multi30k(folder):
    folder.mkdir()
    for split in ("train", "valid", "test"):
        (folder / f"{split}.en").write_text("\n".join(map(TREE.format, ANIMALS)))
        (folder / f"{split}.cs").write_text("".join(f"Ta {word} spí.\n" for word in ANIMALS.values()), encoding="utf-8")


@pytest.mark.parametrize(
    ("recipe", "write"),
    [
        ("amr_small", write_amr),
        ("amr_t5", write_amr),
        ("webnlg", write_webnlg),
        ("webnlg_t5", write_webnlg),
        ("multi30k", write_multi30k),
        ("multi30k_transformer", write_multi30k),
    ],
)
def test_a_recipe_goes_from_its_corpus_to_a_score(tmp_path, recipe, write):
    write(tmp_path / "the data")
    if recipe.endswith("t5"):
        from tests.t5.tiny import save_tiny_t5

        save_tiny_t5(tmp_path / "t5")
        flags = ["--max-update", 2, "--warmup-updates", 1]
    else:
        flags = ["--encoder-layers", 1, "--decoder-layers", 2]
    variables = {"UPDATES": 2, "TARGET": "cs", "T5_MODEL": "t5"}
    result = run_recipe(f"{recipe}.sh", "the data", "the work", *flags, cwd=tmp_path, **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    assert (tmp_path / "the work" / "test.hyp").read_text(encoding="utf-8").count("\n") == 3
    assert re.search(r"^BLEU +\d", result.stdout, re.M)


def test_the_demo_runs_the_three_commands_on_unseen_names(tmp_path):
    result = commands.run("fairseq-graph", "demo", "--updates", 70, "--keep", tmp_path / "demo")
    assert re.findall(r"^\$ (\S+)", result.stdout, re.M) == ["fairseq-preprocess", "fairseq-train", "fairseq-generate"]
    assert float(re.search(r"^BLEU = ([\d.]+)$", result.stdout, re.M)[1]) > 5
    train, test = (list(read_graphs(tmp_path / "demo" / f"{split}.amr", "penman")) for split in ("train", "test"))
    train_names, test_names = ({n for graph in graphs for n in graph.nodes if n.istitle()} for graphs in (train, test))
    assert test_names and not test_names & train_names
    assert any(len(graph.edges) >= len(graph.nodes) for graph in test)
