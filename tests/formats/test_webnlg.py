import pytest

from fairseq_graph.errors import InputError
from fairseq_graph.formats import read_graphs
from fairseq_graph.graph import Graph


def entry(eid, triple="Wren | type | ferry", lex="The Wren."):
    return (
        f'<entry category="Boat" eid="{eid}">\n'
        "<originaltripleset><otriple>x | y | z</otriple></originaltripleset>\n"
        f"<modifiedtripleset><mtriple>{triple}</mtriple></modifiedtripleset>\n"
        f"<lex>{lex}</lex>\n</entry>\n"
    )


def document(*entries, doctype=""):
    return f'<?xml version="1.0"?>{doctype}\n<benchmark><entries>\n{"".join(entries)}</entries></benchmark>\n'


@pytest.mark.parametrize(
    "save",
    [str, lambda text: text.replace(">\n", ">"), lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n")],
)
def test_entries(read, save):
    text = document(
        entry("Id1", 'Port_Quill | motto | "Ebb|flow &amp; tide"', "One\n    line.</lex><lex>Caf&#233;."),
        f"<!-- {entry('Id2')} -->",
        entry("Id3", "a|r|b", "<text><![CDATA[An </entry> tag.]]></text><template>AGENT-1</template>"),
    )
    nodes, metadata = ("Port_Quill", '"Ebb|flow & tide"'), {"category": "Boat"}
    assert read(save(text), "webnlg") == [
        Graph(nodes, ((0, "motto", 1),), ("One line.", "Café."), "Id1", metadata=metadata),
        Graph(("a", "b"), ((0, "r", 1),), ("An </entry> tag.",), "Id3", metadata=metadata),
    ]


def test_a_folder_is_read_recursively_in_sorted_order(tmp_path):
    for name in ("b/1.xml", "a/2.XML", "a/1.xml", "a/._1.xml", "a/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(document(entry(name)))
    assert [graph.id for graph in read_graphs(tmp_path, "webnlg")] == ["a/1.xml", "a/2.XML", "b/1.xml"]


@pytest.mark.parametrize(
    "bad, line, cause",
    [
        (entry("bad", lex="this & that"), 11, "invalid XML"),
        (entry("bad", lex="&name;"), 11, "undefined entity"),
        (entry("bad").replace("</entry>", ""), 8, "never closed"),
        (entry("bad", "Wren | type"), 8, "triple 1 has 2 fields"),
        ('<entry eid="bad"/>\n', 8, "empty"),
    ],
)
def test_a_fault_spares_its_neighbours(read, bad, line, cause):
    text = document(entry("1"), bad, entry("3"), bad)
    assert [g and g.id for g in read(text, "webnlg", skip_invalid=True)] == ["1", None, "3", None]
    with pytest.raises(InputError, match=f"line {line} \\(record 2\\): .*{cause}"):
        read(text, "webnlg")


@pytest.mark.parametrize(
    "text, cause",
    [
        (
            document(entry("1", lex="&e;"), doctype='<!DOCTYPE b [<!ENTITY e "text">]>'),
            "line 1: .*not expanded",
        ),
        (document(entry("1"), doctype='<!DOCTYPE b [<!ENTITY e SYSTEM "other.txt">]>'), "not expanded"),
        (document(entry("1")).removesuffix("</entries></benchmark>\n"), "truncated"),
        (document(entry("1"))[:150], "truncated"),
        (document(entry("1"), entry("2").replace("<entry", "<entyr")), "line 10: .*outside any <entry>"),
        (document(), "no records"),
    ],
)
def test_faults_of_the_whole_file_are_never_skipped(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, "webnlg", skip_invalid=True)


def test_linked_folders_are_read_once_and_a_broken_link_is_reported(tmp_path):
    for name in ("corpus", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.xml").write_text(document(entry(name)))
    (tmp_path / "corpus" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "corpus" / "loop").symlink_to(tmp_path / "corpus")
    assert [graph.id for graph in read_graphs(tmp_path / "corpus", "webnlg")] == ["corpus", "elsewhere"]
    (tmp_path / "corpus" / "2.xml").symlink_to(tmp_path / "absent")
    with pytest.raises(InputError, match="2.xml: cannot be read"):
        list(read_graphs(tmp_path / "corpus", "webnlg"))
