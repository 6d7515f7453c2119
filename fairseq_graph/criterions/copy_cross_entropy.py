"""Label-smoothed cross-entropy for a mixture of generating and copying."""

import math
from dataclasses import dataclass
from typing import Any

from fairseq import utils
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from omegaconf import II
from torch import Tensor

from fairseq_graph.data.vocabulary import EOS, PAD
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import option
from fairseq_graph.models.decoder import CopyDecoder

__all__ = ["CopyCrossEntropy"]


@dataclass
class CopyCrossEntropyConfig(FairseqDataclass):
    label_smoothing: float = option(0.0, "share of the target's probability to spread over the vocabulary")
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion("copy_cross_entropy", dataclass=CopyCrossEntropyConfig)
class CopyCrossEntropy(FairseqCriterion):
    """Smooths over the words that can be generated. The stock criterion would include unused slots."""

    def __init__(self, task: Any, label_smoothing: float, sentence_avg: bool) -> None:
        super().__init__(task)
        if not 0 <= label_smoothing < 1:
            raise UserError("--label-smoothing must be at least 0 and below 1")
        self.label_smoothing, self.sentence_avg = label_smoothing, sentence_avg

    def forward(self, model: Any, sample: dict[str, Any], reduce: bool = True) -> tuple[Tensor, int, dict[str, Any]]:
        padding = sample["target"].eq(PAD)
        scores, means = self._score(model, sample["net_input"], sample["target"].masked_fill(padding, EOS))
        loss = nll = -scores.masked_fill(padding, 0).sum()
        if means is not None:
            loss = (1 - self.label_smoothing) * nll - self.label_smoothing * means.masked_fill(padding, 0).sum()
        sample_size = sample["nsentences"] if self.sentence_avg else sample["ntokens"]
        logged = {
            "loss": loss.detach(),
            "nll_loss": nll.detach(),
            "ntokens": sample["ntokens"],
            "nsentences": sample["nsentences"],
            "sample_size": sample_size,
        }
        return loss, sample_size, logged

    def _score(self, model: Any, net_input: dict[str, Any], target: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the log-probabilities of the targets and, with smoothing, the means over the generated words."""
        # The ids before EOS are the start and padding symbols, which are never generated.
        first = EOS if self.label_smoothing > 0 else None
        if isinstance(model.decoder, CopyDecoder):
            return model(**net_input, unmixed=True)[0].score(target, first)
        log_probs = model(**net_input)[0]
        means = None if first is None else log_probs[..., first : model.decoder.generated_size].mean(-1)
        return log_probs.gather(-1, target.unsqueeze(-1)).squeeze(-1), means

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        for name, unit in (("loss", "sample_size"), ("nll_loss", "ntokens")):
            total, count = (sum(log.get(key, 0) for log in logging_outputs) for key in (name, unit))
            metrics.log_scalar(name, total / max(count, 1) / math.log(2), count, round=3)
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
