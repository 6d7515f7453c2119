"""What the graph tasks share: the manifest, the stored splits and bfloat16 autocast."""

import logging
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any, ClassVar

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.tasks import FairseqTask
from omegaconf import II, OmegaConf

from fairseq_graph.data.bert_cache import fill_cache
from fairseq_graph.data.codec import Codec
from fairseq_graph.data.dataset import CombinedDataset, GraphDataset
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.store import Store, store_path
from fairseq_graph.errors import UserError
from fairseq_graph.models.base import GraphModel
from fairseq_graph.models.config import option
from fairseq_graph.transforms import TransformOptions

__all__ = ["GraphTask", "GraphTaskConfig"]

logger = logging.getLogger(__name__)


@dataclass
class GraphTaskConfig(FairseqDataclass):
    data: str = option("", "the folder that fairseq-preprocess wrote")
    autocast_bf16: bool = option(False, "compute in bfloat16 where that is safe; the weights stay float32")
    # fairseq would keep each epoch's workers, which the next epoch's then inherit and fail to shut down.
    persistent_workers: bool = option(False, "keep data workers alive after their epoch")
    bf16: bool = II("common.bf16")


class GraphTask(FairseqTask):
    """A task over stored graphs. The model that it builds decides how they are batched."""

    needs_text: ClassVar[bool]
    criterions: ClassVar[tuple[str, ...]]

    def __init__(self, cfg: GraphTaskConfig, **kwargs: Any) -> None:
        super().__init__(cfg)
        if self.stock_option("bf16"):
            raise UserError("fairseq's --bf16 is for TPUs; use --autocast-bf16")
        self.manifest = Manifest.load(Path(cfg.data))
        self._codec: Codec | None = None
        self._checked_bf16 = False

    @classmethod
    def build_dictionary(cls, *args: Any, **kwargs: Any) -> None:
        """Stop the stock binarizer, which would take graphs for plain text."""
        raise UserError("graphs must be binarized by running fairseq-preprocess with --user-dir fairseq_graph")

    @classmethod
    def check_transforms(cls, options: TransformOptions) -> None:
        """Refuse the preprocessing flags that do not suit the task."""

    def stock_option(self, name: str) -> Any:
        """Return a field that mirrors one of fairseq's own flags, or None outside fairseq's commands."""
        return OmegaConf.select(self.cfg, name, throw_on_resolution_failure=False)

    @property
    def codec(self) -> Codec:
        """The codec of the models built so far."""
        if self._codec is None:
            raise RuntimeError("build a model before loading data: the model decides what a batch holds")
        return self._codec

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> GraphModel:
        name = getattr(cfg, "_name", None) or cfg.arch
        if not issubclass(ARCH_MODEL_REGISTRY[name], GraphModel):
            known = [
                arch for arch, model in ARCH_MODEL_REGISTRY.items() if getattr(model, "task_name", "") == self.cfg._name
            ]
            raise UserError(f"--arch {name} does not read graphs; choose one of {', '.join(known)}")
        model = super().build_model(cfg, from_checkpoint)
        self._codec = model.codec if self._codec is None else self._codec.joined(model.codec)
        return model

    def build_criterion(self, cfg: Any, *args: Any, **kwargs: Any) -> Any:
        if cfg._name not in self.criterions:
            raise UserError(f"--criterion {cfg._name} does not suit this task; use {self.criterions[0]}")
        return super().build_criterion(cfg, *args, **kwargs)

    def has_sharded_data(self, split: str) -> bool:
        return False

    def load_dataset(self, split: str, combine: bool = False, task_cfg: Any = None, **kwargs: Any) -> None:
        # Nothing names the purpose of a split, but only the trainer passes `data_selector`, and only
        # fairseq-generate passes a saved config and no epoch.
        training = "data_selector" in kwargs
        generating = task_cfg is not None and "epoch" not in kwargs
        names = [split]
        if combine and not training:
            numbered = (f"{split}{number}" for number in count(1))
            names += takewhile(lambda name: store_path(Path(self.cfg.data), name).is_file(), numbered)
        parts = [self._load(name, training=training, generating=generating) for name in names]
        self.datasets[split] = parts[0] if len(parts) == 1 else CombinedDataset(parts)

    def _load(self, split: str, *, training: bool, generating: bool) -> GraphDataset:
        path = store_path(Path(self.cfg.data), split)
        if not path.is_file():
            present = ", ".join(sorted(file.stem for file in path.parent.glob(f"*{path.suffix}"))) or "none"
            raise UserError(f"{path.parent} has no split {split!r}; its splits are: {present}")
        store = Store(path, self.manifest.fingerprint)
        if self.codec.needs.paths and not store.has_paths:
            raise UserError(f"the model reads paths, and {path} has none: preprocess it without --no-paths")
        if self.needs_text and not generating and not (store.reference_counts | store.skipped).all():
            raise UserError(f"{path} has graphs with no sentence, so it can only be used to generate")
        for bert in self.codec.needs.berts:
            fill_cache(bert, store)
        # A skipped record keeps outputs aligned, but has no place in a loss or a validation score.
        dataset = GraphDataset(store, self.codec, training=training, keep_skipped=generating)
        logger.info("loaded %d examples from %s", len(dataset), path)
        return dataset

    def autocast(self, model: torch.nn.Module) -> Any:
        """Return a context for the forward pass, which also serves as a decorator."""
        device = next(model.parameters()).device.type
        if not self.cfg.autocast_bf16:
            return torch.autocast(device, enabled=False)
        if device == "cpu" and not self._checked_bf16 and not _cpu_has_bf16():
            logger.warning("this CPU lacks bfloat16, so --autocast-bf16 may be 60 times slower than float32")
        self._checked_bf16 = True
        return torch.autocast(device, dtype=torch.bfloat16)

    def train_step(self, sample: Any, model: Any, criterion: Any, *args: Any, **kwargs: Any) -> Any:
        # Wrapping the criterion, and not this call, leaves the backward pass and --amp alone.
        forward = self.autocast(model)(criterion.__call__) if self.cfg.autocast_bf16 else criterion
        return super().train_step(sample, model, forward, *args, **kwargs)

    def valid_step(self, sample: Any, model: Any, criterion: Any) -> Any:
        with self.autocast(model):
            return super().valid_step(sample, model, criterion)


def _cpu_has_bf16() -> bool:
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return any(present for name, present in capabilities.items() if "bf16" in name)
