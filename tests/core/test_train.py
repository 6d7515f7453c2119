"""fairseq-train: resuming, validation, precision, workers and ranks."""

import math
import shutil
import time
from pathlib import Path

import pytest
import torch
from fairseq.file_io import PathManager
from sacrebleu import corpus_bleu

from tests.commands import Running, generate, plugin, run, train, train_arguments, train_on_two_ranks
from tests.models import parameters

NOISY = ["--dropout", 0.2, "--unk-rate", 0.3, "--batch-size", 64]
EXACT = ["--unk-rate", 0, "--tied-paths", "mean", "--optimizer", "sgd", "--lr", 0.1]
BLEU = ["--eval-bleu", "--eval-bleu-args", '{"beam": 2, "max_len_b": 25}']


def assert_same_parameters(first, second, **tolerance):
    exact = {"atol": 0, "rtol": 0}
    last = "checkpoint_last.pt"
    torch.testing.assert_close(parameters(first / last), parameters(second / last), **(tolerance or exact))


@pytest.fixture(scope="module")
def unbroken(toy_data, tmp_path_factory):
    """Two and a half epochs, with dropout and sampling."""
    folder = tmp_path_factory.mktemp("unbroken")
    train(toy_data, folder, *NOISY, "--max-update", 25)
    return folder


def test_a_resumed_run_equals_an_unbroken_one(toy_data, unbroken, tmp_path):
    for updates in (10, 14, 25):
        train(toy_data, tmp_path, *NOISY, "--max-update", updates)
    assert_same_parameters(tmp_path, unbroken)


def test_fused_adam_follows_fairseqs_adam_across_a_resume(toy_data, tmp_path):
    shared = [*NOISY, "--weight-decay", 0.1, "--adam-betas", "(0.8, 0.9)", "--adam-eps", 1e-12]
    stock = train(toy_data, tmp_path / "stock", *shared, "--max-update", 6)
    for updates in (3, 6):
        fused = train(toy_data, tmp_path / "fused", *shared, "--max-update", updates, "--optimizer", "fused_adam")
    assert fused.logged("valid_loss") == pytest.approx(stock.logged("valid_loss"), abs=2e-3)


def test_a_run_killed_in_mid_epoch_resumes_exactly(toy_data, unbroken, tmp_path):
    arguments = train_arguments(toy_data, tmp_path, *NOISY, "--max-update", 25, "--save-interval-updates", 3)
    running = Running("fairseq-train", *arguments)
    while running.process.is_alive() and not (tmp_path / "checkpoint_1_6.pt").exists():
        time.sleep(0.01)
    assert running.wait(check=False, timeout=0).status < 0
    run("fairseq-train", *arguments)
    assert_same_parameters(tmp_path, unbroken)


def test_an_interrupted_save_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def copy_half(source, destination):
        Path(destination).write_text("ne")
        raise KeyboardInterrupt

    (tmp_path / "new.pt").write_text("new")
    (tmp_path / "last.pt").write_text("old")
    monkeypatch.setattr(shutil, "copyfile", copy_half)
    with pytest.raises(KeyboardInterrupt):
        PathManager.copy(str(tmp_path / "new.pt"), str(tmp_path / "last.pt"), overwrite=True)
    assert (tmp_path / "last.pt").read_text() == "old"


def test_spawned_data_workers_change_nothing(toy_data, unbroken, tmp_path):
    arguments = [*NOISY, "--max-update", 8, "--num-workers", 1, "--disable-validation"]
    train(toy_data, tmp_path, *arguments, env={"START_METHOD": "spawn"})
    forked = train(toy_data, tmp_path, *NOISY, "--max-update", 25, "--num-workers", 2)
    assert "Traceback" not in forked.stderr
    assert_same_parameters(tmp_path, unbroken)


