"""What all from-scratch encoders share: the node embedding and the contract of their output."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fairseq_graph.data.bert import Bert
from fairseq_graph.data.graph_batch import Needs
from fairseq_graph.data.manifest import CHARACTERS, NODES, Manifest, feature_name
from fairseq_graph.data.vocabulary import PAD, UNK
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import EncoderConfig
from fairseq_graph.modules.embedding import CharacterCnn, WordEmbedding, embedding_table, sinusoids
from fairseq_graph.modules.layer_mix import MixedFeatures

__all__ = ["Encoded", "GraphEncoder", "NodeEmbedding", "word_embedding"]


class Encoded(NamedTuple):
    """An encoder's result for B graphs of up to N nodes.

    Attributes:
        states: [B, N, D].
        padding: [B, N], true past a graph's last node.
        graph_vector: [B, D].
        details: What `inspect` asked for: `attention` [B, layers, heads, N, N] between the nodes, or
            `heads` [B, N, N], each word's distribution over latent heads.
    """

    states: Tensor
    padding: Tensor
    graph_vector: Tensor
    details: Mapping[str, Tensor] = {}


def word_embedding(
    config: EncoderConfig, manifest: Manifest, vocabulary: str, *, embed_dim: int, output_dim: int
) -> WordEmbedding:
    """Return the embedding of node labels or of target tokens, each with a character CNN of its own."""
    characters = None
    if not config.no_char_cnn:
        characters = CharacterCnn(
            len(manifest.vocabularies[CHARACTERS]),
            embed_dim=config.char_embed_dim,
            filters=config.char_filters,
            output_dim=config.char_output_dim,
            padding=PAD,
        )
    return WordEmbedding(
        len(manifest.vocabularies[vocabulary]),
        embed_dim=embed_dim,
        output_dim=output_dim,
        characters=characters,
        unk=UNK,
        unk_rate=config.unk_rate,
    )


class NodeEmbedding(nn.Module):
    """The sum of a node's label, position, feature and BERT vectors, normalised."""

    def __init__(self, config: EncoderConfig, manifest: Manifest) -> None:
        super().__init__()
        dim = config.encoder_embed_dim
        self.labels = word_embedding(config, manifest, NODES, embed_dim=config.node_embed_dim, output_dim=dim)
        # Learned, but started from sinusoids, so that rare positions begin close to their neighbours.
        start = sinusoids(torch.arange(config.max_node_position + 1), dim) / math.sqrt(dim)
        self.positions = nn.Embedding.from_pretrained(start, freeze=False)
        self.feature_names = [name for name in config.node_features.split(",") if name]
        self.features = nn.ModuleList()
        for name in self.feature_names:
            if feature_name(name) not in manifest.vocabularies:
                raise UserError(f"--node-features: the training graphs have no feature {name!r}")
            self.features.append(embedding_table(len(manifest.vocabularies[feature_name(name)]), dim))
        self.norm = nn.LayerNorm(dim)
        self.dropout = nn.Dropout(config.dropout)
        self.bert = bert = Bert.find(config.bert_model, config.bert_layers) if config.bert_model else None
        self.bert_mix = MixedFeatures(bert.layers, bert.dim, dim, dropout=config.dropout) if bert else None
        self.needs = Needs(features=frozenset(self.feature_names), berts=frozenset([bert] if bert else []))

    def forward(self, src_tokens: Tensor, graphs: Mapping[str, Any]) -> Tensor:
        """Return [B, N, D] for the tensors of `collate_graphs`."""
        added = self.positions(graphs["positions"].clamp_max(self.positions.num_embeddings - 1))
        for name, table in zip(self.feature_names, self.features, strict=True):
            added = added + table(graphs["features"][name])
        labels = self.labels(src_tokens, graphs["spellings"], graphs["spelling_index"])
        if self.bert_mix is not None:
            labels = labels + self.bert_mix(graphs["berts"][self.bert], src_tokens.ne(PAD))
        return self.dropout(self.norm(labels + added * math.sqrt(added.size(-1))))


class GraphEncoder(nn.Module):
    """A function from embedded nodes to node states. Subclasses set `needs` and define `forward`."""

    needs = Needs()

    def forward(self, x: Tensor, padding: Tensor, graphs: Mapping[str, Any], inspect: bool = False) -> Encoded:
        """Encode x [B, N, D], given `padding` [B, N] and the tensors of `collate_graphs`."""
        raise NotImplementedError
