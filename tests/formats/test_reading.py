import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.errors import InputError, UserError
from fairseq_graph.formats import FORMATS, parse_record, read_graphs, read_lines, split_records
from fairseq_graph.graph.limits import MAX_RECORD_LENGTH

CONLLU = "1\tWORD\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
RECORDS = {
    "penman": '# ::snt Hi.\n(w / WORD\n  :mod "a")\n\n',
    "conllu": CONLLU,
    "conllu-words": CONLLU,
    "deptree": "ROOT\n0\nWORD\nHi.\n",
    "jsonl": '{"nodes": ["WORD"], "edges": [[0, "r", 0]]}\n',
    "webnlg": "<entry>\n<mtriple>WORD | r | b</mtriple>\n</entry>\n",
    "text": "WORD\n",
    "conll2009": "1\tWORD\t_\t_\t_\t_\t_\t_\t0\t_\troot\t_\tY\tw.01\tA0\n\n",
    "propositions": "1\tWORD\t_\t_\t_\t_\t0\troot\t_\t_\tw.01\tV\n\n",
}


def corpus(format, *words):
    content = b"".join(RECORDS[format].encode().replace(b"WORD", word) for word in words)
    return b"<entries>" + content + b"</entries>" if format == "webnlg" else content


def test_only_a_newline_ends_a_line(tmp_path):
    path = tmp_path / "target"
    path.write_bytes("\ufeffa\u2028b\x85c\td\re\x0c \r\n\n\ufefflast".encode())
    assert list(read_lines(path)) == ["a\u2028b\x85c\td\re\x0c ", "", "last"]


@pytest.mark.parametrize(
    "content, message",
    [
        ("ok\ncafé\n".encode("latin-1"), "target, line 2: byte 0xe9 is not UTF-8"),
        ("ok\n".encode("utf-16"), "target, line 1: .*UTF-16"),
        (None, "target: cannot be read: No such file"),
    ],
)
def test_unreadable_files(tmp_path, content, message):
    if content:
        (tmp_path / "target").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_lines(tmp_path / "target"))


@pytest.mark.parametrize("format", FORMATS)
def test_undecodable_bytes_spoil_one_record(read, format):
    content = corpus(format, b"one", b"caf\xe9", b"two")
    assert [g and g.nodes[0] for g in read(content, format, skip_invalid=True)] == ["one", None, "two"]
    line = content[: content.index(b"\xe9")].count(b"\n") + 1
    with pytest.raises(InputError, match=f"line {line} \\(record 2\\): byte 0xe9"):
        read(content, format)


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "webnlg"])
def test_an_overlong_line_spoils_one_record(read, format, caplog):
    content = corpus(format, b"one", b"x" * (MAX_RECORD_LENGTH + 10), b"two")
    assert [g and g.nodes[0] for g in read(content, format, skip_invalid=True)] == ["one", None, "two"]
    assert "limit of 4,000,000 characters" in caplog.text


@pytest.mark.parametrize("format", FORMATS)
def test_records_can_be_parsed_in_another_process(tmp_path, format):
    path = tmp_path / "sample"
    path.write_bytes(corpus(format, b"one", b"two"))
    raws = pickle.loads(pickle.dumps(list(split_records(path, format))))
    graphs = [parse_record(raw, format, pytest.fail) for raw in raws]
    assert [(graph.nodes[0], graph.location.record) for graph in graphs] == [("one", 1), ("two", 2)]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("content", ["", "\ufeff\r\n \n"])
def test_a_file_without_records(read, format, content):
    with pytest.raises(InputError, match="no records"):
        read(content, format, skip_invalid=True)


@pytest.mark.parametrize("format", FORMATS)
@given(
    edits=st.lists(st.tuples(st.integers(0, 150), st.integers(0, 3), st.text('()/:"#\\~<>[]\t\n 01_-.²', max_size=3)))
)
def test_damage_gives_graphs_or_a_located_message(read, format, edits):
    content = corpus(format, b"one", b"two")
    for position, removed, added in edits[:4]:
        position %= len(content) + 1
        content = content[:position] + added.encode() + content[position + removed :]
    try:
        assert all(label.strip() for graph in read(content, format) for label in graph.nodes)
    except InputError as error:
        assert error.location.file.endswith("sample")


def test_an_unknown_format_lists_the_known():
    with pytest.raises(UserError, match="penman, conllu"):
        list(read_graphs("sample", "amr"))
