import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import pytest

MARKUP = '</title></svg><script>document.title="x"</script><b id="stray">{{ 6 * 7 }}&amp;'
NAMES = ["潜在グラフ", "مرحبا", "long" * 40, MARKUP, *(f"lr={i}" for i in range(8))]

# Runs in the browser, in a copy of the page, and writes down what a reader would see.
MEASURE = """<script>
document.querySelectorAll("details").forEach(details => details.open = true);
const all = selector => [...document.querySelectorAll(selector)];
document.body.textContent = JSON.stringify({
  sideways: document.documentElement.scrollWidth > innerWidth,
  stray: all("#stray").length + all("script").length - 1,
  names: all("#scores .system").map(cell => cell.textContent),
  charts: all(".chart svg").filter(chart => chart.getBoundingClientRect().height > 100).length,
  nodes: all(".node").length,
  spilt: all(".node").filter(node => node.querySelector("text").getBBox().width
    > node.querySelector("rect").getBBox().width).map(node => node.textContent),
});
</script>"""


@pytest.fixture
def page(write, command):
    graphs = [
        {
            "id": MARKUP,
            "triples": [["Otter_Bay", MARKUP, MARKUP], ["Otter_Bay", "depth", "12"]],
            "text": [f"Otter Bay is 12 deep {MARKUP}"],
        },
        {"triples": [["Heron", "eats", "Eel" * 30]], "text": ["a heron eats"]},
        {
            "triples": [["A", "r", "B"], ["B", "r", "C"], ["C", "r", "A"], ["D", "r", "A"]],
            "text": ["A B C D"],
        },
    ]
    inside = {
        "attention_distance": [[0.5, 2.25]],
        "latent_graph": {"words": [MARKUP, "b"], "heads": [[0, 1], [1, 0]]},
    }
    write("inside.jsonl", *(json.dumps({"text": graph["text"][0], **inside}) for graph in graphs))
    write("plain", f"Otter Bay is deep {MARKUP}", "", "A B C D" + "x" * 300)
    systems = [f"{NAMES[0]}=inside.jsonl", *(f"{name}=plain" for name in NAMES[1:])]
    write("graphs", *map(json.dumps, graphs))
    status, _, err = command("report", "graphs", *systems, "--graph-format=jsonl", "--no-meteor", "--samples=20")
    assert status == 0, err
    return Path("report.html").read_text(encoding="utf-8")


def section(page, name):
    markup = re.search(rf'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_the_page_holds_each_analysis(page):
    assert f"{NAMES[0]} 100.00 100.00 100.00 baseline" in section(page, "scores")
    assert page.count('<figure class="chart">') == 4
    assert "Layer 1 0.50 2.25" in section(page, "attention")
    assert "1.00 ± 0.00 0.00 ± 0.00" in section(page, "latent")
    assert "lr=0 42.9% 3 of 7 100.0% 1 of 1 33.3% 2 of 6 100.0% 1 of 1" in section(page, "missing")
    assert re.search(r"lr=7 Best Input 1 .* Worst Input 2 ", section(page, "examples"))


def test_the_page_is_offline_and_users_text_stays_text(page):
    assert not re.search(r'<script|<b id|src=|href="[^#]|url\([^#]|@import', page)
    assert f"Otter Bay is deep {MARKUP}" in section(page, "examples")


@pytest.mark.parametrize("width", [1280, 500])
def test_the_page_in_chromium(page, tmp_path, width):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("needs Chromium on PATH")
    # The page forbids every script, the measuring one included.
    copy = tmp_path / "measured.html"
    copy.write_text(re.sub("<meta http-equiv[^>]*>", "", page) + MEASURE, encoding="utf-8")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--window-size={width},900"]
    done = subprocess.run([browser, *flags, copy.as_uri()], capture_output=True, encoding="utf-8", timeout=120)
    seen = json.loads(unescape(re.search("<body>(.*)</body>", done.stdout, re.DOTALL)[1]))
    assert seen.pop("nodes") > 100
    assert seen == {"sideways": False, "stray": 0, "names": NAMES, "charts": 4, "spilt": []}


def test_text_input_with_separate_references_and_like_named_files(write, command):
    files = (
        write("source", "ein Otter", "ein Reiher steht"),
        write("a=1/test.hyp", "x", "y"),
        write("b/test.hyp", "x", ""),
    )
    options = "--graph-format=text", "--references", write("ref", "x", "y"), "--no-meteor"
    assert command("report", *files, *options, "--output=new/page.html")[0] == 0
    page = Path("new/page.html").read_text(encoding="utf-8")
    assert re.search("a=1/test.hyp .* b/test.hyp", section(page, "scores"))
    assert "Source length" in page and 'id="attention"' not in page
    assert "name of its own" in command("report", "source", "x=ref", "x=source", *options)[2]
    assert "one of the input files" in command("report", *files, *options, "--output=ref")[2]
    assert "ref has 2 lines, but one has 1 graphs" in command("report", write("one", "x"), "one", *options)[2]


def test_roles_are_reported_by_f1(write, command):
    rows = [
        "1 Otters otter NOUN _ _ 2 nsubj _ _ _ ARG0",
        "2 eat eat VERB _ _ 0 root _ _ eat.01 V",
        "",
        "1 Hi hi INTJ _ _ 0 root _ _ _",
    ]
    gold = write("gold", *(row.replace(" ", "\t") for row in rows))
    assert command("report", gold, write("hyp", "2:1:ARG0", ""), "--graph-format=propositions")[0] == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert "Precision Recall F1 hyp 100.00 100.00 100.00" in section(page, "scores")
    assert "Worst" not in section(page, "examples")
