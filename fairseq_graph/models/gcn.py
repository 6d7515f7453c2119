"""The lecture's encoders: a bag of words, a CNN or a BiRNN, with or without graph convolutions on top."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairseq.models import register_model
from torch import Tensor, nn

from fairseq_graph.data.graph_batch import MAIN_EDGES, Needs, edge_vocabulary
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.errors import UserError
from fairseq_graph.models.base_encoder import BaseEncoderConfig, build_base_encoder, mean_state
from fairseq_graph.models.config import DecoderConfig, option, register_sizes
from fairseq_graph.models.encoder import Encoded, GraphEncoder
from fairseq_graph.models.graph_to_text import GraphToTextModel
from fairseq_graph.modules.base_encoders import Residual
from fairseq_graph.modules.gcn import KipfConvolution, SyntacticConvolution, list_messages

__all__ = ["GcnEncoder", "GcnEncoderConfig", "GcnModel"]


@dataclass
class GcnEncoderConfig(BaseEncoderConfig):
    """The defaults are the lecture's best row: two syntactic layers on a BiRNN."""

    gcn_layers: int = option(2, "graph convolutions on top of the base encoder; with 0, edges are not read")
    gcn_type: str = option("syntactic", "the graph convolution", choices=("syntactic", "kipf", "kipf-unnormalized"))
    edge_sets: str = option(MAIN_EDGES, "the edge sets to read, separated by commas, such as main,sem")
    no_edge_gates: bool = option(False, "give every edge of the syntactic GCN the weight 1")
    edge_dropout: float = option(0.2, "share of the messages that each layer drops in training")


class GcnEncoder(GraphEncoder):
    """A base encoder, then residual graph convolutions. The graph vector is the mean of the node states."""

    def __init__(self, config: GcnEncoderConfig, manifest: Manifest) -> None:
        super().__init__()
        names = sorted({name.strip() for name in config.edge_sets.split(",")} - {""})
        if config.gcn_layers and not names:
            raise UserError("--edge-sets needs a name, such as main; to read no edges, use --gcn-layers 0")
        self.edge_sets = names if config.gcn_layers else []
        self.label_counts = [len(edge_vocabulary(manifest, name)) for name in self.edge_sets]
        self.needs = Needs(edge_sets=frozenset(self.edge_sets))
        self.base = build_base_encoder(config)
        self.layers = nn.ModuleList(
            Residual(self._convolution(config), config.encoder_embed_dim, config.dropout)
            for _ in range(config.gcn_layers)
        )

    def forward(self, x: Tensor, padding: Tensor, graphs: Mapping[str, Any], inspect: bool = False) -> Encoded:
        x = self.base(x, padding, graphs["positions"])
        if self.layers:
            messages = list_messages([graphs["edges"][name] for name in self.edge_sets], self.label_counts, x.size(1))
            for layer in self.layers:
                x = layer(x, messages)
        return Encoded(x, padding, mean_state(x, padding))

    def _convolution(self, config: GcnEncoderConfig) -> nn.Module:
        dim, dropout = config.encoder_embed_dim, config.edge_dropout
        if config.gcn_type == "syntactic":
            return SyntacticConvolution(dim, self.label_counts, gated=not config.no_edge_gates, edge_dropout=dropout)
        return KipfConvolution(dim, normalized=config.gcn_type == "kipf", edge_dropout=dropout)


@dataclass
class GcnConfig(GcnEncoderConfig, DecoderConfig):
    """The options of `--arch birnn_gcn` and of the other rows below."""


@register_model("birnn_gcn", dataclass=GcnConfig)
class GcnModel(GraphToTextModel):
    """One of the lecture's encoders with the copy decoder."""

    @classmethod
    def build_encoder(cls, config: GcnConfig, manifest: Manifest) -> GraphEncoder:
        return GcnEncoder(config, manifest)


register_sizes("birnn_gcn", "bow", base_encoder="bow", gcn_layers=0)
register_sizes("birnn_gcn", "cnn", base_encoder="cnn", gcn_layers=0)
register_sizes("birnn_gcn", "birnn", gcn_layers=0)
register_sizes("birnn_gcn", "gcn", base_encoder="bow", gcn_type="kipf")
register_sizes("birnn_gcn", "bow_gcn", base_encoder="bow")
register_sizes("birnn_gcn", "cnn_gcn", base_encoder="cnn")
register_sizes("birnn_gcn", "birnn_gcn")
