"""The loss of a role labeller: a weighted sum of cross-entropies."""

import math
from dataclasses import dataclass
from typing import Any

from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from torch import Tensor, nn

from fairseq_graph.data.role_codec import IGNORED
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import option

__all__ = ["RoleCrossEntropy"]

_PARTS = ("roles", "predicates", "heads", "dependencies")


@dataclass
class RoleCrossEntropyConfig(FairseqDataclass):
    predicate_weight: float = option(1.0, "weight of the loss on predicates, which for LISA include the tags")
    head_weight: float = option(1.0, "weight of LISA's loss on syntactic heads")
    dependency_weight: float = option(0.1, "weight of LISA's loss on dependency labels")


@register_criterion("role_cross_entropy", dataclass=RoleCrossEntropyConfig)
class RoleCrossEntropy(FairseqCriterion):
    """Every part is logged in bits a word."""

    def __init__(self, task: Any, predicate_weight: float, head_weight: float, dependency_weight: float) -> None:
        super().__init__(task)
        self.weights = dict(zip(_PARTS, (1.0, predicate_weight, head_weight, dependency_weight), strict=True))
        if min(self.weights.values()) < 0:
            raise UserError("--predicate-weight, --head-weight and --dependency-weight must not be negative")

    def forward(self, model: Any, sample: dict[str, Any], reduce: bool = True) -> tuple[Tensor, int, dict[str, Any]]:
        targets = sample["targets"]
        scores = model(**sample["net_input"])
        parts = {
            name: nn.functional.cross_entropy(
                scores[name].flatten(0, 1).float(), target.flatten(), ignore_index=IGNORED, reduction="sum"
            )
            for name, target in targets.items()
        }
        loss = parts["roles"] + sum(self.weights[name] * parts[name] for name in _PARTS[1:] if name in parts)
        logged = {f"{name}_loss": part.detach() for name, part in parts.items()} | {"loss": loss.detach()}
        sizes = {"ntokens": sample["ntokens"], "nsentences": sample["nsentences"], "sample_size": sample["ntokens"]}
        return loss, sample["ntokens"], logged | sizes

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        words = sum(log.get("ntokens", 0) for log in logging_outputs)
        for name in ("loss", *(f"{part}_loss" for part in _PARTS)):
            if values := [log[name] for log in logging_outputs if name in log]:
                metrics.log_scalar(name, sum(values) / max(words, 1) / math.log(2), words, round=3)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