def test_validation_bleu_picks_the_best_checkpoint_and_equals_sacrebleu(toy_data, toy_checkpoint, tmp_path):
    best = ["--best-checkpoint-metric", "bleu", "--maximize-best-checkpoint-metric", "--batch-size-valid", 4]
    # The rate climbs until it wrecks the model, so the last checkpoint is not the best.
    ruin = "--lr 0.3 --lr-scheduler inverse_sqrt --warmup-updates 60 --max-update 9 --save-interval-updates 3"
    result = train(toy_data, tmp_path, "--finetune-from-model", toy_checkpoint, *BLEU, *best, *ruin.split())
    curve = result.logged("valid_bleu")
    assert max(curve) > curve[-1]
    decoded = generate(toy_data, tmp_path / "checkpoint_best.pt", "--gen-subset", "valid")
    assert corpus_bleu(decoded.lines("D"), [decoded.lines("T")]).score == pytest.approx(max(curve), abs=0.01)

    # The data has moved, as it does when a checkpoint is shared.
    shutil.copytree(toy_data, tmp_path / "moved")
    arguments = ["--path", tmp_path / "checkpoint_last.pt", "--batch-size", 5, "--log-format", "json", "--cpu"]
    validated = run("fairseq-validate", tmp_path / "moved", *plugin(), *arguments)
    assert validated.logged("valid_loss") == pytest.approx(result.logged("valid_loss")[-1:], abs=2e-3)
    assert validated.logged("valid_bleu") == curve[-1:]


def test_two_ranks_equal_one_with_update_freq_two_across_a_resume(toy_data, toy_checkpoint, tmp_path):
    # Three validation batches leave one rank with a dummy, and five training batches do likewise.
    shared = [*EXACT, *BLEU, "--finetune-from-model", toy_checkpoint, "--batch-size", 120, "--batch-size-valid", 4]
    single = train(toy_data, tmp_path / "one", *shared, "--max-update", 5, "--update-freq", 2)
    for updates in (2, 5):
        ranks = train_on_two_ranks(toy_data, tmp_path / "two", *shared, "--max-update", updates)
    assert_same_parameters(tmp_path / "one", tmp_path / "two", atol=1e-5, rtol=1e-4)
    assert ranks.logged("valid_bleu") == single.logged("valid_bleu")
    assert ranks.logged("valid_bleu")[-1] > 50
    assert ranks.logged("valid_loss") == pytest.approx(single.logged("valid_loss"), abs=2e-3)


@pytest.mark.parametrize(
    ("flags", "cpu"),
    [
        ("--fp16 --fp16-no-flatten-grads", True),
        ("--memory-efficient-fp16", True),
        ("--autocast-bf16", True),
        *(
            pytest.param(flags, False, marks=pytest.mark.gpu)
            for flags in ("--fp16", "--memory-efficient-fp16", "--amp", "--autocast-bf16")
        ),
    ],
)
def test_low_precision_trains_and_generates_like_float32(toy_data, toy_checkpoint, tmp_path, flags, cpu):
    # Warm weights give sharp attention, which is where half precision underflows.
    shared = ["--finetune-from-model", toy_checkpoint, "--lr", 2e-4, "--max-update", 4, "--label-smoothing", 0.1]
    shared += ["--unk-rate", 0, "--tied-paths", "mean", "--fp16-init-scale", 4, "--amp-init-scale", 4]
    full = train(toy_data, tmp_path / "full", *shared, cpu=cpu)
    low = train(toy_data, tmp_path / "low", *shared, *flags.split(), cpu=cpu)
    for key in ("train_loss", "valid_loss"):
        assert low.logged(key) == pytest.approx(full.logged(key), rel=0.02)
    assert math.isfinite(low.logged("train_gnorm")[-1])
    precision = "--fp16" if "fp16" in flags else "--autocast-bf16"
    decoded = generate(toy_data, tmp_path / "low" / "checkpoint_last.pt", precision, cpu=cpu)
    assert corpus_bleu(decoded.lines("D"), [decoded.lines("T")]).score > 75


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--arch", "transformer"], "--arch transformer does not read graphs"),
        (["--criterion", "label_smoothed_cross_entropy"], "use copy_cross_entropy"),
        (["--bf16"], "use --autocast-bf16"),
        (["--best-checkpoint-metric", "bleu"], "needs --eval-bleu"),
        (["--eval-bleu", "--best-checkpoint-metric", "bleu"], "needs --maximize-best-checkpoint-metric"),
    ],
)
def test_a_wrong_flag_is_named(toy_data, tmp_path, arguments, message):
    assert message in train(toy_data, tmp_path, "--max-update", 1, *arguments, check=False).error()
