import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from fairseq_graph.graph import Edge, Graph
from fairseq_graph.graph.statistics import CorpusStatistics, diameter, distances, reentrancies


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 10))
    node = st.integers(0, size - 1)
    edges = draw(st.lists(st.builds(Edge, node, st.sampled_from("rs"), node), unique=True, max_size=14))
    return Graph(tuple(draw(st.sampled_from("abc")) for _ in range(size)), tuple(edges))


@given(graphs())
def test_measures_equal_those_of_networkx(graph):
    nodes = range(len(graph.nodes))
    directed = nx.MultiDiGraph([(edge.source, edge.target) for edge in graph.edges])
    directed.add_nodes_from(nodes)
    lengths = dict(nx.all_pairs_shortest_path_length(directed.to_undirected()))
    expected = [[lengths[row].get(column, -1) for column in nodes] for row in nodes]
    assert distances(graph).tolist() == expected
    assert diameter(graph) == max(map(max, expected))
    assert reentrancies(graph) == sum(max(degree - 1, 0) for _, degree in directed.in_degree)


@given(st.lists(graphs() | st.none(), max_size=4), st.integers(0, 4))
def test_merging_parts_equals_counting_the_whole(corpus, cut):
    whole, head, tail = CorpusStatistics(), CorpusStatistics(), CorpusStatistics()
    for index, graph in enumerate(corpus):
        whole.add(graph)
        (head if index < cut else tail).add(graph)
    head.merge(tail)
    assert head.to_dict() == whole.to_dict()


def test_diameter_of_a_clique_with_a_tail():
    clique = [Edge(source, "r", target) for source in range(30) for target in range(source)]
    tail = [Edge(node, "r", node + 1) for node in range(29, 49)]
    assert diameter(Graph(("a",) * 50, (*clique, *tail))) == 21
