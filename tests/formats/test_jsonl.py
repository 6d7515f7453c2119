import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.errors import InputError
from fairseq_graph.formats import check_graph, graph_from_triples, parse_line
from fairseq_graph.graph import Edge, Graph
from fairseq_graph.graph.limits import MAX_EDGES, MAX_LABEL_LENGTH, MAX_NODES

LABELS = st.text('aZé船 \t\x85\u2028"\\#', max_size=4).map(lambda middle: f"<{middle}>")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "/"]), inner),
    max_leaves=6,
)


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 5))
    node = st.integers(0, size - 1)
    labels = st.tuples(*[LABELS] * size)
    edges = st.lists(st.builds(Edge, node, LABELS, node), unique=True, max_size=5).map(tuple)
    return Graph(
        nodes=draw(labels),
        edges=draw(edges),
        text=tuple(draw(st.lists(LABELS, max_size=2))),
        id=draw(LABELS),
        root=draw(st.none() | node),
        order=draw(st.none() | st.tuples(*[node] * size)),
        features=draw(st.dictionaries(st.just("upos"), labels)),
        edge_sets=draw(st.dictionaries(st.just("sem"), edges)),
        metadata=draw(st.dictionaries(LABELS, LABELS, max_size=1)),
    )


@given(st.lists(graphs(), min_size=1, max_size=3), st.booleans())
def test_round_trip(read, corpus, escaped):
    lines = [json.dumps(graph.to_dict(), ensure_ascii=escaped) for graph in corpus]
    assert read("\n".join(lines), "jsonl") == corpus


@pytest.mark.parametrize("key", ["id", "nodes", "edges", "text", "root", "order", "features", "edge_sets"])
@given(value=JSON)
def test_any_value_gives_a_sound_graph_or_a_message(key, value):
    try:
        graph = parse_line(json.dumps({"nodes": ["a", "b"], "edges": [], "text": [], key: value}))
    except InputError as error:
        assert error.location is not None
    else:
        assert parse_line(json.dumps(graph.to_dict())) == graph


def test_triples():
    graph = parse_line(
        '{"id": 7, "triples": [["Wren", "depth", 12.50], [" Wren", "crew", 3], ["3", "of", "Wren"]], "text": "Hi"}'
    )
    edges = ((0, "depth", 1), (0, "crew", 2), (2, "of", 0))
    assert graph == Graph(("Wren", "12.50", "3"), edges, ("Hi",), id="7")


def test_only_an_exactly_repeated_edge_is_merged(caplog):
    graph = graph_from_triples([("a", "r", "b"), ("a", "s", "b"), ("b", "r", "a"), ("a", "r", "b")])
    assert graph.edges == ((0, "r", 1), (0, "s", 1), (1, "r", 0))
    assert caplog.messages == ["the edge 'r' from 'a' to 'b' is repeated; it counts once"]


def test_a_key_that_may_be_misspelt_is_reported(caplog):
    parse_line('{"nodes": ["a"], "edges": [], "text": [], "source": "web"}')
    assert not caplog.messages
    parse_line('{"nodes": ["a"], "links": [[0, "r", 0]], "text": []}')
    assert "links" in caplog.text


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"nodes": ["a"],}', "invalid JSON at column 17"),
        ('["a"]', "one whole object"),
        ('{"graph": 1}', "keys \\['graph'\\]"),
        ('{"nodes": ["a"], "triples": []}', "not both"),
        ('{"nodes": ["a"], "nodes": ["b"]}', "given twice"),
        ('{"triples": ["abc"]}', "triple 1 must be"),
        ('{"triples": [["a", "r", null]]}', "triple 1 holds None"),
        ('{"triples": [["a", "r", NaN]]}', "NaN"),
        ('{"nodes": ["\\ud83d"]}', "U\\+D83D"),
        pytest.param('{"nodes": ' + "[" * 100_000, "nested too deeply", id="nesting"),
    ],
)
def test_faulty_lines(read, line, cause):
    text = f'{{"nodes": ["a"]}}\n\n{line}\n{{"nodes": ["b"]}}\n'
    with pytest.raises(InputError, match=f"line 3 \\(record 2\\): .*{cause}"):
        read(text, "jsonl")
    assert read(text, "jsonl", skip_invalid=True) == [Graph(("a",)), None, Graph(("b",))]


@pytest.mark.parametrize("document", [[{"nodes": ["a"]}], {"nodes": ["a"]}])
def test_a_json_document_is_refused_whole(read, document):
    with pytest.raises(InputError, match="not JSON Lines"):
        read(json.dumps(document, indent=2), "jsonl", skip_invalid=True)


def test_a_graph_built_in_python_is_made_regular():
    built = Graph(["a\r\nb", " "], [[np.int64(0), "", 1]], [" Hi.\n", ""], order=[1, 0])
    checked = check_graph(built, pytest.fail)
    assert checked == Graph(("a b", "_"), (Edge(0, "_", 1),), ("Hi.",), order=(1, 0))
    assert type(checked.edges[0].source) is int


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"nodes": "ab"}, "nodes must be a list"),
        ({"nodes": ("a", 1)}, "must be a string"),
        ({"nodes": ("a",) * (MAX_NODES + 1)}, "limit of 1,000"),
        ({"nodes": ("a" * (MAX_LABEL_LENGTH + 1),)}, "limit of 2,000"),
        ({"edges": (Edge(0, "r", 1),) * (MAX_EDGES + 1)}, "limit of 50,000"),
        ({"edges": (Edge(0, "r", 2),)}, "end of item 1 of edges must be an index from 0 to 1"),
        ({"edges": (Edge(-1, "r", 0),)}, "start of item 1"),
        ({"edges": (Edge(True, "r", 0),)}, "start of item 1"),
        ({"edges": ((0, 1),)}, "from, label, to"),
        ({"text": "Hi"}, "text must be a list"),
        ({"root": 2}, "root must be an index"),
        ({"order": (0,)}, "1 items for 2 nodes"),
        ({"order": (0, -1)}, "item of order"),
        ({"features": {"upos": ("X",)}}, "1 items for 2 nodes"),
        ({"features": {"../x": ("X", "X")}}, "the name '../x'"),
        ({"edge_sets": {"sem\n": ()}}, "the name"),
        ({"edge_sets": {"sem": ((0, "r", 5),)}}, "edge_sets.sem"),
        ({"metadata": {"size": 1}}, "must be a string"),
    ],
)
def test_faulty_graphs(change, cause):
    with pytest.raises(InputError, match=cause):
        check_graph(replace(Graph(("a", "b")), **change), pytest.fail)
