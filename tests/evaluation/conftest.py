import pytest

from fairseq_graph.cli import main


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write lines to a file in the test's own working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name, *lines):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return name

    return write


@pytest.fixture
def command(capsys):
    """Run `fairseq-graph` and return its status, its output and its messages."""

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return command
