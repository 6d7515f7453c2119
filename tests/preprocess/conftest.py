import importlib
import logging
from pathlib import Path

import pytest

from tests.preprocess import miniatures

SCRIPTS = Path(__file__).resolve().parents[2] / "preprocess"


@pytest.fixture
def script(monkeypatch, caplog):
    """Run a script's `main` in this process, so that spaCy is imported once."""
    monkeypatch.syspath_prepend(SCRIPTS)
    caplog.set_level(logging.INFO)
    return lambda name, *arguments: importlib.import_module(name).main([*map(str, arguments)])


@pytest.fixture
def refusal(script):
    """Return the message of a script that must fail."""

    def run(*arguments):
        with pytest.raises(importlib.import_module("distribution").CorpusError) as caught:
            script(*arguments)
        return str(caught.value)

    return run


@pytest.fixture(scope="session")
def spacy_model(tmp_path_factory):
    pytest.importorskip("spacy", reason="needs the parse extra")
    return miniatures.spacy_model(tmp_path_factory.mktemp("spacy"))
