"""A from-scratch model: the node embedding, any encoder, and the copy decoder."""

from collections.abc import Mapping
from typing import Any

import torch
from fairseq.models import FairseqEncoder
from torch import Tensor

from fairseq_graph.data.codec import CopyCodec
from fairseq_graph.data.manifest import NODES, Manifest
from fairseq_graph.data.vocabulary import PAD
from fairseq_graph.models.base import TextModel
from fairseq_graph.models.config import DecoderConfig
from fairseq_graph.models.decoder import CopyDecoder
from fairseq_graph.models.encoder import Encoded, GraphEncoder, NodeEmbedding
from fairseq_graph.models.gru_decoder import GruCopyDecoder
from fairseq_graph.models.transformer_decoder import TransformerCopyDecoder

__all__ = ["GraphToTextModel"]

DECODERS: dict[str, type[CopyDecoder]] = {"transformer": TransformerCopyDecoder, "gru": GruCopyDecoder}


class _SearchEncoder(FairseqEncoder):
    """The embedding and the encoder, in the form that fairseq's beam search calls."""

    def __init__(self, embedding: NodeEmbedding, body: GraphEncoder, manifest: Manifest) -> None:
        super().__init__(manifest.vocabularies[NODES])
        self.embedding, self.body = embedding, body

    def encode(self, src_tokens: Tensor, graphs: Mapping[str, Any], inspect: bool = False) -> Encoded:
        return self.body(self.embedding(src_tokens, graphs), src_tokens.eq(PAD), graphs, inspect)

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        graphs: Mapping[str, Any],
        copying: Mapping[str, Tensor],
    ) -> dict[str, Tensor]:
        """Return batch-first tensors, none of them N x N, because search reorders them at every step."""
        encoded = self.encode(src_tokens, graphs)
        return {
            "states": encoded.states,
            "padding": encoded.padding,
            "graph_vector": encoded.graph_vector,
            "graph_numbers": torch.arange(len(src_tokens), device=src_tokens.device),
            **copying,
        }

    def reorder_encoder_out(self, encoder_out: dict[str, Tensor], new_order: Tensor) -> dict[str, Tensor]:
        return {name: tensor.index_select(0, new_order) for name, tensor in encoder_out.items()}


class GraphToTextModel(TextModel):
    """Subclasses define `build_encoder`, and register with a config that extends `DecoderConfig`."""

    def __init__(self, config: DecoderConfig, manifest: Manifest) -> None:
        super().__init__(config, manifest)
        embedding, body = NodeEmbedding(config, manifest), self.build_encoder(config, manifest)
        self.encoder = _SearchEncoder(embedding, body, manifest)
        self.decoder = DECODERS[config.decoder_type](config, manifest)
        self.codec = CopyCodec(manifest, embedding.needs | body.needs, copies=not config.no_copy)

    @classmethod
    def build_encoder(cls, config: Any, manifest: Manifest) -> GraphEncoder:
        """Return the encoder."""
        raise NotImplementedError

    def forward(self, prev_output_tokens: Tensor, unmixed: bool = False, **net_input: Any) -> Any:
        """With `unmixed`, return a `Mixture` in place of the log-probabilities of all ids."""
        decode = self.decoder.mixture if unmixed else self.decoder
        return decode(prev_output_tokens, self.encoder(**net_input))

    def encode(self, net_input: Mapping[str, Any], inspect: bool = False) -> Encoded:
        return self.encoder.encode(net_input["src_tokens"], net_input["graphs"], inspect)
