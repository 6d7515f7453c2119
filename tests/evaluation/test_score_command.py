import json
import subprocess
import sys

import pytest

SENTENCES = ["The otter ate two fish .", "A heron stood in the river ."]
GRAPHS = [
    json.dumps({"id": name, "nodes": ["x"], "edges": [], "text": [text]})
    for name, text in zip("ab", SENTENCES, strict=True)
]


@pytest.fixture
def scored(command):
    def scored(*arguments):
        status, out, err = command("score", *arguments, "--json", "--no-meteor")
        assert status == 0, err
        return json.loads(out)

    return scored


def test_the_official_webnlg_scores(corpora, scored):
    folder = corpora / "webnlg-2017"
    result = scored(folder / "scoring/melbourne.txt", folder / "test/testdata_with_lex.xml", "--protocol=webnlg2017")
    parts = [(round(part["bleu"], 2), part["inputs"]) for part in (result, result["seen"], result["unseen"])]
    assert parts == [(45.13, 1862), (54.52, 971), (33.27, 891)]


def test_without_nltk_meteor_is_null_and_torch_is_never_loaded(write):
    program = (
        "import sys; sys.argv[0] = 'fairseq-graph'; sys.modules.update(nltk=None, torch=None, fairseq=None);"
        "import fairseq_graph.cli.report; from fairseq_graph.cli import main; sys.exit(main())"
    )
    arguments = ["score", "-", write("ref", *SENTENCES), "--json"]
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        input="\n".join(SENTENCES),
        capture_output=True,
        text=True,
    )
    result = json.loads(done.stdout)
    assert [result[key] for key in ("bleu", "bleu1", "chrf++")] == pytest.approx([100] * 3)
    assert result["meteor"] is None
    assert "fairseq-graph[meteor]" in done.stderr


def test_every_way_to_hold_the_same_text_gives_the_same_scores(write, scored, tmp_path):
    outputs = ["The otter ate two\u2028eels .", ""]
    expected = scored(write("hyp", *outputs), write("ref", *SENTENCES))
    assert 0 < expected["bleu"] < 50
    (tmp_path / "windows").write_bytes("".join(f"{line}\r\n" for line in outputs).encode("utf-8-sig"))
    write("hyp.jsonl", *(json.dumps({"text": text}) for text in outputs), "")
    write("trees", "root", "0", "x", "The ot@@ ter ate two fish .", "root", "0", "y", SENTENCES[1])
    assert scored("windows", "ref") == expected
    assert scored("hyp.jsonl", "ref") == expected
    assert scored("hyp", write("1", GRAPHS[0]), write("2", GRAPHS[1]), "--graph-format=jsonl") == expected
    assert scored("hyp", "trees", "--graph-format=deptree") == expected
    assert scored("hyp", write("r1", SENTENCES[0], ""), write("r2", "", SENTENCES[1])) == expected


def test_json_lines_are_known_by_their_content(write, scored):
    lines = [json.dumps({"id": name, "text": text}) for name, text in zip("ab", SENTENCES, strict=True)]
    assert scored(write("out.json", *lines), write("ref", *SENTENCES))["bleu"] == pytest.approx(100)


def test_only_blank_lines_past_the_last_input_are_ignored(write, scored, command):
    expected = scored(write("hyp", SENTENCES[0], ""), write("ref", *SENTENCES))
    assert scored(write("long", SENTENCES[0], "", "", " "), "ref") == expected
    assert scored("hyp", write("long-ref", *SENTENCES, "")) == expected
    assert scored("long", write("graphs", *GRAPHS), "--graph-format=jsonl") == expected
    assert scored("ref", "hyp")["inputs"] == 2
    assert "has 3 lines, but ref has 2" in command("score", write("shifted", "", *SENTENCES), "ref")[2]


@pytest.mark.parametrize("options", [[], ["--protocol=webnlg2017"]])
def test_webnlg_needs_no_graph_format(write, scored, options):
    entries = [f"<entry><mtriple>a | b | c</mtriple><lex>{text}</lex></entry>" for text in SENTENCES]
    file, outputs = write("dev/1.xml", "<entries>", *entries, "</entries>"), write("hyp", *SENTENCES)
    assert [scored(outputs, path, *options)["bleu"] for path in (file, "dev")] == pytest.approx([100, 100])


