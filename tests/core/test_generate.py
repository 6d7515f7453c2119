"""fairseq-generate, fairseq-interactive and fairseq-validate on a model that has learnt the toy corpus."""

import json
import math
import re
from pathlib import Path

import pytest
from sacrebleu import corpus_bleu

from fairseq_graph.formats import read_graphs
from tests.commands import generate, preprocess, train

INPUTS = Path(__file__).parents[1] / "formats" / "inputs"
NAMED = '(g / greet-01 :ARG0 (o / otter :name (n / name :op1 "Żółw")) :ARG1 (f / fox))'


@pytest.fixture(scope="module")
def test_graphs(toy_corpus):
    return list(read_graphs(toy_corpus / "test.amr", "penman"))


@pytest.fixture(scope="module")
def generated(toy_data, toy_checkpoint):
    return generate(toy_data, toy_checkpoint)


def scores(result):
    return dict(sorted((int(n), float(score)) for n, score in re.findall(r"^H-(\d+)\t(\S+)", result.stdout, re.M)))


def interact(data, checkpoint, lines, *arguments, **options):
    return generate(data, checkpoint, *arguments, command="fairseq-interactive", stdin=lines, **options)


def test_the_model_learns_a_task_that_needs_the_edges(toy_data, toy_checkpoint, generated, test_graphs):
    assert corpus_bleu(generated.lines("D"), [[graph.text[0] for graph in test_graphs]]).score > 80
    # The graphs of a pair have the same nodes in the same order and at the same depths.
    lines, expected = [], []
    for first, second in (("otter", "fox"), ("owl", "crab"), ("seal", "hare")):
        for roles, agent, patient in (("01", first, second), ("10", second, first)):
            lines.append(f"(w / warn-01 :ARG{roles[0]} (a / {first}) :ARG{roles[1]} (b / {second}))")
            expected.append(f"The {agent} warns the {patient}.")
    assert interact(toy_data, toy_checkpoint, "\n".join(lines)).lines("D") == expected


def test_every_graph_is_shown_with_its_true_reference_and_an_output(generated, test_graphs):
    assert generated.lines("T") == [graph.text[0] for graph in test_graphs]
    assert [json.loads(line)["nodes"] for line in generated.lines("S")] == [list(g.nodes) for g in test_graphs]
    assert len(generated.lines("H")) == 21 and "<unk>" not in generated.stdout
    assert float(re.search(r"BLEU4 = ([\d.]+)", generated.stdout)[1]) > 70


def test_outputs_do_not_depend_on_batching_or_on_an_ensemble_of_copies(toy_data, toy_checkpoint, generated):
    other = generate(toy_data, f"{toy_checkpoint}:{toy_checkpoint}", "--max-tokens", 70, "--remove-bpe")
    assert other.lines("D") == generated.lines("D")
    assert scores(other) == pytest.approx(scores(generated), abs=1e-4)


def test_scoring_a_reference_agrees_with_decoding_it(toy_data, toy_checkpoint, generated):
    scored = generate(toy_data, toy_checkpoint, "--score-reference")
    assert scored.lines("H") == generated.lines("T")
    exact = [
        n for n, pair in enumerate(zip(generated.lines("D"), generated.lines("T"), strict=True)) if len({*pair}) == 1
    ]
    assert len(exact) > 5
    assert [scores(scored)[n] for n in exact] == pytest.approx([scores(generated)[n] for n in exact], abs=1e-4)


def test_shards_split_the_work(toy_data, toy_checkpoint, generated):
    parts = [generate(toy_data, toy_checkpoint, "--batch-size", 5, "--num-shards", 2, "--shard-id", n) for n in (0, 1)]
    first, second = map(scores, parts)
    assert first and second and not first.keys() & second.keys()
    assert first | second == pytest.approx(scores(generated), abs=1e-4)


