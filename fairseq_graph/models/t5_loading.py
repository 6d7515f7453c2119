"""Fetch a pretrained T5, and describe it so that a checkpoint needs nothing else."""

import base64
import importlib
import json
import zlib
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fairseq_graph.errors import UserError
from fairseq_graph.models.t5_stacks import table_rows
from fairseq_graph.modules.t5_layers import ACTIVATIONS, T5Shape

__all__ = ["Description", "fetch", "import_extra"]


class Description(NamedTuple):
    """All of a T5 but its weights."""

    shape: T5Shape
    pieces: list[tuple[str, float]]

    def pack(self) -> str:
        """Return text in which nothing looks like an interpolation to OmegaConf."""
        content = json.dumps({"shape": asdict(self.shape), "pieces": self.pieces})
        return base64.b64encode(zlib.compress(content.encode())).decode()

    @classmethod
    def unpack(cls, text: str) -> "Description":
        try:
            content = json.loads(zlib.decompress(base64.b64decode(text)))
            return cls(T5Shape(**content["shape"]), content["pieces"])
        except (ValueError, KeyError, TypeError, zlib.error):
            raise UserError("the model's t5_description is damaged; only training may set it") from None


def import_extra(name: str) -> ModuleType:
    """Import a package of the `pretrained` extra."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UserError(f"graph_t5 needs {name}: pip install 'fairseq-graph[pretrained]' ({error})") from None


def fetch(name: str) -> tuple[Description, dict[str, Tensor]]:
    """Return the model of a hub name or a folder, with its weights under the names of `graph_t5`."""
    transformers = import_extra("transformers")
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type != "t5":
            raise UserError(f"--t5-model {name} is a {config.model_type} model, not T5 or Flan-T5")
        pieces = _pieces(transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), name)
        model, report = transformers.T5ForConditionalGeneration.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
    except UserError:
        raise
    except Exception as error:  # The hub, its HTTP client and each file's parser all have errors of their own.
        cause = str(error).strip().partition("\n")[0]
        if name.startswith((".", "/", "~")) and not Path(name).is_dir():
            cause = "there is no such folder"
        raise UserError(
            f"cannot load --t5-model {name}: give the name of a model on the Hugging Face hub or, with no network, "
            f"a folder that holds its config, tokenizer and weights ({cause})"
        ) from None
    if report["missing_keys"]:
        raise UserError(f"--t5-model {name} lacks weights, such as {min(report['missing_keys'])}")
    shape = _shape(model)
    if shape.activation not in ACTIVATIONS:
        raise UserError(
            f"--t5-model {name} uses {shape.activation}; the known activations are {', '.join(ACTIVATIONS)}"
        )
    if len(pieces) > shape.vocabulary_size:
        raise UserError(f"--t5-model {name} has {len(pieces):,} pieces, but {shape.vocabulary_size:,} embeddings")
    return Description(shape, pieces), _weights(model.state_dict(), shape)


def _pieces(tokenizer: Any, name: str) -> list[tuple[str, float]]:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    model = json.loads(backend.to_str())["model"] if backend else {}
    pieces = [(piece, score) for piece, score in model["vocab"]] if model.get("type") == "Unigram" else []
    names = [piece for piece, _ in pieces]
    # For a folder with no tokenizer, transformers makes one that has the special tokens alone.
    if names[:3] != ["<pad>", "</s>", "<unk>"] or not {"▁", "x"} <= set(names):
        raise UserError(f"--t5-model {name} has no T5 tokenizer: a SentencePiece unigram model is needed")
    added = {id_: token for token, id_ in tokenizer.get_added_vocab().items()}
    # Added tokens keep their places, and the space keeps all but the sentinels from matching any word.
    for id_ in range(len(pieces), max(added, default=0) + 1):
        token = added.get(id_, "")
        pieces.append((token if token.startswith("<extra_id_") else f" {token or id_}", 0.0))
    return pieces


def _shape(model: Any) -> T5Shape:
    config = model.config
    return T5Shape(
        vocabulary_size=len(model.shared.weight),
        dim=config.d_model,
        heads=config.num_heads,
        head_dim=config.d_kv,
        hidden_dim=config.d_ff,
        encoder_layers=config.num_layers,
        decoder_layers=config.num_decoder_layers,
        activation=config.dense_act_fn,
        gated=config.is_gated_act,
        buckets=config.relative_attention_num_buckets,
        max_distance=config.relative_attention_max_distance,
        norm_epsilon=config.layer_norm_epsilon,
        tied_output=torch.equal(model.lm_head.weight, model.shared.weight),
        scaled_output=getattr(config, "scale_decoder_outputs", config.tie_word_embeddings),
    )


def _weights(original: dict[str, Tensor], shape: T5Shape) -> dict[str, Tensor]:
    feed_forward = {"expand": "wi_0", "gated": "wi_1"} if shape.gated else {"expand": "wi"}
    names = {}
    for stack, count in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        names[f"{stack}.position_bias.table"] = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"
        names[f"{stack}.norm"] = f"{stack}.final_layer_norm"
        attentions = [("self", "SelfAttention"), *([("cross", "EncDecAttention")] if stack == "decoder" else [])]
        for number in range(count):
            ours, theirs = f"{stack}.layers.{number}", f"{stack}.block.{number}.layer"
            for place, (kind, module) in enumerate(attentions):
                names[f"{ours}.{kind}_norm"] = f"{theirs}.{place}.layer_norm"
                names |= {f"{ours}.{kind}_attention.{part}": f"{theirs}.{place}.{module}.{part}" for part in "qkvo"}
            theirs += f".{len(attentions)}"
            names[f"{ours}.feed_forward_norm"] = f"{theirs}.layer_norm"
            for part, their_part in (feed_forward | {"contract": "wo"}).items():
                names[f"{ours}.feed_forward.{part}"] = f"{theirs}.DenseReluDense.{their_part}"
    weights = {f"{ours}.weight": original[f"{theirs}.weight"] for ours, theirs in names.items()}

    added_rows = (0, 0, 1, table_rows(shape) - 1 - shape.vocabulary_size)
    weights["encoder.embedding.weight"] = torch.nn.functional.pad(original["shared.weight"], added_rows)
    if not shape.tied_output:
        weights["decoder.output.weight"] = torch.nn.functional.pad(original["lm_head.weight"], added_rows)
    return weights
