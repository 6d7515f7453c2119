"""Flat option sets that models combine, and named architectures over them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model_architecture

from fairseq_graph.errors import UserError

__all__ = [
    "SMALL",
    "TINY",
    "DecoderConfig",
    "EncoderConfig",
    "check_heads",
    "option",
    "register_architecture",
    "register_sizes",
    "resolve_config",
]

Config = TypeVar("Config", bound=FairseqDataclass)


def option(default: Any, help: str, *, choices: Sequence[str] = ()) -> Any:
    """Return the dataclass field of a command-line flag."""
    listed = f": {', '.join(choices)}" if choices else ""
    return field(default=default, metadata={"help": help + listed, "valid": tuple(choices)})


@dataclass
class EncoderConfig(FairseqDataclass):
    """What every from-scratch encoder shares. The defaults are the paper's."""

    encoder_embed_dim: int = option(512, "size of the node states")
    node_embed_dim: int = option(300, "size of a node label's vector")
    node_features: str = option("", "node features to embed too, separated by commas, such as upos,lemma")
    bert_model: str = option("", "add a learned mix of this frozen BERT's layers: a Hugging Face name or a folder")
    bert_layers: int = option(0, "mix only this many of BERT's first layers, which is cheaper; 0 for all")
    max_node_position: int = option(255, "later words and deeper nodes share this position")
    no_char_cnn: bool = option(False, "do not read spellings")
    char_embed_dim: int = option(32, "size of a character's vector")
    char_filters: int = option(256, "filters of the character CNN")
    char_output_dim: int = option(128, "size of a spelling's vector")
    unk_rate: float = option(0.33, "share of node labels and decoder inputs that training replaces by UNK")
    dropout: float = option(0.2, "dropout between layers")
    attention_dropout: float = option(0.0, "dropout on attention weights")
    norm_position: str = option("post", "where Transformer blocks normalise", choices=("post", "pre"))


@dataclass
class DecoderConfig(EncoderConfig):
    """Adds the options of the copy decoder. The defaults are the paper's."""

    decoder_type: str = option("transformer", "the decoder", choices=("transformer", "gru"))
    decoder_embed_dim: int = option(512, "size of the decoder's states")
    token_embed_dim: int = option(300, "size of a target token's vector, and of the layer before the softmax")
    decoder_layers: int = option(4, "decoder layers, counting the first one, which reads the previous tokens")
    decoder_ffn_embed_dim: int = option(1024, "hidden size of the decoder's feed-forward layers")
    decoder_attention_heads: int = option(8, "attention heads of the decoder")
    decoder_query: str = option(
        "graph", "what the layers after the first start from", choices=("graph", "graph-and-token")
    )
    output_embeddings: str = option("separate", "the softmax's word vectors", choices=("separate", "shared"))
    no_copy: bool = option(False, "generate every word, and copy none")


# What the _small and _tiny architectures of all encoders share. Post-norm is touchy on little data.
SMALL: dict[str, Any] = {
    "encoder_embed_dim": 128,
    "node_embed_dim": 128,
    "char_filters": 64,
    "char_output_dim": 64,
    "norm_position": "pre",
    "decoder_embed_dim": 128,
    "token_embed_dim": 128,
    "decoder_layers": 3,
    "decoder_ffn_embed_dim": 256,
    "decoder_attention_heads": 4,
    "decoder_query": "graph-and-token",
    "output_embeddings": "shared",
}
TINY: dict[str, Any] = SMALL | {
    "encoder_embed_dim": 64,
    "node_embed_dim": 32,
    "char_embed_dim": 8,
    "char_filters": 16,
    "char_output_dim": 16,
    "dropout": 0.0,
    "unk_rate": 0.1,
    "decoder_embed_dim": 64,
    "token_embed_dim": 32,
    "decoder_layers": 2,
    "decoder_ffn_embed_dim": 128,
}


def resolve_config(config_class: type[Config], saved: Any) -> Config:
    """Return a plain, checked config, with defaults for the options that an older checkpoint lacks."""
    options = [option for option in fields(config_class) if not option.name.startswith("_")]
    config = config_class(**{option.name: getattr(saved, option.name, option.default) for option in options})
    for option in options:
        value, valid = getattr(config, option.name), option.metadata.get("valid")
        flag = "--" + option.name.replace("_", "-")
        if valid and value not in valid:
            raise UserError(f"{flag} must be one of {', '.join(valid)}, not {value!r}")
        if isinstance(value, int | float) and value < 0:
            raise UserError(f"{flag} must not be negative")
        if option.name.endswith(("dropout", "_rate")) and value > 1:
            raise UserError(f"{flag} must be between 0 and 1")
    return config


def check_heads(side: str, dim: int, heads: int) -> None:
    """Refuse a size that the heads of the `encoder` or `decoder` cannot share."""
    if heads < 1 or dim % heads:
        raise UserError(f"--{side}-embed-dim ({dim}) must be a multiple of --{side}-attention-heads ({heads})")


def register_architecture(model: str, name: str, **defaults: Any) -> None:
    """Register `--arch name`: the model with other defaults, which flags still override."""

    @register_model_architecture(model, name)
    def apply_defaults(args: Any) -> None:
        for key, value in defaults.items():
            if not hasattr(args, key):
                setattr(args, key, value)


def register_sizes(model: str, name: str, **defaults: Any) -> None:
    """Register `--arch name`, `name_small` and `name_tiny`. A model's own name is an architecture already."""
    if name != model:
        register_architecture(model, name, **defaults)
    register_architecture(model, f"{name}_small", **(SMALL | defaults))
    register_architecture(model, f"{name}_tiny", **(TINY | defaults))
