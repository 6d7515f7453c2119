import pytest

from fairseq_graph.formats import read_graphs
from fairseq_graph.transforms import Pipeline, TransformOptions


@pytest.fixture(scope="session")
def fit():
    return lambda graphs, **options: Pipeline.fit(TransformOptions(**options), lambda: iter(graphs))


@pytest.fixture(scope="session")
def round_trip():
    """Restore a graph's first reference from its tokens and from the graph without its references."""

    def run(pipeline, graph):
        source = type(graph).from_dict(graph.to_dict() | {"text": []})
        return pipeline.restore(pipeline.apply(graph).text[0].split(), source, pipeline.apply(source))

    return run


@pytest.fixture
def amr(tmp_path):
    def read(penman, sentence="An otter swims ."):
        path = tmp_path / "graph.amr"
        path.write_text(f"# ::snt {sentence}\n{penman}\n", encoding="utf-8")
        (graph,) = read_graphs(path, "penman")
        return graph

    return read
