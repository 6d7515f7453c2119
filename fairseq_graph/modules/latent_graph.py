"""A graph that the model induces: a distribution over heads for each word, and a convolution over it."""

import math

import torch
from torch import Tensor, nn

from fairseq_graph.modules.embedding import linear

__all__ = ["ConcreteHeads", "LatentConvolution"]


class ConcreteHeads(nn.Module):
    """A_i ~ Concrete(temperature, potentials_i), with potentials from self-attention. Evaluation adds no noise.

    The temperature falls geometrically from `start` to `final` over the first `anneal_updates` updates.
    """

    def __init__(self, dim: int, *, start: float, final: float, anneal_updates: int) -> None:
        super().__init__()
        self.start, self.final, self.anneal_updates = start, final, anneal_updates
        self.query = linear(dim, dim)
        self.key = linear(dim, dim, bias=False)
        # Saved with the weights, so that every way of loading them restores it, and an integer, which half() spares.
        self.updates: Tensor
        self.register_buffer("updates", torch.tensor(0))

    def set_num_updates(self, num_updates: int) -> None:
        """fairseq calls this before each update."""
        self.updates.fill_(num_updates)

    def temperature(self) -> Tensor:
        """Return the present temperature, without waiting for the device."""
        left = (self.anneal_updates - self.updates).clamp_min(0) / max(self.anneal_updates, 1)
        return self.final * (self.start / self.final) ** left

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        """Map x [B, N, D] to float32 [B, N, N], whose row i is the distribution of word i's head."""
        potentials = ((self.query(x) * x.size(2) ** -0.5) @ self.key(x).transpose(1, 2)).float()
        if self.training:
            uniform = torch.rand_like(potentials).clamp_min(torch.finfo(torch.float32).tiny)
            potentials = potentials - (-uniform.log()).log()  # Gumbel noise
        # No word is its own head, unless it is the only one.
        has_company = ((~padding).sum(dim=1) > 1).view(-1, 1, 1)
        itself = torch.eye(x.size(1), dtype=torch.bool, device=x.device)
        barred = padding.unsqueeze(1) | (itself & has_company)
        heads = (potentials / self.temperature()).masked_fill(barred, -math.inf).softmax(dim=2)
        return heads.masked_fill(padding.unsqueeze(2), 0)


class LatentConvolution(nn.Module):
    """GCN(S, A) = ReLU(A S W_in + S W_loop + b)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.incoming = linear(dim, dim, bias=False)
        self.loop = linear(dim, dim)

    def forward(self, x: Tensor, heads: Tensor) -> Tensor:
        """Map x [B, N, D] to [B, N, D], given `heads` [B, N, N]."""
        return (self.incoming(heads.to(x.dtype) @ x) + self.loop(x)).relu()