def test_sampling_and_prefixes(toy_data, toy_checkpoint, generated):
    result = generate(toy_data, toy_checkpoint, "--sampling", "--nbest", 2, "--temperature", 3, "--prefix-size", 1)
    outputs = result.lines("D")
    assert [line.split()[0] for line in outputs[::2]] == [line.split()[0] for line in generated.lines("T")]
    assert outputs[::2] != generated.lines("D") and all(map(math.isfinite, scores(result).values()))


def test_interactive_takes_penman_and_json_and_copies_unseen_names(toy_data, toy_checkpoint, generated, test_graphs):
    lines = [f"\ufeff{NAMED}", "", "# a comment", json.dumps(test_graphs[0].to_dict())]
    result = interact(toy_data, toy_checkpoint, "\r\n".join(lines), "--buffer-size", 3, "--batch-size", 2)
    assert result.lines("D")[1:] == ["", "", generated.lines("D")[0]]
    assert result.lines("D")[0].startswith("Żółw ")
    assert result.lines("S")[0].endswith(NAMED)


def test_interactive_names_a_bad_line(toy_data, toy_checkpoint):
    result = interact(toy_data, toy_checkpoint, f"{NAMED}\n(a / b\n", check=False)
    assert "standard input, line 2" in result.error()


def test_constraints_may_hold_copied_words(toy_data, toy_checkpoint):
    [output] = interact(toy_data, toy_checkpoint, f"{NAMED}\tgreets Żółw\n", "--constraints", "--beam", 6).lines("D")
    assert "greets Żółw" in output


def test_awkward_and_skipped_graphs_each_get_an_output(toy_data, toy_checkpoint, tmp_path):
    files = sorted((INPUTS / "penman").glob("*.amr"))
    (tmp_path / "all").write_text("\n\n".join(file.read_text(encoding="utf-8-sig") for file in files), encoding="utf-8")
    preprocess(
        tmp_path / "bin", "--testpref", tmp_path / "all", "--srcdict", toy_data / "dict.amr.txt", "--skip-invalid"
    )
    graphs = list(read_graphs(tmp_path / "all", "penman", skip_invalid=True))
    result = generate(tmp_path / "bin", toy_checkpoint)
    assert [bool(line) for line in result.lines("D")] == [graph is not None for graph in graphs]
    assert result.lines("T") == [graph.text[0] if graph and graph.text else "" for graph in graphs]
    assert "<unk>" not in result.stdout


def test_graphs_with_no_sentences_have_no_reference_lines(toy_data, toy_checkpoint, tmp_path):
    bare = INPUTS / "penman" / "no_sentence.amr"
    preprocess(tmp_path / "bin", "--testpref", bare, "--srcdict", toy_data / "dict.amr.txt")
    result = generate(tmp_path / "bin", toy_checkpoint)
    assert (len(result.lines("D")), result.lines("T")) == (1, [])
    assert "needs references" in generate(tmp_path / "bin", toy_checkpoint, "--score-reference", check=False).error()


def test_data_with_other_dictionaries_is_reported(toy_corpus, toy_checkpoint, tmp_path):
    preprocess(tmp_path / "bin", "--trainpref", toy_corpus / "valid.amr", "--testpref", toy_corpus / "test.amr")
    assert "do not match the model" in generate(tmp_path / "bin", toy_checkpoint, check=False).error()
    resumed = train(tmp_path / "bin", tmp_path, "--restore-file", toy_checkpoint, "--disable-validation", check=False)
    assert "do not match the model" in resumed.error()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--replace-unk"], "--replace-unk"),
        (["--lm-path", "absent.pt"], "--lm-path cannot be used"),
        (["--bpe", "gpt2"], "--bpe cannot be used"),
        (["--gen-subset", "dev"], "no split 'dev'; its splits are: test, train, valid"),
        (["--path", "absent.pt"], "absent.pt"),
    ],
)
def test_a_wrong_flag_is_named(toy_data, toy_checkpoint, arguments, message):
    assert message in generate(toy_data, toy_checkpoint, *arguments, check=False).error()
