"""Linearisation and the controls."""

from collections import Counter
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.graph.value import Edge, Graph
from fairseq_graph.transforms import linearize

WORDS = tuple("abcdefgh")
CHAIN = Graph(
    WORDS,
    tuple(Edge(i, f"r{i}", i + 1) for i in range(7)),
    ("a b",),
    root=0,
    order=tuple(range(8)),
    edge_sets={"sem": (Edge(0, "A0", 1),)},
)


def written(graph):
    return " ".join(token for token, _ in linearize(graph))


def test_an_amr_is_written_like_penman(amr):
    graph = amr("(w / want :ARG0 (o / otter :ARG0-of (d / dive)) :ARG1 (s / swim :ARG0 o))")
    assert written(graph) == "( want :ARG0 ( otter :ARG0-of dive ) :ARG1 ( swim :ARG0 otter ) )"


def test_triples_are_listed():
    assert written(Graph(("a", "b", "c"), (Edge(0, "r", 1), Edge(1, "s", 0)))) == "( a :r b ) ( b :s a ) c"


def test_depth_is_no_limit():
    graph = Graph(("n",) * 3000, tuple(Edge(i, "r", i + 1) for i in range(2999)), root=0)
    assert [node for _, node in linearize(graph) if node >= 0] == list(range(3000))


@given(st.lists(st.builds(Edge, st.integers(0, 7), st.sampled_from("rs"), st.integers(0, 7)), max_size=14))
def test_the_graph_can_be_read_back_from_its_tokens(edges):
    tokens = linearize(Graph(WORDS, tuple(edges), root=3))
    found, parents, role, opening = [], [], None, False
    for token, node in tokens:
        if token == "(":
            opening = True
        elif token == ")":
            parents.pop()
        elif node < 0:
            role = token[1:]
        else:
            if role:
                found.append((node, role[0], parents[-1]) if role.endswith("-of") else (parents[-1], role, node))
            parents += [node] * opening
            role, opening = None, False
    assert Counter(found) == Counter(edges)
    assert {(token, node) for token, node in tokens if node >= 0} == set(zip(WORDS, range(8), strict=True))


def test_no_edges(fit):
    assert fit([CHAIN], control="no-edges").apply(CHAIN) == replace(CHAIN, edges=(), root=None, edge_sets={"sem": ()})


def test_no_edge_labels(fit):
    prepared = fit([CHAIN], control="no-edge-labels").apply(CHAIN)
    assert prepared.edges == tuple((i, "edge", i + 1) for i in range(7))
    assert prepared.edge_sets == {"sem": ((0, "edge", 1),)}


def test_shuffled_edges_keep_the_shape_and_depend_on_the_content(fit):
    pipeline = fit([CHAIN], control="shuffled-edges")
    prepared = pipeline.apply(CHAIN)
    walk = [prepared.root, *(edge.target for edge in prepared.edges)]
    assert prepared.edges == tuple((walk[i], f"r{i}", walk[i + 1]) for i in range(7))
    assert sorted(walk) == list(range(8)) != walk
    assert pipeline.apply(replace(CHAIN, id="other", text=())).edges == prepared.edges
    assert pipeline.apply(replace(CHAIN, nodes=WORDS[::-1])).edges != prepared.edges


def test_the_linearised_control_is_a_sequence_of_copyable_words(fit):
    graph = Graph(("Port_Quill", "12"), (Edge(0, "harbourDepth", 1),), ("It is deep.",))
    prepared = fit([graph], control="linearized").apply(graph)
    assert prepared.nodes == ("(", "Port", "Quill", ":", "harbour", "depth", "12", ")")
    assert prepared.order == tuple(range(8))
    assert prepared.node_map == (-1, 0, 0, -1, -1, -1, 1, -1)
    assert {edge.label for edge in prepared.edges} == {"next", "next-word"}
