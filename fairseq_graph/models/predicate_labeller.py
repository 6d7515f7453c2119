"""Marcheggiani and Titov's labeller, which runs a graph encoder once for each predicate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.models import register_model
from torch import Tensor, nn

from fairseq_graph.data.graph_batch import Needs
from fairseq_graph.data.manifest import Manifest, feature_name
from fairseq_graph.data.role_codec import RoleCodec
from fairseq_graph.data.vocabulary import PAD, UNK
from fairseq_graph.models.config import option, register_architecture
from fairseq_graph.models.encoder import GraphEncoder, NodeEmbedding
from fairseq_graph.models.gcn import GcnEncoder, GcnEncoderConfig
from fairseq_graph.models.graph_transformer import GraphTransformerEncoder, GraphTransformerEncoderConfig
from fairseq_graph.models.role_model import SMALL_ENCODER, TINY_ENCODER, Reading, RoleConfig, RoleModel
from fairseq_graph.modules.base_encoders import BiRnnLayer
from fairseq_graph.modules.distances import DistanceTable
from fairseq_graph.modules.embedding import embedding_table, linear

__all__ = ["PredicateLabeller"]


@dataclass
class PredicateLabellerConfig(RoleConfig):
    no_predicate_lemma: bool = option(False, "do not embed the predicate's lemma, so that input needs no lemmas")


class PredicateLabeller(RoleModel):
    """Subclasses define `build_encoder`. A BiLSTM beside the encoder finds the predicates."""

    def __init__(self, config: PredicateLabellerConfig, manifest: Manifest) -> None:
        super().__init__(config, manifest)
        dim, lemmas = config.encoder_embed_dim, manifest.vocabularies.get(feature_name("lemma"))
        self.embedding, self.body = NodeEmbedding(config, manifest), self.build_encoder(config, manifest)
        self.finder = BiRnnLayer(dim, "lstm")
        self.is_predicate = linear(2 * dim, 2)
        self.distances = DistanceTable(max(config.max_distance, 1), dim, std=0.5)
        self.lemmas = None if lemmas is None or config.no_predicate_lemma else embedding_table(len(lemmas), dim)
        self.argument, self.predicate = linear(dim, config.role_dim), linear(dim, config.role_dim, bias=False)
        self.dropout = nn.Dropout(config.dropout)
        frame_needs = self.body.needs | Needs(features=frozenset(() if self.lemmas is None else ("lemma",)))
        self.codec = RoleCodec(manifest, self.embedding.needs | frame_needs, self.embedding.needs, frame_needs)
        self.classifier = linear(config.role_dim, len(self.codec.roles))

    @classmethod
    def build_encoder(cls, config: Any, manifest: Manifest) -> GraphEncoder:
        """Return the encoder."""
        raise NotImplementedError

    def read(self, src_tokens: Tensor, graphs: Mapping[str, Any], given_parse: bool) -> Reading:
        x, padding = self.embedding(src_tokens, graphs), src_tokens.eq(PAD)
        context = self.dropout(self.finder(x, padding))
        return Reading(x, padding, {"predicates": self.is_predicate(torch.cat([x, context.to(x.dtype)], dim=2))})

    def score_roles(self, reading: Reading, frames: Mapping[str, Any]) -> Tensor:
        sentences, predicates, width = frames["sentence"], frames["predicate"], frames["padding"].size(1)
        rows = torch.arange(len(predicates), device=predicates.device)
        x = reading.states[:, :width].index_select(0, sentences) + self.distances(predicates, width)  # [P, N, D]
        if self.lemmas is not None:
            lemmas = frames["graphs"]["features"]["lemma"][rows, predicates]
            if self.training:
                lemmas = lemmas.masked_fill(torch.rand(len(rows), device=rows.device) < self.config.unk_rate, UNK)
            vectors = self.lemmas(lemmas) * math.sqrt(x.size(2))
            x = x.index_put((rows, predicates), vectors.to(x.dtype), accumulate=True)
        states = self.body(x, frames["padding"], frames["graphs"]).states
        # The same as one layer over each word's state joined with the predicate's.
        joined = self.argument(states) + self.predicate(states[rows, predicates]).unsqueeze(1)
        return self.classifier(joined.relu())


@dataclass
class GcnLabellerConfig(GcnEncoderConfig, PredicateLabellerConfig):
    """The options of `--arch srl_birnn_gcn` and `srl_birnn`."""

    encoder_layers: int = option(3, "layers of the CNN or BiRNN")
    rnn_cell: str = option("lstm", "the BiRNN's cell", choices=("gru", "lstm"))
    gcn_layers: int = option(1, "graph convolutions on top of the base encoder; with 0, edges are not read")
    edge_dropout: float = option(0.3, "share of the messages that each layer drops in training")


@register_model("srl_birnn_gcn", dataclass=GcnLabellerConfig)
class GcnLabeller(PredicateLabeller):
    """A BiLSTM, with or without syntactic graph convolutions."""

    @classmethod
    def build_encoder(cls, config: GcnLabellerConfig, manifest: Manifest) -> GraphEncoder:
        return GcnEncoder(config, manifest)


@dataclass
class GraphTransformerLabellerConfig(GraphTransformerEncoderConfig, PredicateLabellerConfig):
    """The options of `--arch srl_graph_transformer`."""


@register_model("srl_graph_transformer", dataclass=GraphTransformerLabellerConfig)
class GraphTransformerLabeller(PredicateLabeller):
    """The Graph Transformer over the dependency tree."""

    @classmethod
    def build_encoder(cls, config: GraphTransformerLabellerConfig, manifest: Manifest) -> GraphEncoder:
        return GraphTransformerEncoder(config, manifest)


register_architecture("srl_birnn_gcn", "srl_birnn", gcn_layers=0)
for _size, _shared, _width in (("small", SMALL_ENCODER, 128), ("tiny", TINY_ENCODER, 32)):
    _shared = _shared | {"role_dim": _width, "encoder_layers": 2 if _size == "small" else 1}
    register_architecture("srl_birnn_gcn", f"srl_birnn_{_size}", **_shared, gcn_layers=0)
    register_architecture("srl_birnn_gcn", f"srl_birnn_gcn_{_size}", **_shared, gcn_layers=2)
    register_architecture(
        "srl_graph_transformer",
        f"srl_graph_transformer_{_size}",
        **_shared,
        encoder_ffn_embed_dim=2 * _width,
        encoder_attention_heads=4,
        edge_embed_dim=_width // 2,
        relation_dim=_width // 4,
    )
