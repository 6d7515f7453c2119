"""Graph convolutions over lists of edges, so that their cost grows with the edges and not with the node pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairseq_graph.modules.embedding import linear

__all__ = ["EdgeGates", "KipfConvolution", "Messages", "SyntacticConvolution", "list_messages"]


class Messages(NamedTuple):
    """Two messages for each of a batch's E edges: first all those along the edges, then all those against them.

    Attributes:
        senders: [2E], rows of the node states flattened to [B * N, D].
        receivers: [2E], likewise.
        directions: [2E], 2s along an edge of the s-th edge set and 2s + 1 against it.
        labels: [2E], 2l along an edge and 2l + 1 against it, where l counts on through the labels of all sets.
    """

    senders: Tensor
    receivers: Tensor
    directions: Tensor
    labels: Tensor


def list_messages(edge_sets: Sequence[Tensor], label_counts: Sequence[int], width: int) -> Messages:
    """Join edge sets, each [E, 4] with rows of graph, source, label and target, of graphs padded to `width` nodes."""
    graphs, sources, _, targets = torch.cat(list(edge_sets)).unbind(1)
    sources, targets = graphs * width + sources, graphs * width + targets
    directions = 2 * torch.cat([torch.full_like(edges[:, 0], number) for number, edges in enumerate(edge_sets)])
    labels = 2 * torch.cat([edges[:, 2] + sum(label_counts[:number]) for number, edges in enumerate(edge_sets)])
    return Messages(
        torch.cat([sources, targets]),
        torch.cat([targets, sources]),
        torch.cat([directions, directions + 1]),
        torch.cat([labels, labels + 1]),
    )


class KipfConvolution(nn.Module):
    """Kipf and Welling's layer, ReLU(A H W + b), where A is the undirected adjacency matrix plus the identity.

    If `normalized`, each entry of A is divided by the square roots of the sums of its row and its column.
    """

    def __init__(self, dim: int, *, normalized: bool, edge_dropout: float) -> None:
        super().__init__()
        self.normalized = normalized
        self.weight = linear(dim, dim, bias=False)
        self.bias = nn.Parameter(torch.zeros(dim))
        self.edge_dropout = nn.Dropout(edge_dropout)

    def forward(self, x: Tensor, messages: Messages) -> Tensor:
        """Map x [B, N, D] to [B, N, D]."""
        own = self.weight(x).flatten(0, 1).float()  # [B * N, D]
        weights = self.edge_dropout(own.new_ones(len(messages.senders), 1))  # [2E, 1]
        scale = own.new_ones(len(own), 1)
        if self.normalized:
            scale = scale.index_add(0, messages.receivers, weights).rsqrt()
        own = own * scale
        total = own.index_add(0, messages.receivers, own.index_select(0, messages.senders) * weights)
        return (total * scale + self.bias).relu().to(x.dtype).view_as(x)


class SyntacticConvolution(nn.Module):
    """h_v = ReLU(sum over u of g_uv (W_dir h_u + b_lab)), with g_uv = sigmoid(w_dir h_u + c_lab).

    The sum is over v's neighbours and v itself. Edge sets share nothing but that loop: a predicate is to its
    argument not what a head is to its dependent.
    """

    def __init__(self, dim: int, label_counts: Sequence[int], *, gated: bool, edge_dropout: float) -> None:
        super().__init__()
        directions, labels = 2 * len(label_counts), 2 * sum(label_counts)
        self.loop = linear(dim, dim)
        self.directions = nn.Linear(dim, directions * dim, bias=False)
        nn.init.normal_(self.directions.weight, std=dim**-0.5)
        # Zeros, so that a label which training never saw adds nothing.
        self.label_biases = nn.Parameter(torch.zeros(labels, dim))
        self.edge_gates = EdgeGates(dim, directions, labels) if gated else None
        self.loop_gate = linear(dim, 1) if gated else None
        self.edge_dropout = nn.Dropout(edge_dropout)

    def forward(self, x: Tensor, messages: Messages) -> Tensor:
        """Map x [B, N, D] to [B, N, D]. Sums are in float32, since a node may have thousands of edges."""
        nodes = x.flatten(0, 1)  # [B * N, D]
        own = self.loop(nodes).float()
        sent = _pick(self.directions(nodes).unflatten(1, (-1, x.size(2))), messages).float()  # [2E, D]
        sent = sent + self.label_biases.index_select(0, messages.labels)
        if self.edge_gates is None or self.loop_gate is None:
            gates = own.new_ones(len(sent), 1)
        else:
            gates, own = self.edge_gates(nodes, messages), own * self.loop_gate(nodes).sigmoid()
        total = own.index_add(0, messages.receivers, sent * self.edge_dropout(gates))
        return total.relu().to(x.dtype).view_as(x)


class EdgeGates(nn.Module):
    """How much of each message gets through, from its sender, its direction and its label."""

    def __init__(self, dim: int, directions: int, labels: int) -> None:
        super().__init__()
        self.directions = nn.Linear(dim, directions, bias=False)
        self.label_biases = nn.Parameter(torch.zeros(labels, 1))

    def forward(self, nodes: Tensor, messages: Messages) -> Tensor:
        """Return each message's gate, as [2E, 1]."""
        scores = _pick(self.directions(nodes).unsqueeze(2), messages).float()
        return (scores + self.label_biases.index_select(0, messages.labels)).sigmoid()


def _pick(values: Tensor, messages: Messages) -> Tensor:
    """Take from [B * N, directions, size] each message's sender and direction."""
    return values.flatten(0, 1).index_select(0, messages.senders * values.size(1) + messages.directions)
