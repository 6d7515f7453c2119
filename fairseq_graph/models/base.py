"""The base of every model: it knows its config, its codec and the data that it was trained on."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel
from torch import Tensor

from fairseq_graph.data.codec import Codec
from fairseq_graph.data.manifest import Manifest, check_version
from fairseq_graph.errors import UserError
from fairseq_graph.models.config import resolve_config
from fairseq_graph.models.encoder import Encoded

__all__ = ["GraphModel", "TextModel"]

CHECKPOINT_VERSION = 1


class GraphModel(BaseFairseqModel):
    """A model that is built from a config and a manifest alone. Subclasses set `codec`."""

    task_name: ClassVar[str]
    codec: Codec

    def __init__(self, config: Any, manifest: Manifest) -> None:
        super().__init__()
        self.config = config
        self.data_fingerprint: Tensor
        self.register_buffer("format_version", torch.tensor(CHECKPOINT_VERSION))
        self.register_buffer("data_fingerprint", torch.tensor(list(bytes.fromhex(manifest.fingerprint))))

    @classmethod
    def config_class(cls) -> type[FairseqDataclass]:
        """Return the dataclass that the model was registered with."""
        return getattr(cls, "__dataclass")

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> "GraphModel":
        if getattr(task.cfg, "_name", None) != cls.task_name:
            raise UserError(f"this model needs --task {cls.task_name}")
        return cls(resolve_config(cls.config_class(), cfg), task.manifest)

    def encode(self, net_input: Mapping[str, Any], inspect: bool = False) -> Encoded:
        """Return the node states and graph vectors of a batch."""
        raise NotImplementedError

    def upgrade_state_dict_named(self, state_dict: dict[str, Any], name: str) -> None:
        """Refuse other data's weights, before their shapes cause a less helpful error."""
        if "format_version" not in state_dict:
            raise UserError("the checkpoint is not of a fairseq-graph model")
        check_version(int(state_dict["format_version"]), CHECKPOINT_VERSION, "the checkpoint")
        if state_dict["data_fingerprint"].tolist() != self.data_fingerprint.tolist():
            raise UserError(
                "the dictionaries or transforms of the data do not match the model: preprocess the data with "
                "--srcdict and --tgtdict from the folder that the model was trained on"
            )
        super().upgrade_state_dict_named(state_dict, name)

    def max_positions(self) -> None:
        """Sizes were limited at preprocessing, so fairseq must filter nothing."""


class TextModel(GraphModel):
    """A model with a fairseq `encoder`, and a `decoder` whose first output is log-probabilities.

    The decoder's `generated_size` is the number of leading ids over which labels are smoothed.
    """

    task_name = "graph2seq"
    encoder: Any
    decoder: Any

    def forward(self, prev_output_tokens: Tensor, **net_input: Any) -> tuple[Tensor, dict[str, Any]]:
        return self.decoder(prev_output_tokens, encoder_out=self.encoder(**net_input))

    def get_normalized_probs(self, net_output: tuple[Tensor, Any], log_probs: bool, sample: Any = None) -> Tensor:
        # Normalised once more, because --temperature has divided them.
        return net_output[0].log_softmax(dim=-1) if log_probs else net_output[0].softmax(dim=-1)

    def max_decoder_positions(self) -> int:
        return self.decoder.max_positions()
