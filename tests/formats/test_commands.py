import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

INPUTS = Path(__file__).parent / "inputs"
MANUAL = Path(__file__).parents[2] / "docs" / "formats.md"
SEARCH_PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def shell(command, cwd=INPUTS, **environment):
    environment = {**os.environ, "PATH": SEARCH_PATH, **environment}
    return subprocess.run(command, shell=True, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")


def test_convert_reads_its_own_output_in_any_locale():
    first = shell("fairseq-graph convert penman/bom_crlf.amr", PYTHONIOENCODING="ascii")
    assert json.loads(first.stdout.splitlines()[1])["text"] == ["Café!"]
    again = shell("fairseq-graph convert penman/bom_crlf.amr | fairseq-graph convert - --graph-format jsonl")
    assert again.stdout == first.stdout


def test_a_fault_is_one_line():
    result = shell("fairseq-graph convert penman/bad_unbalanced.amr")
    assert result.returncode == 1
    assert re.fullmatch(r"fairseq-graph convert: error: penman/bad_unbalanced.amr, line 2 .*\n", result.stderr)


def test_a_skipped_record_keeps_its_line():
    result = shell("fairseq-graph convert penman/bad_unbalanced.amr --skip-invalid")
    assert result.returncode == 0
    assert [json.loads(line)["nodes"] for line in result.stdout.splitlines()] == [
        [],
        ["whistle-01", "kettle"],
    ]
    assert "skipped penman/bad_unbalanced.amr, line 2" in result.stderr


def test_stats_as_json():
    result = shell("fairseq-graph stats penman/reentrancy.amr penman/bad_unbalanced.amr --skip-invalid --json")
    figures = json.loads(result.stdout)
    assert [(row["graphs"], row["skipped"]) for row in figures.pop("files")] == [(1, 0), (1, 1)]
    assert figures == {
        "graphs": 2,
        "references": 2,
        "edge_types": 2,
        "node_types": 5,
        "avg_nodes": 2.5,
        "avg_edges": 2,
        "avg_diameter": 1,
        "avg_reentrancies": 0.5,
        "max_nodes": 3,
        "skipped": 1,
    }


def test_the_manual_shows_real_output(tmp_path):
    manual = MANUAL.read_text(encoding="utf-8")
    (tmp_path / "boats.amr").write_text(re.search(r"```penman\n(.*?)```", manual, re.S)[1])
    examples = re.findall(r"```console\n\$ (.*?)\n(.*?)```", manual, re.S)
    assert len(examples) == 2
    for command, output in examples:
        assert shell(command, cwd=tmp_path).stdout == output


def test_the_commands_do_not_load_torch():
    imports = shell("fairseq-graph stats penman/cycle.amr", PYTHONPROFILEIMPORTTIME="1").stderr.split()
    assert "penman" in imports
    assert "torch" not in imports
