"""`--arch graph_t5`: a pretrained T5 that reads a linearised graph, with relation paths as an attention bias."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model
from omegaconf import DictConfig

from fairseq_graph.data.graph_batch import Needs
from fairseq_graph.data.manifest import EDGES, Manifest
from fairseq_graph.data.t5_codec import T5Codec
from fairseq_graph.data.t5_pieces import Pieces
from fairseq_graph.data.t5_source import KIND_COUNT, LINEARIZATIONS
from fairseq_graph.data.vocabulary import UNK
from fairseq_graph.errors import UserError
from fairseq_graph.models.base import GraphModel, TextModel
from fairseq_graph.models.config import option
from fairseq_graph.models.encoder import Encoded
from fairseq_graph.models.t5_loading import Description, fetch, import_extra
from fairseq_graph.models.t5_stacks import FLOAT16_REFUSAL, T5Decoder, T5Encoder, table_rows
from fairseq_graph.modules.t5_path_bias import PathBias

__all__ = ["GraphT5Config", "GraphT5Model"]

logger = logging.getLogger(__name__)

_ADAPTED = ["q", "k", "v", "o", "expand", "gated", "contract"]


@dataclass
class GraphT5Config(FairseqDataclass):
    """The options of `--arch graph_t5`."""

    t5_model: str = option("google-t5/t5-small", "the T5 or Flan-T5 to start from: a hub name or a folder")
    t5_description: str = option("", "not for users: training keeps T5's sizes and pieces here, for checkpoints")
    linearization: str = option("auto", "how the graph is written out", choices=LINEARIZATIONS)
    source_prefix: str = option("", "text to put before each graph, such as an instruction")
    max_source_pieces: int = option(1024, "the longest linearised graph that is accepted")
    dropout: float = option(0.1, "T5's dropout")
    path_bias: str = option("labels", "what attention learns of a path", choices=("labels", "directions", "none"))
    path_bias_scale: float = option(1.0, "multiplies the path bias, and so the speed at which it is learnt")
    relation_dim: int = option(64, "size of an edge label's vector, and units of the path GRU in each direction")
    edge_unk_rate: float = option(0.25, "share of edge labels that the path bias reads as unknown in training")
    lora_rank: int = option(0, "train LoRA adapters of this rank and the path bias only; 0 trains everything")
    lora_alpha: float = option(32.0, "an adapter's output is multiplied by this, divided by the rank")


@register_model("graph_t5", dataclass=GraphT5Config)
class GraphT5Model(TextModel):
    """With no `t5_description` it starts from `t5_model`. With one, it is empty until weights are loaded."""

    def __init__(self, config: GraphT5Config, manifest: Manifest) -> None:
        if config.relation_dim < 1:
            raise UserError("--relation-dim must be at least 1")
        import_extra("tokenizers")
        weights: dict[str, torch.Tensor] = {}
        if config.t5_description:
            description = Description.unpack(config.t5_description)
        else:
            description, weights = fetch(config.t5_model)
            config = replace(config, t5_description=description.pack())
        super().__init__(config, manifest)
        shape = description.shape
        self.encoder = T5Encoder(shape, config.dropout)
        self.decoder = T5Decoder(shape, config.dropout, self.encoder.embedding)
        if weights:
            self.load_state_dict(dict(self.named_buffers(recurse=False)) | weights)
        if config.lora_rank:
            self._add_adapters()
        if config.path_bias != "none":
            self.encoder.path_bias = PathBias(
                len(manifest.vocabularies[EDGES]),
                layers=shape.encoder_layers,
                heads=shape.heads,
                kinds=KIND_COUNT,
                dim=config.relation_dim,
                scale=config.path_bias_scale,
                unk=UNK,
                unk_rate=config.edge_unk_rate,
                labelled=config.path_bias == "labels",
            )
        self.codec = T5Codec(
            manifest,
            Needs(paths=config.path_bias != "none"),
            pieces=Pieces(description.pieces),
            output_size=table_rows(shape),
            linearization=config.linearization,
            prefix=config.source_prefix,
            max_source_pieces=config.max_source_pieces,
        )

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> GraphModel:
        # fairseq passes a copy of the model's config, whose parent is the config that checkpoints will hold.
        run = cfg._get_parent() if isinstance(cfg, DictConfig) else None
        if not isinstance(run, DictConfig) or "checkpoint" not in run or cfg.t5_description:
            return super().build_model(cfg, task)
        common = run.common
        if common.fp16 or common.memory_efficient_fp16 or common.amp:
            raise UserError(FLOAT16_REFUSAL)
        cfg.t5_description = _description_to_resume(run.checkpoint)
        model = super().build_model(cfg, task)
        run.model.t5_description = model.config.t5_description
        return model

    def half(self) -> "GraphT5Model":
        raise UserError(FLOAT16_REFUSAL)

    def encode(self, net_input: Mapping[str, Any], inspect: bool = False) -> Encoded:
        """A node stands for the pieces that are tied to it. The words of a split label share the first one's."""
        graphs, lengths = net_input["graphs"], net_input["src_lengths"]
        encoded = self.encoder(net_input["src_tokens"], lengths, graphs, inspect)
        states, counts = encoded["states"], graphs["node_counts"]
        nodes = torch.arange(int(counts.max()), device=states.device)
        members = graphs["anchors"].unsqueeze(1).eq(1 + nodes.unsqueeze(1)).to(states.dtype)  # [B, N, S]
        first_words = (nodes * members.any(dim=-1)).cummax(dim=1).values
        means = members.take_along_dim(first_words.unsqueeze(-1), dim=1)
        means = means / means.sum(dim=-1, keepdim=True).clamp_min(1)
        details = {}
        if inspect:
            details["attention"] = means[:, None, None] @ encoded["attention"] @ members.mT[:, None, None]
        end_symbols = states[torch.arange(len(states), device=states.device), lengths - 1]
        return Encoded(means @ states, nodes >= counts.unsqueeze(1), end_symbols, details)

    def _add_adapters(self) -> None:
        peft = import_extra("peft")
        self.requires_grad_(False)
        for stack in (self.encoder, self.decoder):
            adapters = peft.LoraConfig(
                r=self.config.lora_rank, lora_alpha=self.config.lora_alpha, target_modules=_ADAPTED
            )
            peft.inject_adapter_in_model(adapters, stack)


def _description_to_resume(options: Any) -> str:
    """Return the description in the checkpoint that training is about to load, if there is one."""
    candidates = [options.restore_file]
    if options.restore_file == "checkpoint_last.pt":
        last = Path(options.save_dir, f"checkpoint_last{options.checkpoint_suffix}.pt")
        candidates = [last, options.get("continue_once"), options.finetune_from_model]
    for path in candidates:
        if path and Path(path).is_file():
            saved = torch.load(path, map_location="cpu", mmap=True, weights_only=True)["cfg"]["model"]
            if isinstance(saved, Mapping) and saved.get("t5_description"):
                logger.info("T5 comes from %s, so --t5-model is not read", path)
                return saved["t5_description"]
            break
    return ""