@pytest.mark.parametrize(("lines", "name"), [(GRAPHS, "jsonl"), (["(a / b :ARG0 (c / d))", "(e / f)"], "penman")])
def test_graphs_are_not_taken_for_sentences(write, command, scored, lines, name):
    status, _, err = command("score", write("hyp", *SENTENCES), write("ref", *lines))
    assert status == 1 and f"ref, line 1: this looks like a graph: pass --graph-format {name}" in err
    assert scored("hyp", "ref", "--graph-format=text")["bleu"] < 5


def test_lower_case_on_one_side_draws_a_warning_where_case_counts(write, command):
    lower, cased = write("lower", *map(str.lower, SENTENCES)), write("cased", *SENTENCES)
    assert "only the outputs are all in lower case" in command("score", lower, cased, "--no-meteor")[2]
    assert "only the references are" in command("score", cased, lower, "--no-meteor")[2]
    for arguments in ([lower, lower], [lower, cased, "--protocol=amr"]):
        assert command("score", *arguments, "--no-meteor")[2] == ""


def test_role_formats_are_scored_by_role(write, scored):
    rows = [
        "1 Otters otter NOUN _ _ 2 nsubj _ _ _ ARG0",
        "2 eat eat VERB _ _ 0 root _ _ eat.01 V",
        "3 fish fish NOUN _ _ 2 obj _ _ _ ARG1",
    ]
    gold = write("gold", *(row.replace(" ", "\t") for row in rows))
    other = write("other", "2:1:ARG0 2:3:ARG1")
    result = scored(write("hyp", "2:1:ARG0"), gold, "--graph-format=propositions", "--compare", other)
    assert (result["precision"], result["recall"], result["bleu"]) == (100, 50, None)
    assert result["comparison"]["recall"]["difference"] == -50


def test_the_table_shows_a_comparison(write, command):
    _, out, _ = command("score", write("a", *SENTENCES), "a", "--compare", write("b", "", ""), "--no-meteor")
    rows = [line.split() for line in out.splitlines() if line.startswith("BLEU ")]
    assert [rows[0][1], *rows[1][1:3]] == ["100.00", "0.00", "+100.00"]


@pytest.mark.parametrize(
    ("name", "lines", "options", "message"),
    [
        ("hyp", ["x"] * 3, [], "hyp has 3 lines, but graphs has 2 graphs"),
        (
            "hyp",
            ["x"] * 2,
            ["--protocol=roles"],
            "graphs, line 1 (record 1): this graph has no semantic roles",
        ),
        ("hyp", ["x"] * 2, ["--compare=hyp", "--samples=0"], "samples must be 1 or more"),
        ("h.jsonl", ['{"text": ""}', "words"], [], "h.jsonl, line 2: JSON lines need one JSON object"),
        ("h.jsonl", ['{"text": ["x"]}'], [], '"text" is a string'),
        ("h.jsonl", ['{"id": "b", "text": ""}', '{"id": "a", "text": ""}'], [], "this output is for 'b'"),
        ("h.jsonl", ['{"text": "", "attention_distance": [[1], [1, 2]]}'], [], "rows of equal length"),
        ("h.jsonl", ['{"text": "", "attention_distance": [[NaN]]}'], [], "finite numbers"),
        (
            "h.jsonl",
            [json.dumps({"text": "", "attention_distance": [[1] * n]}) for n in (1, 2)],
            [],
            "line 2",
        ),
        ("h.jsonl", ['{"text": "", "latent_graph": {"words": ["a"], "heads": [[1, 0]]}}'], [], "1 rows of 1"),
    ],
)
def test_bad_outputs_get_one_message(write, command, name, lines, options, message):
    files = write(name, *lines), write("graphs", *GRAPHS)
    status, out, err = command("score", *files, "--graph-format=jsonl", "--no-meteor", *options)
    assert (status, out) == (1, "")
    assert message in err


def test_bad_references_get_one_message(write, command):
    write("hyp", "1:2:A", "1:x:A")
    assert "short has 1 lines, but hyp has 2 lines" in command("score", "hyp", "hyp", write("short", "x"))[2]
    assert "hyp, line 2: '1:x:A' is not" in command("score", "hyp", write("ref", "", ""), "--protocol=roles")[2]
    assert "no reference sentence" in command("score", "short", write("g", "(a / b)"), "--graph-format=penman")[2]
    assert "nothing to score" in command("score", write("empty"), "empty")[2]
