"""The fast routes of the decoder give what the plain ones give."""

from argparse import Namespace

import pytest
import torch
from torch.testing import assert_close

from fairseq_graph.data.vocabulary import EOS, PAD
from fairseq_graph.modules.dropout import Dropout
from fairseq_graph.tasks.search import search
from tests.core.test_model import GRAPHS
from tests.models import batch, build


@pytest.mark.parametrize("options", [{}, {"no_copy": True}], ids=str)
def test_scoring_the_unmixed_parts_equals_reading_the_mixture(toy_data, options):
    task, model = build(toy_data, **options)
    sample = batch(task, GRAPHS)
    target = sample["target"].masked_fill(sample["target"] == PAD, EOS)
    log_probs = model(**sample["net_input"])[0]
    plain = log_probs.gather(-1, target[..., None])[..., 0], log_probs[..., EOS : model.decoder.generated_size].mean(-1)
    fast = model(**sample["net_input"], unmixed=True)[0].score(target, EOS)
    assert_close(fast, plain)
    gradients = [torch.autograd.grad(sum(each).mean(), list(model.parameters())) for each in (fast, plain)]
    assert_close(*gradients)


def test_beams_that_share_their_nodes_score_as_a_full_pass_does(toy_data):
    task, model = build(toy_data)
    sample = batch(task, GRAPHS)
    for beam in (3, 1, 2):
        # Graphs 1, 0 and 2 are made to finish in turn, so that the batch shrinks.
        prefix = torch.tensor([[5, 6, EOS], [5, EOS, PAD], [5, PAD, PAD]])
        generator = task.build_generator([model], Namespace(beam=beam, max_len_b=6, min_len=0))
        for number, hypotheses in enumerate(search(generator, [model], sample, task.codec, prefix_tokens=prefix)):
            tokens = hypotheses[0]["tokens"]
            previous = tokens.roll(1).expand(len(GRAPHS), -1)
            log_probs = model(**sample["net_input"] | {"prev_output_tokens": previous})[0][number]
            expected = log_probs.gather(1, tokens[:, None])[:, 0]
            assert_close(hypotheses[0]["positional_scores"], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("rate", [0.0, 0.2, 0.9, 1.0])
def test_dropout_keeps_the_right_share_and_the_mean(rate):
    torch.manual_seed(0)
    x = torch.ones(4, 50_001, requires_grad=True)
    dropped = Dropout(rate)(x.T)
    dropped.sum().backward()
    assert_close(dropped.eq(0).float().mean(0), torch.full((4,), rate), atol=0.01, rtol=0)
    assert_close(dropped * (1 - rate), dropped.ne(0).float(), atol=1e-3, rtol=0)
    assert_close(x.grad, dropped.T)
    assert Dropout(rate).eval()(x) is x
