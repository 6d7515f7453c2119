"""The copy decoder that every from-scratch encoder shares."""

from typing import Any

import torch
from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor, nn

from fairseq_graph.data.example import MAX_TARGET_TOKENS
from fairseq_graph.data.graph_batch import spell
from fairseq_graph.data.manifest import CHARACTERS, TEXT, Manifest
from fairseq_graph.data.vocabulary import BOS, PAD, UNK
from fairseq_graph.models.config import DecoderConfig
from fairseq_graph.models.encoder import word_embedding
from fairseq_graph.modules.copy_head import CopyHead, Mixture

__all__ = ["CopyDecoder"]


class CopyDecoder(FairseqIncrementalDecoder):
    """Embeds the previous tokens, and turns states into the copy mixture. Subclasses make the states."""

    def __init__(self, config: DecoderConfig, manifest: Manifest) -> None:
        vocabulary = manifest.vocabularies[TEXT]
        super().__init__(vocabulary)
        dim = config.decoder_embed_dim
        self.embedding = word_embedding(config, manifest, TEXT, embed_dim=config.token_embed_dim, output_dim=dim)
        self.spellings: Tensor
        self.register_buffer(
            "spellings", spell(vocabulary.symbols, manifest.vocabularies[CHARACTERS]), persistent=False
        )
        self.generated_size = len(vocabulary) if config.no_copy else vocabulary.counted_size
        self.head = CopyHead(
            dim,
            node_dim=config.encoder_embed_dim,
            output_dim=config.token_embed_dim,
            generated_size=self.generated_size,
            never_generated=(BOS, PAD),
            padding=PAD,
            dropout=config.dropout,
            copies=not config.no_copy,
            tied=config.output_embeddings == "shared",
        )

    def states(
        self, x: Tensor, first_step: int, encoder_out: dict[str, Tensor], cache: dict[str, Any] | None
    ) -> Tensor:
        """Map the embedded tokens [B, T, D] from `first_step` on to states [B, T, D]."""
        raise NotImplementedError

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: dict[str, Tensor],
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Return log-probabilities [B, T, V + K], of the last step only during search, and the copy attention."""
        mixture, attention = self.mixture(prev_output_tokens, encoder_out, incremental_state)
        return mixture.log_probs(), {"attn": [attention]}

    def mixture(
        self,
        prev_output_tokens: Tensor,
        encoder_out: dict[str, Tensor],
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Mixture, Tensor]:
        """Return the unmixed parts of the output distribution, and the copy attention."""
        first_step = 0 if incremental_state is None else prev_output_tokens.size(1) - 1
        x = self._embed(prev_output_tokens[:, first_step:], encoder_out.get("slot_spellings"))
        states = self.states(x, first_step, encoder_out, incremental_state)
        nodes, padding = encoder_out["states"], encoder_out["padding"]
        return self.head(states, nodes, padding, encoder_out, self.embedding.words.weight)

    def max_positions(self) -> int:
        return MAX_TARGET_TOKENS + 1

    def _embed(self, tokens: Tensor, slot_spellings: Tensor | None) -> Tensor:
        """A copied word outside the vocabulary is UNK with its own spelling."""
        size = len(self.spellings)
        in_slot = tokens >= size
        ids = tokens.masked_fill(in_slot, UNK)
        if self.embedding.characters is None:
            return self.embedding(ids, None, None)
        if slot_spellings is None:
            distinct, index = ids.unique(return_inverse=True)
            return self.embedding(ids, self.spellings[distinct], index)
        # Each distinct word is spelled once. Slots of different graphs are different words.
        first_slots = torch.arange(len(tokens), device=tokens.device).unsqueeze(1) * slot_spellings.size(1)
        distinct, index = (tokens + first_slots * in_slot).unique(return_inverse=True)
        spellings = torch.where(
            (distinct >= size).unsqueeze(1),
            nn.functional.embedding((distinct - size).clamp_min(0), slot_spellings.flatten(0, 1)),
            self.spellings[distinct.clamp_max(size - 1)],
        )
        return self.embedding(ids, spellings, index)
