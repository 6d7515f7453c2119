"""The options of the base encoders, on which the GCNs and the latent graph build."""

from dataclasses import dataclass

from torch import Tensor, nn

from fairseq_graph.errors import UserError
from fairseq_graph.models.config import EncoderConfig, option
from fairseq_graph.modules.base_encoders import BiRnnLayer, ConvolutionLayer, SequenceEncoder

__all__ = ["BaseEncoderConfig", "build_base_encoder", "mean_state"]


@dataclass
class BaseEncoderConfig(EncoderConfig):
    """What reads the nodes before any edge is used."""

    base_encoder: str = option("birnn", "what reads the nodes as a sequence", choices=("bow", "cnn", "birnn"))
    encoder_layers: int = option(1, "layers of the CNN or BiRNN")
    rnn_cell: str = option("gru", "the BiRNN's cell", choices=("gru", "lstm"))
    cnn_width: int = option(5, "words in the CNN's window, an odd number")


def build_base_encoder(config: BaseEncoderConfig) -> SequenceEncoder:
    """Return the bag of words, the CNN or the BiRNN."""
    dim, layers = config.encoder_embed_dim, list[nn.Module]()
    if config.base_encoder == "cnn":
        if config.cnn_width % 2 == 0:
            raise UserError(f"--cnn-width must be odd, so that a word is its window's middle, not {config.cnn_width}")
        layers = [ConvolutionLayer(dim, config.cnn_width) for _ in range(config.encoder_layers)]
    elif config.base_encoder == "birnn":
        layers = [BiRnnLayer(dim, config.rnn_cell) for _ in range(config.encoder_layers)]
    return SequenceEncoder(layers, dim, config.dropout)


def mean_state(states: Tensor, padding: Tensor) -> Tensor:
    """Return the mean [B, D] of each graph's states [B, N, D], to serve as its graph vector."""
    total = states.masked_fill(padding.unsqueeze(2), 0).float().sum(dim=1)
    return (total / (~padding).sum(dim=1, keepdim=True)).to(states.dtype)
