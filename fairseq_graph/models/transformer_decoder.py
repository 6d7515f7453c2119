"""Cai and Lam's sequence decoder."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_graph.data.manifest import Manifest
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import DecoderConfig, check_heads
from fairseq_graph.models.decoder import CopyDecoder
from fairseq_graph.modules.dropout import Dropout
from fairseq_graph.modules.embedding import linear, sinusoids
from fairseq_graph.modules.transformer_layers import DecoderLayer

__all__ = ["TransformerCopyDecoder"]


class TransformerCopyDecoder(CopyDecoder):
    """One layer reads the previous tokens. The others start from the graph vector and attend to its output."""

    def __init__(self, config: DecoderConfig, manifest: Manifest) -> None:
        super().__init__(config, manifest)
        dim, pre_norm = config.decoder_embed_dim, config.norm_position == "pre"
        check_heads("decoder", dim, config.decoder_attention_heads)
        if config.decoder_layers < 2:
            raise UserError("--decoder-layers must be at least 2 for the Transformer decoder")
        self.token_in_query = config.decoder_query == "graph-and-token"
        self.input_norm = nn.LayerNorm(dim)
        self.dropout = Dropout(config.dropout)
        self.start = linear(config.encoder_embed_dim, dim)
        self.layers = nn.ModuleList(
            DecoderLayer(
                dim,
                config.decoder_ffn_embed_dim,
                config.decoder_attention_heads,
                node_dim=config.encoder_embed_dim,
                dropout=config.dropout,
                attention_dropout=config.attention_dropout,
                pre_norm=pre_norm,
            )
            for _ in range(config.decoder_layers)
        )
        self.token_norm = nn.LayerNorm(dim) if pre_norm else nn.Identity()
        self.output_norm = nn.LayerNorm(dim) if pre_norm else nn.Identity()

    def states(
        self, x: Tensor, first_step: int, encoder_out: dict[str, Tensor], cache: dict[str, Any] | None
    ) -> Tensor:
        steps = torch.arange(first_step, first_step + x.size(1), device=x.device)
        x = self.dropout(self.input_norm(x + sinusoids(steps, x.size(2)).to(x.dtype))).transpose(0, 1)  # [T, B, D]
        future = steps.unsqueeze(0) > steps.unsqueeze(1) if cache is None else None  # [T, T]
        nodes, padding = encoder_out["states"].transpose(0, 1), encoder_out["padding"]
        if cache is not None and first_step == 0:
            self._share_nodes(encoder_out["graph_numbers"])
        first, *others = self.layers
        x = first(x, None, future, nodes, padding, cache)
        tokens = self.token_norm(x)
        start = self.dropout(self.start(encoder_out["graph_vector"]).tanh().expand_as(x))
        x = x + start if self.token_in_query else start
        for layer in others:
            x = layer(x, tokens, future, nodes, padding, cache)
        return self.output_norm(x).transpose(0, 1)

    def _share_nodes(self, graph_numbers: Tensor) -> None:
        """Let the hypotheses of a graph share one cached copy of its keys and values.

        The beam is read from the batch, because fairseq's `set_beam_size` hook is not called for a beam of 1.
        """
        beam = math.gcd(*graph_numbers.unique_consecutive(return_counts=True)[1].tolist())
        for module in self.modules():
            if isinstance(module, DecoderLayer):
                module.node_attention.set_beam_size(beam)
