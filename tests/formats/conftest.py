import pytest

from fairseq_graph.formats import read_graphs


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file, and return its graphs."""
    path = tmp_path_factory.mktemp("formats") / "sample"

    def read(content, format, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_graphs(path, format, **options))

    return read
