"""The reordering and comparison recipes, in miniature."""

import csv
import json
import runpy
from dataclasses import fields

import pytest
import sacrebleu
import torch
from fairseq.models import ARCH_MODEL_REGISTRY

from tests.recipe_runs import RECIPES, run_recipe


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


@pytest.fixture
def letters(tmp_path):
    folder = tmp_path / "the letters"
    runpy.run_path(str(RECIPES / "reordering_data.py"))["write_splits"](
        folder, {"train": 300, "valid": 9, "test": 11}, seed=1
    )
    return folder


def test_only_the_real_edges_tell_the_order(letters):
    graphs = [json.loads(line) for split in ("train", "valid", "test") for line in lines(letters / f"{split}.jsonl")]
    assert len({graph["text"][0] for graph in graphs}) == 320
    steps = []
    for graph in graphs:
        places = list(range(len(graph["nodes"])))
        following = {target: source for source, label, target in graph["edges"] if label.startswith("real")}
        walk = list(set(places) - set(following.values()))
        while walk[-1] in following:
            walk.append(following[walk[-1]])
        assert [" ".join(graph["nodes"][place] for place in walk)] == graph["text"]
        assert sorted(source for source, label, _ in graph["edges"] if label.startswith("fake")) == places
        assert graph["order"] == places
        steps += [later > earlier for earlier, later in following.items()]
    assert sum(steps) / len(steps) == pytest.approx(0.5, abs=0.04)


def test_reordering(tmp_path):
    result = run_recipe(
        "reordering.sh", "the out", "--gcn-layers", "1", "--save-interval-updates", "40", "--batch-size", "32",
        cwd=tmp_path, UPDATES=160, TRAIN_SIZE=1500, TEST_SIZE=40,
    )  # fmt: skip
    assert result.returncode == 0, result.stderr
    out = tmp_path / "the out"
    with_edges, without = (
        sacrebleu.corpus_bleu(lines(out / name / "test.hyp"), [lines(out / "test.ref")]).score
        for name in ("gcn", "no-edges")
    )
    assert without < 25 < 40 < with_edges
    rows = csv.DictReader(lines(out / "gates.tsv"), delimiter="\t")
    gates = {(row["update"], row["kind"], row["direction"]): float(row["gate"]) for row in rows}
    assert gates["160", "real", "against"] > gates["160", "fake", "against"] + 0.05
    assert (out / "gates.png").read_bytes().startswith(b"\x89PNG")


def test_comparison(letters, tmp_path):
    def compare(rows, *flags):
        arguments = ["the letters", "the work", "--graph-format=jsonl", "-s", "jsonl", "--", "--no-char-cnn", *flags]
        variables = {"UPDATES": 20, "BATCH": 8, "WIDTH": 16, "JOBS": 2, "LR": 0.02, "GENERATE": "--max-len-b 8"}
        return run_recipe("compare.sh", *arguments, cwd=tmp_path, ROWS=rows, **variables)

    result, work = compare("latent_graph bow_gcn_no_edges birnn_sem"), tmp_path / "the work"
    assert result.returncode == 1 and "these rows failed: birnn_sem;" in result.stderr, result.stderr
    assert "the data has no edge set 'sem'" in result.stderr
    assert result.stdout == (work / "table.md").read_text()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines(work / "table.md")[:5])
    first, second, failed = (dict(zip(header, row, strict=True)) for row in rows)
    for row in (first, second):
        folder = work / row["Row"]
        chrf = sacrebleu.corpus_chrf(lines(folder / "test.hyp"), [lines(letters / "test.ref")], word_order=2)
        assert row["Test chrF++"] == f"{chrf.score:.1f}"
        assert len(lines(folder / "valid.hyp")) == 9
        assert [line.split("\t")[0] for line in lines(folder / "curve.tsv")] == ["update", "4", "8", "12", "16", "20"]
    weights = torch.load(work / "bow_gcn_no_edges" / "checkpoints" / "checkpoint_best.pt")["model"].values()
    assert second["Parameters"] == f"{sum(tensor.numel() for tensor in weights if tensor.is_floating_point()):,}"
    assert (first["Against"], second["Against"], failed["Parameters"]) == ("", "latent_graph", "failed")
    assert 0 < float(second["p"]) <= 1
    controls = [json.loads(path.read_text())["options"]["control"] for path in work.glob("_data/*/manifest.json")]
    assert sorted(controls, key=str) == [None, "no-edges"]

    again = compare("bow_gcn_no_edges latent_graph")
    assert again.returncode == 0 and "valid_loss" not in again.stderr, again.stderr
    assert "latent_graph was made with other settings" in compare("latent_graph", "--seed", "2").stderr


def test_a_corpus_with_roles_is_compared_by_bleu(tmp_path):
    rows = ["1 Otters otter NOUN _ _ 2 nsubj _ _ _ ARG0", "2 eat eat VERB _ _ 0 root _ _ eat.01 V"]
    for split in ("train", "valid", "test"):
        (tmp_path / split).write_text("# text = Otters eat\n" + "\n".join(rows).replace(" ", "\t") + "\n")
    variables = {"ROWS": "bow_syn_sem", "UPDATES": 1, "WIDTH": 16, "GENERATE": "--max-len-b 2"}
    result = run_recipe("compare.sh", ".", "work", "--graph-format", "propositions", cwd=tmp_path, **variables)
    assert result.returncode == 0 and "BLEU: `protocol:default" in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("row_file", "variables", "message"),
    [
        (None, {"ROWS": "bow lstm"}, "has no row lstm; it has birnn "),
        (None, {"ROWS": "bow cnn", "BASELINE": "birnn"}, "BASELINE must be one of bow cnn"),
        (None, {"JOBS": "all"}, "JOBS must be a whole number"),
        ("\ufeff# mine\r\n\r\na | | --arch bow\r\n../b | | --arch bow", {}, "rows:4: expected NAME | AGAINST"),
        ("a | | --arch bow\na | | --arch cnn\n", {}, "rows:2: there is already a row named a"),
        ("a | b | --arch bow\n", {}, "a is against b, which is no row"),
    ],
)
def test_bad_rows_are_refused_before_any_work(tmp_path, row_file, variables, message):
    if row_file:
        (tmp_path / "rows").write_bytes(row_file.encode())
        variables = {"ROW_FILE": "rows"}
    result = run_recipe("compare.sh", "data", "work", "--graph-format", "jsonl", cwd=tmp_path, **variables)
    assert result.returncode == 2 and message in result.stderr
    assert not (tmp_path / "work").exists()


def test_every_listed_row_has_flags_of_its_architecture():
    for line in lines(RECIPES / "compare_rows.txt"):
        if line and not line.startswith("#"):
            _, arch, *flags = line.split("|")[2].split()
            known = {"--" + field.name.replace("_", "-") for field in fields(ARCH_MODEL_REGISTRY[arch].config_class())}
            assert {flag for flag in flags if flag.startswith("--")} <= known
