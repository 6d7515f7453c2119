"""The lecture's attentive GRU decoder."""

from typing import Any

import torch
from torch import Tensor, nn

from fairseq_graph.data.manifest import Manifest
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import DecoderConfig
from fairseq_graph.models.decoder import CopyDecoder
from fairseq_graph.modules.attentive_gru import AttentiveGru
from fairseq_graph.modules.embedding import linear

__all__ = ["GruCopyDecoder"]

_MEMORY = "memory"


class GruCopyDecoder(CopyDecoder):
    """The last layer starts from the graph vector and attends to the nodes. Any others are plain residual GRUs."""

    def __init__(self, config: DecoderConfig, manifest: Manifest) -> None:
        super().__init__(config, manifest)
        if config.decoder_layers < 1:
            raise UserError("--decoder-layers must be at least 1 for the GRU decoder")
        dim, node_dim = config.decoder_embed_dim, config.encoder_embed_dim
        self.input_norm = nn.LayerNorm(dim)
        self.dropout = nn.Dropout(config.dropout)
        self.readers = nn.ModuleList(nn.GRU(dim, dim, batch_first=True) for _ in range(config.decoder_layers - 1))
        self.start = linear(node_dim, dim)
        self.attentive = AttentiveGru(dim, node_dim=node_dim, attention_dropout=config.attention_dropout)
        self.output = linear(2 * dim + node_dim, dim)
        self.output_norm = nn.LayerNorm(dim)

    def states(
        self, x: Tensor, first_step: int, encoder_out: dict[str, Tensor], cache: dict[str, Any] | None
    ) -> Tensor:
        # Autocast would run the GRUs of a GPU in float16, with no loss scaling.
        with torch.autocast(x.device.type, enabled=False):
            dtype = self.start.weight.dtype
            x, nodes = self.dropout(self.input_norm(x.to(dtype))), encoder_out["states"].to(dtype)
            memory = self.get_incremental_state(cache, _MEMORY) or {
                "readers": x.new_zeros(len(x), len(self.readers), x.size(2)),  # batch first, like all of the memory
                "state": self.start(encoder_out["graph_vector"].to(dtype)).tanh(),
                "keys": self.attentive.key(nodes),
            }
            readers = memory["readers"].clone()
            for number, reader in enumerate(self.readers):
                read, _ = reader(x, memory["readers"][None, :, number].contiguous())
                x, readers[:, number] = x + self.dropout(read), read[:, -1]
            states, contexts = self.attentive(x, memory["state"], nodes, memory["keys"], encoder_out["padding"])
        self.set_incremental_state(cache, _MEMORY, memory | {"readers": readers, "state": states[:, -1]})
        return self.output_norm(self.output(self.dropout(torch.cat([states, contexts, x], dim=2))))

    def reorder_incremental_state(self, incremental_state: dict[str, Any], new_order: Tensor) -> None:
        memory = self.get_incremental_state(incremental_state, _MEMORY) or {}
        reordered = {name: tensor.index_select(0, new_order) for name, tensor in memory.items()}
        self.set_incremental_state(incremental_state, _MEMORY, reordered)
