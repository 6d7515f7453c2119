"""`--optimizer fused_adam`: torch's fused AdamW behind fairseq's interface."""

from dataclasses import dataclass
from typing import Any, List  # noqa: UP035 (fairseq cannot read `list[float]`)

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II

from fairseq_graph.errors import UserError
from fairseq_graph.models.config import option

__all__ = ["FusedAdam"]


@dataclass
class FusedAdamConfig(FairseqDataclass):
    adam_betas: str = option("(0.9, 0.999)", "betas for Adam")
    adam_eps: float = option(1e-8, "epsilon for Adam")
    weight_decay: float = option(0.0, "decoupled weight decay")
    lr: List[float] = II("optimization.lr")  # noqa: UP006


@register_optimizer("fused_adam", dataclass=FusedAdamConfig)
class FusedAdam(FairseqOptimizer):
    """fairseq's Adam launches several kernels for each parameter, and launches bound a small model on a GPU."""

    def __init__(self, cfg: FusedAdamConfig, params: list[torch.nn.Parameter]) -> None:
        super().__init__(cfg)
        self._optimizer = torch.optim.AdamW(params, fused=True, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, Any]:
        try:
            first, second = map(float, self.cfg.adam_betas.strip("()[] ").split(","))
        except ValueError:
            raise UserError(f"--adam-betas must be two numbers, not {self.cfg.adam_betas!r}") from None
        cfg = self.cfg
        return {"lr": cfg.lr[0], "betas": (first, second), "eps": cfg.adam_eps, "weight_decay": cfg.weight_decay}

    @property
    def supports_flat_params(self) -> bool:
        return True
