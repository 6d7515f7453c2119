import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from fairseq_graph.errors import UserError
from tests.relations.compare import Block, assert_equals_oracle, results
from tests.relations.graphs import DIAMOND, LABELS, MIXED, SINGLE, graph

needs_triton = pytest.mark.skipif(find_spec("triton") is None, reason="needs Triton")
TERMS = ["abcd", "ab", "c", "d", "bc"]
PRECISIONS = [(torch.float32, False), (torch.float16, False), (torch.float16, True), (torch.bfloat16, True)]


def deep_graphs():
    """Graphs with ties and with many pairs too far apart, so that single paths span many chunks."""
    random = np.random.default_rng(0)

    def edges(count):
        for node in [*range(1, count), count // 2, count - 1]:
            yield max(0, node - random.integers(1, 4)), random.integers(LABELS), node

    return [*MIXED, *(graph(count, *edges(count)) for count in (17, 31, 40, 47))]


def interpret():
    from fairseq_graph.modules import relation_kernel

    relation_kernel.CHUNK_SIZE = 3
    for terms in TERMS:
        assert_equals_oracle(Block(terms, "triton"), [DIAMOND, SINGLE], torch.float32)
    assert_equals_oracle(Block("abcd", "triton", heads=2, head_dim=4), [DIAMOND] * 2, torch.float16)


@needs_triton
def test_the_kernel_equals_the_dense_form_in_the_interpreter():
    # Triton reads the switch as it is imported, so this takes a process of its own.
    command = [sys.executable, "-c", "from tests.relations.test_kernel import interpret; interpret()"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2], env=os.environ | {"TRITON_INTERPRET": "1"})


@needs_triton
def test_the_kernel_refuses_a_cpu(monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(UserError, match="needs a CUDA device"):
        results(Block(kernel="triton"), [SINGLE])


@pytest.mark.gpu
@pytest.mark.parametrize("kernel", ["torch", pytest.param("triton", marks=needs_triton)])
@pytest.mark.parametrize(("dtype", "autocast"), PRECISIONS)
def test_each_precision_equals_the_dense_form_on_a_gpu(kernel, dtype, autocast):
    for graphs in deep_graphs(), [SINGLE]:
        assert_equals_oracle(Block("abcd", kernel, heads=8, head_dim=64), graphs, dtype, "cuda", autocast)


@pytest.mark.gpu
@needs_triton
@pytest.mark.parametrize("terms", TERMS)
def test_terms_and_odd_sizes_equal_the_dense_form_on_a_gpu(terms):
    assert_equals_oracle(Block(terms, "triton"), deep_graphs(), torch.float32, "cuda")
