from argparse import Namespace

import pytest


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    pytest.importorskip("transformers")
    from tests.t5.tiny import save_tiny_t5

    return save_tiny_t5(tmp_path_factory.mktemp("tiny-t5"))


@pytest.fixture(scope="session")
def tiny_flan(tiny_t5, tmp_path_factory):
    from tests.t5.tiny import save_tiny_t5

    return save_tiny_t5(tmp_path_factory.mktemp("tiny-flan"), flan=True)


@pytest.fixture(scope="session")
def build(tiny_t5):
    """Build a model, in evaluation mode, for a data folder."""
    from fairseq_graph.data.manifest import Manifest
    from fairseq_graph.models.config import resolve_config
    from fairseq_graph.models.graph_t5 import GraphT5Config, GraphT5Model

    def build(data, t5_model=tiny_t5, **options):
        config = resolve_config(GraphT5Config, Namespace(t5_model=str(t5_model), **options))
        return GraphT5Model(config, Manifest.load(data)).eval()

    return build
