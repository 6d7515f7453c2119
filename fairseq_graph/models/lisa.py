"""LISA (Strubell et al. 2018): a Transformer that tags, parses and labels roles in one pass over a sentence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.models import register_model
from torch import Tensor, nn

from fairseq_graph.data.graph_batch import MAIN_EDGES, Needs
from fairseq_graph.data.manifest import EDGES, Manifest, feature_name
from fairseq_graph.data.role_codec import RoleCodec
from fairseq_graph.data.vocabulary import PAD
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import check_heads, option, register_architecture
from fairseq_graph.models.encoder import NodeEmbedding
from fairseq_graph.models.role_model import SMALL_ENCODER, TINY_ENCODER, Reading, RoleConfig, RoleModel
from fairseq_graph.modules.base_encoders import ConvolutionLayer, Residual
from fairseq_graph.modules.distances import DistanceTable
from fairseq_graph.modules.embedding import linear
from fairseq_graph.modules.lisa import LisaLayer, PairScorer, ParseHead

__all__ = ["Lisa"]


@dataclass
class LisaConfig(RoleConfig):
    """The options of `--arch srl_lisa`. Layers count from 1."""

    encoder_layers: int = option(10, "encoder layers")
    encoder_ffn_embed_dim: int = option(1024, "hidden size of the encoder's feed-forward layers")
    encoder_attention_heads: int = option(8, "attention heads of the encoder")
    tag_layer: int = option(3, "the layer after which tags and predicates are predicted")
    parse_layer: int = option(5, "the layer in which one attention head follows the dependency tree")
    parse_dim: int = option(200, "size of that head's queries and keys")
    norm_position: str = option("pre", "where Transformer blocks normalise", choices=("post", "pre"))


@register_model("srl_lisa", dataclass=LisaConfig)
class Lisa(RoleModel):
    """In training the syntactic head follows the gold tree, and afterwards the model's own or a given one."""

    def __init__(self, config: LisaConfig, manifest: Manifest) -> None:
        super().__init__(config, manifest)
        _check(config)
        tag_feature = next((name for name in ("upos", "xpos") if feature_name(name) in manifest.vocabularies), None)
        if tag_feature is None:
            raise UserError("LISA learns parts of speech, and the training data has none")
        dim, reach, dropout = config.encoder_embed_dim, config.max_distance, config.dropout
        self.embedding = NodeEmbedding(config, manifest)
        needs = self.embedding.needs | Needs(edge_sets=frozenset([MAIN_EDGES]))
        self.codec = RoleCodec(manifest, needs, needs, tag_feature=tag_feature)
        self.neighbours = Residual(ConvolutionLayer(dim, 3), dim, dropout)
        self.layers = nn.ModuleList(
            LisaLayer(
                dim,
                config.encoder_ffn_embed_dim,
                config.encoder_attention_heads,
                syntactic=number == config.parse_layer,
                reach=reach,
                dropout=dropout,
                attention_dropout=config.attention_dropout,
                pre_norm=config.norm_position == "pre",
            )
            for number in range(1, config.encoder_layers + 1)
        )
        self.tagger = nn.Sequential(
            nn.LayerNorm(dim), linear(dim, 2 * len(manifest.vocabularies[feature_name(tag_feature)]))
        )
        self.parser_norm = nn.LayerNorm(dim)
        self.parser = ParseHead(dim, config.parse_dim, len(manifest.vocabularies[EDGES]), reach=reach, dropout=dropout)
        self.role_projections = nn.Sequential(
            nn.LayerNorm(dim), linear(dim, 2 * config.role_dim), nn.LeakyReLU(0.1), nn.Dropout(dropout)
        )
        self.role_scorer = PairScorer(config.role_dim, len(self.codec.roles))
        self.role_distances = DistanceTable(reach, len(self.codec.roles))

    def read(self, src_tokens: Tensor, graphs: Mapping[str, Any], given_parse: bool) -> Reading:
        padding = src_tokens.eq(PAD)
        x = self.neighbours(self.embedding(src_tokens, graphs), padding)
        scores = {}
        for number, layer in enumerate(self.layers, 1):
            heads = None
            if number == self.config.parse_layer:
                given = _heads(graphs["edges"][MAIN_EDGES], padding) if given_parse else None
                scores["heads"], heads, scores["dependencies"] = self.parser(self.parser_norm(x), padding, given)
            x = layer(x, padding, heads)
            if number == self.config.tag_layer:
                scores["predicates"] = self.tagger(x)
        return Reading(self.role_projections(x), padding, scores)

    def score_roles(self, reading: Reading, frames: Mapping[str, Any]) -> Tensor:
        sentences, predicates, width = frames["sentence"], frames["predicate"], frames["padding"].size(1)
        as_predicate, as_argument = reading.states[:, :width].chunk(2, dim=2)
        scores = self.role_scorer(as_predicate[sentences, predicates], as_argument.index_select(0, sentences))
        return scores + self.role_distances(predicates, width)


def _heads(edges: Tensor, padding: Tensor) -> Tensor:
    """Return each word's head, as [B, N]. A word with no edge into it is its own."""
    heads = torch.arange(padding.size(1), device=padding.device).repeat(len(padding), 1)
    return heads.index_put((edges[:, 0], edges[:, 3]), edges[:, 1])


def _check(config: LisaConfig) -> None:
    check_heads("encoder", config.encoder_embed_dim, config.encoder_attention_heads)
    if config.encoder_attention_heads < 2:
        raise UserError("LISA needs --encoder-attention-heads 2 or more, since one follows the tree")
    if not 1 <= config.tag_layer < config.parse_layer <= config.encoder_layers:
        raise UserError(
            f"LISA needs 1 <= --tag-layer ({config.tag_layer}) < --parse-layer ({config.parse_layer}) "
            f"<= --encoder-layers ({config.encoder_layers})"
        )


register_architecture(
    "srl_lisa",
    "srl_lisa_small",
    **SMALL_ENCODER,
    encoder_layers=4,
    encoder_ffn_embed_dim=256,
    encoder_attention_heads=4,
    tag_layer=1,
    parse_layer=3,
    parse_dim=64,
    role_dim=64,
)
register_architecture(
    "srl_lisa",
    "srl_lisa_tiny",
    **TINY_ENCODER,
    encoder_layers=2,
    encoder_ffn_embed_dim=64,
    encoder_attention_heads=2,
    tag_layer=1,
    parse_layer=2,
    parse_dim=16,
    role_dim=16,
)
