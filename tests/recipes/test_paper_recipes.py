"""Each of the paper's recipes, with the real commands, on a miniature of its corpus."""

import pytest
import torch

from fairseq_graph.data.manifest import Manifest
from tests import recipe_runs
from tests.preprocess import miniatures

NAMES = ("ldc2015e86", "ldc2017t10", "news_commentary_de", "news_commentary_cs")
# A space, in a path that is relative to another folder than the project's.
WORK = "my work"


def run_recipe(name, folder, *arguments, **variables):
    return recipe_runs.run_recipe(f"{name}.sh", *arguments, cwd=folder, WORKERS=1, **variables)


def run_to_the_score(name, folder, data, stop=("--max-update", 2), **variables):
    """Return the transforms' options, the training configuration and the printed scores."""
    flags = ["--arch", "graph_transformer_tiny", "--cpu", "--num-workers", 0, *stop]
    flags += ["--eval-bleu-args", '{"beam": 1, "max_len_b": 5}']
    result = run_recipe(name, folder, data.relative_to(folder), WORK, *flags, **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    work = folder / WORK
    assert (work / "test.hyp").read_text().count("\n") == 3
    assert "'beam': 8" in (log := (work / "test.log").read_text()) and "'lenpen': 0.6" in log
    scores = (work / "test.score").read_text()
    assert "BLEU" in scores and result.stdout.endswith(scores)

    config = torch.load(work / "checkpoints/checkpoint_last.pt")["cfg"]
    assert (config["optimizer"]["adam_eps"], config["optimizer"]["weight_decay"]) == (1e-6, 1e-4)
    assert (config["lr_scheduler"]["_name"], config["optimization"]["clip_norm"]) == ("inverse_sqrt", 1)
    return Manifest.load(work / "bin").options, config, scores


def schedule(config):
    """The peak rate, the warm-up, the batch and the batches in an update."""
    optimization = config["optimization"]
    warmup, batch = config["lr_scheduler"]["warmup_updates"], config["dataset"]["max_tokens"]
    return (*optimization["lr"], warmup, batch, *optimization["update_freq"])


def test_ldc2015e86_from_its_folder(tmp_path):
    data = miniatures.ldc_release(tmp_path / "my data/LDC2015E86_DEFT_Phase_2_AMR_Annotation_R1", "deft-p2-amr-r1")
    options, config, scores = run_to_the_score("ldc2015e86", tmp_path, data)
    assert (options.anonymize, options.case, options.bpe_merges) == (True, "lower", 0)
    assert schedule(config) == (1e-3, 2000, 66666, 1)
    assert "protocol:amr" in scores
    assert "checkpoint_best.pt" in (tmp_path / WORK / "test.log").read_text()
    assert "bleu" in (tmp_path / WORK / "curve.tsv").read_text()

    other = run_recipe("ldc2015e86", tmp_path, ".", WORK)
    assert other.returncode == 1 and "choose another WORK" in other.stderr


def test_ldc2017t10_from_the_archive_of_amr_3(tmp_path):
    data = miniatures.pack(miniatures.ldc_release(tmp_path / "amr_annotation_3.0", "amr-release-3.0"))
    _, config, scores = run_to_the_score("ldc2017t10", tmp_path, data, stop=("--max-epoch", 1))
    assert config["optimization"]["max_update"] == 120000
    assert "protocol:amr" in scores
    report = (tmp_path / WORK / "corpus.log").read_text()
    assert "reading LDC2020T02" in report and "expected" not in report


def test_english_german_from_raw_text(tmp_path):
    pytest.importorskip("spacy", reason="needs the parse extra")
    miniatures.wmt16(tmp_path / "wmt 16", "de")
    miniatures.spacy_model(tmp_path / "parser")
    options, config, scores = run_to_the_score(
        "news_commentary_de", tmp_path, tmp_path / "wmt 16", SPACY_MODEL="parser"
    )
    assert (options.anonymize, options.case, options.bpe_merges) == (False, "keep", 8000)
    assert schedule(config) == (7e-4, 4000, 88888, 4)
    assert "protocol:translation|moses:de" in scores
    assert "kept 26 of 30 pairs" in (tmp_path / WORK / "corpus.log").read_text()


def test_english_czech_from_published_trees(tmp_path):
    miniatures.cai_lam_trees(tmp_path / "trees", "cs")
    _, config, scores = run_to_the_score("news_commentary_cs", tmp_path, tmp_path / "trees", stop=("--max-epoch", 1))
    assert config["optimization"]["max_update"] == 55555
    assert "protocol:translation|moses:cs" in scores
    log = (tmp_path / WORK / "test.log").read_text()
    assert "T-0\tBruno čeká dnes ráno ." in log


@pytest.mark.parametrize("name", NAMES)
def test_mistakes_stop_a_recipe_with_a_message(tmp_path, name):
    usage = run_recipe(name, tmp_path)
    assert usage.returncode == 2 and usage.stderr.startswith(f"Usage: {name}.sh DATA WORK")
    absent = run_recipe(name, tmp_path, "absent", "work")
    assert absent.returncode == 1 and absent.stderr.endswith("error: absent does not exist\n")
