import json
from dataclasses import replace

import pytest

from fairseq_graph import UserError
from fairseq_graph.cli import main
from fairseq_graph.evaluation import score
from fairseq_graph.evaluation.roles import role_line
from fairseq_graph.inference.folder import export, load_exported
from fairseq_graph.tasks.graph_srl import RoleLabellingTask
from fairseq_graph.transforms import TransformOptions
from tests import commands, models
from tests.roles import running
from tests.roles.corpus import corpus


@pytest.fixture
def label(labeller, tmp_path, capfd):
    """Label a text in this process. Return the output, or the message of a failure."""

    def run(text, *flags, model=labeller, status=0):
        (tmp_path / "in").write_bytes(text.encode())
        capfd.readouterr()
        assert main(["label", str(model), str(tmp_path / "in"), "--device", "cpu", *flags]) == status
        return capfd.readouterr()[status]

    return run


def test_plain_trees_from_a_pipe_get_roles_that_the_sem_encoder_trains_on(labeller, tmp_path):
    output = commands.run("fairseq-graph", "label", labeller, stdin=corpus(12, 3, "conllu")).stdout
    assert output == corpus(12, 3).replace(".01", ".XX")
    (tmp_path / "train").write_text(output)
    commands.preprocess(tmp_path / "bin", "--trainpref", tmp_path / "train", graph_format="propositions")
    flags = ["--edge-sets", "main,sem", "--max-update", 1, "--disable-validation", "--no-save"]
    assert commands.train(tmp_path / "bin", tmp_path, *flags, arch="birnn_gcn_tiny").logged("train_loss")


def test_given_predicates_keep_their_senses_and_lose_their_old_roles(label):
    assert label(corpus(12, 3).replace("ARG0", "WRONG")) == corpus(12, 3)
    assert label(corpus(12, 3), "--predicates", "find") == corpus(12, 3).replace(".01", ".XX")


def test_conll2009_keeps_its_layout(label):
    text = corpus(12, 3, "conll2009")
    assert label(text.replace("ARG1", "_"), "--graph-format", "conll2009") == text


def test_the_layout_with_fillpred_is_read_back(label, role_files, tmp_path):
    rows = [line.split("\t") for line in corpus(12, 3).split("\n")]
    rows = [[*row[:8], "_" if row[10] == "_" else "Y", *row[10:]] if row[1:] else row for row in rows]
    assert label("\n".join(map("\t".join, rows))) == corpus(12, 3)


def test_other_output_formats(label, role_files):
    gold = running.graphs(role_files / "test")
    assert label(corpus(12, 3), "--output-format", "roles").split("\n") == [*map(role_line, gold), ""]
    lines = label(corpus(12, 3), "--output-format", "jsonl").splitlines()
    assert [json.loads(line) for line in lines] == [json.loads(json.dumps(graph.to_dict())) for graph in gold]


def test_comments_ranges_and_empty_nodes_survive(label, tmp_path):
    lines = [
        "# newdoc id = d",
        "# text = Öttér painted heron",
        "1-2\tÖttérpainted\t_\t_\t_\t_\t_\t_\t_\t_",
        "1\tÖttér\totter\tNOUN\tNOUN\tCase=Nom\t2\tnsubj\t2:nsubj\tSpaceAfter=No",
        "2\tpainted\tpainted\tVERB\tVERB\t_\t0\troot\t_\t_",
        "2.1\twas\t_\t_\t_\t_\t_\t_\t2:conj\t_",
        "3\tgrey heron\theron\tNOUN\tNOUN\t_\t2\tobj\t_\t_",
    ]
    output = label("\ufeff" + "\r\n".join(lines))
    assert ["\t".join(line.split("\t")[:10]) for line in output.split("\n")] == [*lines, "", ""]
    (tmp_path / "out").write_text(output, encoding="utf-8")
    (plain,), (labelled,) = running.graphs(tmp_path / "in", "conllu"), running.graphs(tmp_path / "out")
    assert labelled.edge_sets["sem"]
    assert replace(labelled, features=plain.features, edge_sets={}) == plain


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (corpus(3, 3).replace("\tV\n", "\tV\t_\n", 1), [], "argument columns"),
        (corpus(3, 3, "conllu"), ["--predicates", "given"], "line 1 (record 1): --predicates given needs"),
        (corpus(3, 3, "conllu"), ["--graph-format", "conllu-words"], "this sentence has none"),
        ('{"nodes": ["a"], "edges": []}', ["--graph-format", "jsonl"], "nodes are a sentence's words"),
        ("a b", ["--graph-format", "text", "--output-format", "columns"], "use jsonl or roles"),
    ],
    ids=["columns", "predicates", "tree", "words", "output"],
)
def test_bad_input_is_refused(label, text, flags, message):
    assert message in label(text, *flags, status=1)


def test_validation_on_two_ranks_agrees_with_label_and_score(role_data, role_files, tmp_path, label):
    flags = [*running.FLAGS, *running.BY_F1, "--max-epoch", 1, "--batch-size", 5, "--lr", 0.003, "--find-predicates"]
    result = commands.train_on_two_ranks(role_data, tmp_path, *flags, arch="srl_lisa_tiny")
    export(tmp_path / "checkpoint_best.pt", tmp_path / "model")
    flags = ["--output-format", "roles", "--predicates", "find"]
    outputs = label((role_files / "valid").read_text(), *flags, model=tmp_path / "model").split("\n")[:-1]
    scores = score(outputs, [[role_line(graph)] for graph in running.graphs(role_files / "valid")], protocol="roles")
    assert 0 < scores["f1"] < 100
    for name in ("precision", "recall", "f1"):
        assert result.logged(f"valid_{name}") == [pytest.approx(scores[name], abs=0.006)]


def test_preprocessing_names_the_line_with_too_few_columns(tmp_path):
    text = corpus(3, 3)
    (tmp_path / "train").write_text(text.replace("\tARG1\n", "\n", 1))
    line = text[: text.index("\tARG1\n")].count("\n") + 1
    message = running.preprocess(tmp_path / "bin", "--trainpref", tmp_path / "train", check=False).error()
    assert f"train, line {line} " in message and "argument columns" in message


def test_preprocessing_keeps_nodes_as_words(role_files, tmp_path):
    result = running.preprocess(tmp_path / "bin", *commands.splits(role_files), "--bpe-merges", 9, check=False)
    assert "without --bpe-merges" in result.error()
    for options in ({"levi": True}, {"split_labels": True}, {"control": "linearized"}, {"graph_format": "conllu"}):
        with pytest.raises(UserError, match="--task graph_srl needs"):
            RoleLabellingTask.check_transforms(TransformOptions(**{"graph_format": "conll2009", **options}))


def test_a_labeller_embeds_words(labeller, role_files):
    task, model = load_exported(labeller)
    graphs = running.graphs(role_files / "test")
    encoded = model.encode(models.batch(task, graphs)["net_input"])
    assert (~encoded.padding).sum(dim=1).tolist() == [len(graph.nodes) for graph in graphs]
    assert encoded.graph_vector.shape == (len(graphs), encoded.states.size(2))


def test_generate_points_to_label(role_data, labeller):
    flags = ["--task", "graph_srl"]
    result = commands.generate(role_data, labeller.parent / "checkpoint_best.pt", *flags, check=False)
    assert "fairseq-graph label" in result.error()
