"""Cai and Lam's Graph Transformer (AAAI 2020)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.models import register_model
from torch import Tensor, nn

from fairseq_graph.data.graph_batch import Needs
from fairseq_graph.data.manifest import EDGES, Manifest
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import (
    SMALL,
    TINY,
    DecoderConfig,
    EncoderConfig,
    check_heads,
    option,
    register_architecture,
)
from fairseq_graph.models.encoder import Encoded, GraphEncoder
from fairseq_graph.models.graph_to_text import GraphToTextModel
from fairseq_graph.modules.relation_attention import RelationAttention
from fairseq_graph.modules.relation_encoder import RelationEncoder
from fairseq_graph.modules.transformer_layers import RelationLayer

__all__ = ["GraphTransformerEncoder", "GraphTransformerEncoderConfig", "GraphTransformerModel"]


@dataclass
class GraphTransformerEncoderConfig(EncoderConfig):
    """The defaults are the paper's."""

    encoder_layers: int = option(4, "encoder layers")
    encoder_ffn_embed_dim: int = option(1024, "hidden size of the encoder's feed-forward layers")
    encoder_attention_heads: int = option(8, "attention heads of the encoder")
    edge_embed_dim: int = option(200, "size of an edge label's vector")
    relation_dim: int = option(256, "units of the path GRU in each direction; 64 is much cheaper")
    attention_terms: str = option("abcd", "the terms of the paper's Eq. 3 to keep; with only a, paths are not read")
    tied_paths: str = option("sample", "what training does with tied shortest paths", choices=("sample", "mean"))
    relation_kernel: str = option("auto", "the code that scores relations", choices=("auto", "torch", "triton"))


class GraphTransformerEncoder(GraphEncoder):
    """Attention between all nodes and a global one, guided by the shortest path between each pair."""

    def __init__(self, config: GraphTransformerEncoderConfig, manifest: Manifest) -> None:
        super().__init__()
        dim, terms, pre_norm = config.encoder_embed_dim, config.attention_terms, config.norm_position == "pre"
        check_heads("encoder", dim, config.encoder_attention_heads)
        if not terms or set(terms) - set("abcd"):
            raise UserError(f"--attention-terms takes one or more of the letters a, b, c and d, not {terms!r}")
        self.needs = Needs(paths=set(terms) != {"a"})
        self.relations = None
        if self.needs.paths:
            self.relations = RelationEncoder(
                len(manifest.vocabularies[EDGES]),
                embed_dim=config.edge_embed_dim,
                hidden_dim=config.relation_dim,
                dropout=config.dropout,
                sample_ties=config.tied_paths == "sample",
            )
        self.global_node = nn.Parameter(torch.randn(dim))
        self.layers = nn.ModuleList()
        for _ in range(config.encoder_layers):
            attention = RelationAttention(
                dim,
                config.encoder_attention_heads,
                2 * config.relation_dim,
                dropout=config.attention_dropout,
                terms=terms,
                kernel=config.relation_kernel,
            )
            self.layers.append(
                RelationLayer(attention, dim, config.encoder_ffn_embed_dim, dropout=config.dropout, pre_norm=pre_norm)
            )
        self.output_norm = nn.LayerNorm(dim) if pre_norm else nn.Identity()

    def forward(self, x: Tensor, padding: Tensor, graphs: Mapping[str, Any], inspect: bool = False) -> Encoded:
        relations = None if self.relations is None else self.relations(graphs["paths"])
        x = torch.cat([self.global_node.to(x.dtype).expand(len(x), 1, -1), x], dim=1)  # [B, 1 + N, D]
        hidden = nn.functional.pad(padding, (1, 0))
        weights = []
        for layer in self.layers:
            x, layer_weights = layer(x, relations, hidden, inspect)
            weights.append(layer_weights)
        x = self.output_norm(x)
        details = {"attention": torch.stack(weights, dim=1)[..., 1:, 1:]} if inspect else {}
        return Encoded(x[:, 1:], padding, x[:, 0], details)


@dataclass
class GraphTransformerConfig(GraphTransformerEncoderConfig, DecoderConfig):
    """The options of `--arch graph_transformer`."""


@register_model("graph_transformer", dataclass=GraphTransformerConfig)
class GraphTransformerModel(GraphToTextModel):
    """The Graph Transformer with the copy decoder."""

    @classmethod
    def build_encoder(cls, config: GraphTransformerConfig, manifest: Manifest) -> GraphEncoder:
        return GraphTransformerEncoder(config, manifest)


register_architecture(
    "graph_transformer",
    "graph_transformer_small",
    **SMALL,
    encoder_layers=3,
    encoder_ffn_embed_dim=256,
    encoder_attention_heads=4,
    edge_embed_dim=64,
    relation_dim=32,
)
register_architecture(
    "graph_transformer",
    "graph_transformer_tiny",
    **TINY,
    encoder_layers=2,
    encoder_ffn_embed_dim=128,
    encoder_attention_heads=4,
    edge_embed_dim=16,
    relation_dim=16,
)
