import subprocess
import sys

CHECK = """
import logging, fairseq_graph
from fairseq.tasks import TASK_REGISTRY
assert "graph2seq" in TASK_REGISTRY
assert (logging.root.level, logging.root.handlers, logging.root.manager.disable) == (logging.WARNING, [], 0)
"""


def test_importing_registers_the_task_and_leaves_logging_alone():
    result = subprocess.run([sys.executable, "-c", CHECK], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
