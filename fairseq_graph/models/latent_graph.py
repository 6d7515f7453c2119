"""The lecture's latent graph: the model samples each word's head, and convolves over what it sampled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fairseq.models import register_model
from torch import Tensor, nn

from fairseq_graph.data.manifest import Manifest
from fairseq_graph.errors import UserError
from fairseq_graph.models.base_encoder import BaseEncoderConfig, build_base_encoder, mean_state
from fairseq_graph.models.config import DecoderConfig, option, register_sizes
from fairseq_graph.models.encoder import Encoded, GraphEncoder
from fairseq_graph.models.graph_to_text import GraphToTextModel
from fairseq_graph.modules.base_encoders import Residual
from fairseq_graph.modules.latent_graph import ConcreteHeads, LatentConvolution

__all__ = ["LatentGraphEncoder", "LatentGraphEncoderConfig", "LatentGraphModel"]


@dataclass
class LatentGraphEncoderConfig(BaseEncoderConfig):
    """Adds the graph component to a base encoder."""

    base_encoder: str = option("bow", "what reads the words as a sequence", choices=("bow", "cnn", "birnn"))
    gcn_layers: int = option(1, "graph convolutions over the latent graph")
    latent_layers: int = option(1, "layers of the BiRNN from which heads are scored; with 0, from the embeddings")
    latent_start_temperature: float = option(2.0, "the Concrete distribution's first temperature")
    latent_final_temperature: float = option(0.5, "its temperature from --latent-anneal-updates on")
    latent_anneal_updates: int = option(10_000, "updates over which the temperature falls")


class LatentGraphEncoder(GraphEncoder):
    """A graph component, which shares only the embeddings, and a base encoder with convolutions on top."""

    def __init__(self, config: LatentGraphEncoderConfig) -> None:
        super().__init__()
        dim, start, final = config.encoder_embed_dim, config.latent_start_temperature, config.latent_final_temperature
        if min(start, final) <= 0:
            raise UserError("--latent-start-temperature and --latent-final-temperature must be above 0")
        if config.gcn_layers < 1:
            raise UserError("--gcn-layers must be at least 1 for a latent graph; bow, cnn and birnn are its baselines")
        self.head_reader = build_base_encoder(
            replace(config, base_encoder="birnn", encoder_layers=config.latent_layers)
        )
        self.heads = ConcreteHeads(dim, start=start, final=final, anneal_updates=config.latent_anneal_updates)
        self.base = build_base_encoder(config)
        self.layers = nn.ModuleList(
            Residual(LatentConvolution(dim), dim, config.dropout) for _ in range(config.gcn_layers)
        )

    def forward(self, x: Tensor, padding: Tensor, graphs: Mapping[str, Any], inspect: bool = False) -> Encoded:
        heads = self.heads(self.head_reader(x, padding, graphs["positions"]), padding)
        x = self.base(x, padding, graphs["positions"])
        for layer in self.layers:
            x = layer(x, heads)
        return Encoded(x, padding, mean_state(x, padding), {"heads": heads} if inspect else {})


@dataclass
class LatentGraphConfig(LatentGraphEncoderConfig, DecoderConfig):
    """The options of `--arch latent_graph` and of the other rows below."""


@register_model("latent_graph", dataclass=LatentGraphConfig)
class LatentGraphModel(GraphToTextModel):
    """The latent graph with the copy decoder. It reads no edges, so plain text serves as its input."""

    @classmethod
    def build_encoder(cls, config: LatentGraphConfig, manifest: Manifest) -> GraphEncoder:
        return LatentGraphEncoder(config)


register_sizes("latent_graph", "latent_graph")
register_sizes("latent_graph", "cnn_latent_graph", base_encoder="cnn")
register_sizes("latent_graph", "birnn_latent_graph", base_encoder="birnn")
