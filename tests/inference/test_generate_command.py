import argparse
import io
import json
import re
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph import Edge, Graph, UserError
from fairseq_graph.cli import generate as command
from fairseq_graph.inference.inspection import attention_distances
from tests import commands

VISIT = "(v / visit-01 :ARG0 (f / fox) :ARG1 (o / owl))"


def run_here(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args(list(map(str, arguments))))


@pytest.fixture
def generate(exported, monkeypatch, capsys, caplog):
    """Runs the command in this process."""

    def generate(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        caplog.clear()
        run_here(exported, *arguments, "--device", "cpu")
        return commands.Result(0, capsys.readouterr().out, caplog.text)

    return generate


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def stock(data, checkpoint, *arguments):
    fixed = [*commands.plugin(), "--path", checkpoint, "--cpu", "--num-workers", 0]
    return commands.run("fairseq-generate", data, *fixed, *arguments)


def test_default_outputs_equal_fairseq_generates(exported, toy_corpus, toy_data, toy_checkpoint):
    graphs = (toy_corpus / "test.amr").read_bytes()
    result = commands.run("fairseq-graph", "generate", exported, "--device", "cpu", stdin=graphs)
    assert result.stdout.splitlines() == stock(toy_data, toy_checkpoint).lines("D")
    assert result.stderr == ""


@pytest.mark.parametrize("search", ["--nbest 5", "--beam 3 --nbest 2 --lenpen 0.5 --max-len-b 9"])
def test_nbest_lists_and_scores_equal_fairseq_generates(generate, toy_corpus, toy_data, toy_checkpoint, graphs, search):
    rows = re.findall(r"^D-(\d+)\t(\S+)\t(.*)", stock(toy_data, toy_checkpoint, *search.split()).stdout, re.MULTILINE)
    rows.sort(key=lambda row: int(row[0]))
    result = generate(toy_corpus / "test.amr", *search.split(), "--json", "--buffer-size", 8)
    found = records(result)
    assert [record["id"] for record in found] == [graph.id for graph in graphs]
    assert all(record["nbest"][0].items() <= record.items() for record in found)
    outputs = [each for record in found for each in record["nbest"]]
    assert [each["text"] for each in outputs] == [row[2] for row in rows]
    assert [each["score"] for each in outputs] == pytest.approx([float(row[1]) for row in rows], abs=1e-4)
    cut = "--max-len-b" in search
    assert ("cut at the limit of 9" in result.stderr) == any("truncated" in record for record in found) == cut


def test_another_format_on_standard_input_with_misleading_references(generate, model, graphs):
    lines = [json.dumps(replace(graph, text=("word " * 3000,), id="é\u2028").to_dict()) for graph in graphs[:4]]
    result = generate("--graph-format", "jsonl", "--json", stdin="\ufeff" + "\r\n".join(lines))
    assert [record["text"] for record in records(result)] == model.generate(graphs[:4])
    assert [list(record) for record in records(result)] == [["id", "text", "score"]] * 4


def test_a_faulty_record_stops_the_command_or_keeps_its_place(generate):
    text = f"{VISIT}\n\n(b / broken\n\n{VISIT}\n"
    with pytest.raises(UserError, match="<stdin>, line 3"):
        generate(stdin=text)
    result = generate("--skip-invalid", "--nbest", 2, stdin=text)
    lines = result.stdout.splitlines()
    assert lines[0] == "The fox visits the owl." and lines[2:] == ["", "", *lines[:2]]
    assert "skipped <stdin>, line 3" in result.stderr
    skipped = records(generate("--skip-invalid", "--inspect", "--buffer-size", 1, stdin=text))[1]
    assert skipped == {"id": "", "text": "", "score": None, "skipped": True}


@pytest.mark.parametrize(
    "flags", ["--nbest 6", "--buffer-size 0", "--batch-size 0", "--max-tokens -1", "--user-dir no"]
)
def test_faulty_options_are_named(generate, flags):
    with pytest.raises(UserError, match=flags.split()[0]):
        generate(*flags.split(), stdin=VISIT)


def test_a_buffer_is_answered_before_the_next_is_read(exported, graphs, monkeypatch, capsys):
    printed = []

    def read_graphs(*args, **kwargs):
        for graph in graphs[:5]:
            printed.append(capsys.readouterr().out.count("\n"))
            yield graph

    monkeypatch.setattr(command, "read_graphs", read_graphs)
    run_here(exported, "unread", "--buffer-size", 2)
    assert printed == [0, 0, 2, 0, 2]


def test_a_terminal_gets_a_progress_bar(exported, toy_corpus, monkeypatch, capsys):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    run_here(exported, toy_corpus / "valid.amr")
    assert "0/11" in terminal.getvalue() and len(capsys.readouterr().out.splitlines()) == 11


def test_the_report_draws_attention_distances(generate, toy_corpus, tmp_path):
    result = generate(toy_corpus / "test.amr", "--inspect")
    (tmp_path / "out.jsonl").write_text(result.stdout, encoding="utf-8")
    commands.run(
        "fairseq-graph", "report", toy_corpus / "test.amr", "out.jsonl", "--graph-format", "penman", cwd=tmp_path
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    found = records(result)
    means = np.average([each["attention_distance"] for each in found], 0, [each["nodes"] for each in found])
    section = re.search(r'<section id="attention">.*?</section>', page, re.DOTALL)[0]
    assert means.shape == (2, 4)
    assert list(map(float, re.findall(r">(\d+\.\d+)<", section))) == pytest.approx(means.ravel(), abs=0.051)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=8), st.integers(0, 1000))
def test_attention_distances_against_a_plain_loop(pairs, seed):
    graph = Graph(tuple("abcdef"), tuple(Edge(source, "r", target) for source, target in pairs))
    weights = np.random.default_rng(seed).random((2, 3, 6, 6))
    weights[:, :, 5] = 0
    linked = nx.Graph(pairs)
    linked.add_nodes_from(range(6))
    found = attention_distances(weights, graph)
    assert found.shape == (2, 3, 5)
    for layer, head, node in np.ndindex(*found.shape):
        hops = nx.shortest_path_length(linked, node)
        assert found[layer, head, node] == hops[max(hops, key=weights[layer, head, node].__getitem__)]
