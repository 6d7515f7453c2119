"""T5's encoder and decoder, in the form that fairseq's search calls, and in fairseq's ids."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from fairseq.models import FairseqEncoder, FairseqIncrementalDecoder
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from fairseq_graph.data.t5_codec import MAX_TARGET_PIECES
from fairseq_graph.data.vocabulary import BOS, EOS, PAD
from fairseq_graph.errors import UserError
from fairseq_graph.modules.t5_layers import Layer, PositionBias, T5Shape
from fairseq_graph.modules.t5_path_bias import PathBias

__all__ = ["FLOAT16_REFUSAL", "T5Decoder", "T5Encoder", "table_rows"]

FLOAT16_REFUSAL = "T5 overflows in float16: leave out --fp16 and --amp, and use --autocast-bf16 on a GPU that has it"

# Not cuDNN's, which makes a new plan for every new shape.
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_NEVER = -1e9


def table_rows(shape: T5Shape) -> int:
    """Return the number of ids: fairseq's start symbol, T5's, and filling up to a size that suits a GPU."""
    return math.ceil((1 + shape.vocabulary_size) / 8) * 8


def _attention_dtype(x: Tensor) -> torch.dtype:
    device = x.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
    if dtype == torch.float16:
        raise UserError(FLOAT16_REFUSAL)
    return dtype


class T5Encoder(FairseqEncoder):
    """Adds the path bias, if there is one, to T5's position bias."""

    def __init__(self, shape: T5Shape, dropout: float) -> None:
        super().__init__(None)
        self.embedding = nn.Embedding(table_rows(shape), shape.dim)
        self.position_bias = PositionBias(shape, causal=False)
        self.path_bias: PathBias | None = None
        self.layers: Any = nn.ModuleList(Layer(shape, dropout, cross=False) for _ in range(shape.encoder_layers))
        self.norm = nn.RMSNorm(shape.dim, shape.norm_epsilon)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor, graphs: Mapping[str, Any], inspect: bool = False
    ) -> dict[str, Tensor]:
        """Return `states` [B, S, D], `mask` [B, 1, 1, S] and, to inspect, `attention` [B, layers, heads, S, S]."""
        x = self.dropout(self.embedding(src_tokens))
        dtype = _attention_dtype(x)
        mask = torch.zeros_like(src_tokens, dtype=dtype).masked_fill(src_tokens.eq(PAD), -math.inf)[:, None, None]
        shared = self.position_bias(src_tokens.size(1)) + mask
        if self.path_bias is None:
            biases = (shared.to(dtype),) * len(self.layers)
        else:
            biases = (self.path_bias(graphs) + shared).to(dtype).unbind()
        weights = []
        with sdpa_kernel(_BACKENDS):
            for layer, bias in zip(self.layers, biases, strict=True):
                if inspect:
                    weights.append(layer.self_attention.weights(layer.self_norm(x), bias))
                x, _ = layer(x, bias)
        details = {"attention": torch.stack(weights, dim=1)} if inspect else {}
        return {"states": self.dropout(self.norm(x)), "mask": mask, **details}

    def reorder_encoder_out(self, encoder_out: dict[str, Tensor], new_order: Tensor) -> dict[str, Tensor]:
        """Only note each hypothesis's graph in `rows`, so that no step of the search copies the states."""
        rows = encoder_out["rows"][new_order] if "rows" in encoder_out else new_order
        return encoder_out | {"rows": rows}


class T5Decoder(FairseqIncrementalDecoder):
    """Returns log-probabilities. It reads the encoder's embedding, which is saved only there."""

    def __init__(self, shape: T5Shape, dropout: float, embedding: nn.Embedding) -> None:
        super().__init__(None)
        self.generated_size = 1 + shape.vocabulary_size
        self.output_scale = shape.dim**-0.5 if shape.scaled_output else 1.0
        self._borrowed = (embedding,)
        self.position_bias = PositionBias(shape, causal=True)
        self.layers: Any = nn.ModuleList(Layer(shape, dropout, cross=True) for _ in range(shape.decoder_layers))
        self.norm = nn.RMSNorm(shape.dim, shape.norm_epsilon)
        self.output = None if shape.tied_output else nn.Embedding(table_rows(shape), shape.dim)
        self.dropout = nn.Dropout(dropout)
        ids = torch.arange(table_rows(shape))
        self.banned: Tensor
        self.register_buffer("banned", _NEVER * (ids.eq(BOS) | ids.ge(self.generated_size)), persistent=False)

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: dict[str, Tensor],
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        logits = self.logits(prev_output_tokens, encoder_out, incremental_state)
        return logits.log_softmax(dim=-1, dtype=torch.float32), {"attn": None}

    def logits(self, tokens: Tensor, encoder_out: dict[str, Tensor], cache: dict[str, Any] | None = None) -> Tensor:
        """Return [B, T, ids], or the last step alone where there is a cache."""
        length = tokens.size(1)
        first_step, cache = (0, {}) if cache is None else (length - 1, cache)
        (embedding,), tokens = self._borrowed, tokens[:, first_step:]
        # fairseq starts from the end symbol, and T5 from padding.
        x = self.dropout(embedding(tokens.masked_fill(tokens.eq(EOS), PAD)))
        bias = self.position_bias(length, first_step).to(_attention_dtype(x))
        self._remember_source(encoder_out, cache)
        past = cache.setdefault("past", [None] * len(self.layers))
        with sdpa_kernel(_BACKENDS):
            for number, layer in enumerate(self.layers):
                x, past[number] = layer(x, bias, past[number], (cache["source"][number], cache["mask"]))
        x = self.dropout(self.norm(x)) * self.output_scale
        return nn.functional.linear(x, (self.output or embedding).weight, self.banned)

    def reorder_incremental_state_scripting(self, incremental_state: dict[str, Any], new_order: Tensor) -> None:
        if "past" in incremental_state:
            incremental_state["past"] = [_select(memory, new_order) for memory in incremental_state["past"]]

    reorder_incremental_state = reorder_incremental_state_scripting

    def max_positions(self) -> int:
        return MAX_TARGET_PIECES + 1

    def _remember_source(self, encoder_out: dict[str, Tensor], cache: dict[str, Any]) -> None:
        """Keep the keys, values and mask of each unfinished graph once, for all hypotheses of its beam."""
        states, rows = encoder_out["states"], encoder_out.get("rows")
        if "source" not in cache:
            cache["source"] = cache["whole"] = [layer.cross_attention.memory(states) for layer in self.layers]
            cache["mask"] = encoder_out["mask"]
            cache["beam"] = 1 if rows is None else len(rows) // len(states)
        if rows is not None and len(rows) != len(cache["mask"]) * cache["beam"]:
            unfinished = rows[:: cache["beam"]]
            cache["source"] = [_select(memory, unfinished) for memory in cache["whole"]]
            cache["mask"] = encoder_out["mask"][unfinished]


def _select(memory: tuple[Tensor, Tensor], rows: Tensor) -> tuple[Tensor, Tensor]:
    return memory[0].index_select(0, rows), memory[1].index_select(0, rows)
