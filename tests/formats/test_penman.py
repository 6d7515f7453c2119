from collections import Counter

import penman
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.errors import InputError, Location
from fairseq_graph.formats import parse_line
from fairseq_graph.graph.limits import MAX_NESTING, MAX_NODES


def triples(graph):
    return [(graph.nodes[source], label, graph.nodes[target]) for source, label, target in graph.edges]


@given(st.data(), st.integers(1, 8), st.sampled_from([None, -1, 0, 3]))
def test_reads_what_the_penman_library_writes(read, data, size, indent):
    node, role = st.integers(0, size - 1), st.sampled_from(["ARG0", "ARG1", "part"])
    edges = data.draw(st.sets(st.tuples(node, role, node), max_size=6))
    edges |= {(child, "mod", data.draw(st.integers(0, child - 1))) for child in range(1, size)}
    top = data.draw(node)
    written = [(f"v{n}", ":instance", f"c{n}") for n in range(size)]
    written += [(f"v{source}", f":{label}", f"v{target}") for source, label, target in sorted(edges)]
    text = penman.encode(penman.Graph(written, top=f"v{top}"), indent=indent)
    first, second = read(f"{text}\n{text}\n", "penman")
    assert first == second
    assert Counter(triples(first)) == Counter((f"c{a}", label, f"c{b}") for a, label, b in edges)
    assert first.nodes[first.root] == f"c{top}"


def test_nodes_and_edges_are_in_written_order():
    graph = parse_line('(a / and :op1 g :op2 (s / sail :quant 2 :mod 2 :ARG0 (g / gull)) :op3 "g" :op4 (s))')
    assert graph.nodes == ("and", "gull", "sail", "2", "2", "g")
    assert [tuple(edge) for edge in graph.edges] == [
        (0, "op1", 1),
        (0, "op2", 2),
        (2, "quant", 3),
        (2, "mod", 4),
        (2, "ARG0", 1),
        (0, "op3", 5),
        (0, "op4", 2),
    ]


def test_comments_and_odd_spaces(read):
    [graph] = read(
        "# ::id h.1 ::date today ::snt Learn C# :: now\n# ::tok Learn C #\n# see ::snt above\n"
        '(l / learn # a note (with "marks\n# another )\n\xa0\xa0:ARG1\n(c / C# :mod "a\u2028b (")\n)\n',
        "penman",
    )
    assert (graph.id, graph.text) == ("h.1", ("Learn C# :: now",))
    assert graph.nodes == ("learn", "C#", "a\u2028b (")


def test_several_sentences_are_several_references(read):
    assert read("# ::snt Hi.\n# ::snt Hello.\n(h / hello)", "penman")[0].text == ("Hi.", "Hello.")


def test_an_edge_and_its_inverse_count_once(caplog):
    assert triples(parse_line("(s / sail :ARG0 (b / boat :ARG0-of s))")) == [("sail", "ARG0", "boat")]
    assert "repeated" in caplog.text


@pytest.mark.parametrize("heading", ["", "# ::snt Words.\n"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "bad, line, cause",
    [
        ("(a / b\n  :x (c / d)", 1, "lacks 1 closing"),
        ("(a / b\n  :x", 1, "lacks 1 closing"),
        ('(a / b :x "open)', 1, "closing quote"),
        ("(a / b\n  :x (c / d))\n  :y (e / f))", 2, "is closed"),
        ("(a / b) (c / d)", 1, "new line"),
        ("(a / b\n  (c / d))", 2, "invalid PENMAN"),
        ("(a / b\n  :x two words)", 2, "invalid PENMAN at 'words)'"),
        ('(a / b :x "(:"\n  :y\n  :z 1)', 2, "':y' has no value"),
        ("(a / b\n  : c)", 2, "has no name"),
        ("(a / b\n  :x (c / ))", 2, "'c' has no concept"),
        ("(a / b\n  :x (c / d)\n  :y (c / d))", 3, "'c' is defined twice"),
        ("(a / b\n  :x “Wren”)", 2, "curly quote"),
        ("()", 1, "no concept"),
    ],
)
def test_a_fault_is_located_and_spares_its_neighbours(read, heading, gap, bad, line, cause):
    text = gap.join(heading + graph for graph in ("(o / one)", bad, "(t / two)"))
    assert [g and g.nodes for g in read(text, "penman", skip_invalid=True)] == [("one",), None, ("two",)]
    with pytest.raises(InputError) as raised:
        read(text, "penman")
    assert cause in raised.value.cause
    assert raised.value.location[1:] == (2 * len(heading.splitlines()) + len(gap) + line, 2)


def test_a_sentence_without_a_graph_is_not_given_to_the_next(read):
    text = "# ::id 1\n# ::snt Lost.\n\n# ::id 2\n# ::snt Kept.\n(k / keep)\n\n# ::snt Cut off.\n"
    assert [g and g.text for g in read(text, "penman", skip_invalid=True)] == [None, ("Kept.",), None]


def test_limits():
    def nested(depth):
        return " :x ".join(f"(b{level} / box" for level in range(depth)) + ")" * depth

    assert len(parse_line(nested(MAX_NESTING)).nodes) == MAX_NESTING
    with pytest.raises(InputError, match="nesting"):
        parse_line(nested(MAX_NESTING + 1))
    with pytest.raises(InputError, match="nesting"):
        parse_line("(" * 100_000)
    with pytest.raises(InputError, match="1,001 nodes"):
        parse_line("(a / and" + " :op 1" * MAX_NODES + ")")


@pytest.mark.parametrize("text", ["", "plain words", "(a / b", '{"nodes": []}'])
def test_a_single_line_names_its_place(text):
    with pytest.raises(InputError, match="^<stdin>, line 7: "):
        parse_line(text, Location("<stdin>", 7))
