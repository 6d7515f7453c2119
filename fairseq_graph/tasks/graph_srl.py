"""`--task graph_srl`: from parsed sentences to predicates and the head words of their arguments."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from fairseq.logging import metrics
from fairseq.tasks import register_task

from fairseq_graph.data.role_codec import ROLE_EDGES, given_predicates
from fairseq_graph.errors import UserError
from fairseq_graph.evaluation.roles import ROLE_FORMATS
from fairseq_graph.models.config import option
from fairseq_graph.tasks.base import GraphTask, GraphTaskConfig
from fairseq_graph.transforms import TransformOptions

__all__ = ["RoleLabellingConfig", "RoleLabellingTask"]

# The transforms that split, merge or add nodes, or rewire them.
_REFUSED = ("bpe_merges", "split_labels", "levi", "anonymize", "control")


@dataclass
class RoleLabellingConfig(GraphTaskConfig):
    find_predicates: bool = option(False, "validate with the predicates that the model finds, not the given ones")
    given_parse: bool = option(False, "validate LISA with the given parse, not its own")


@register_task("graph_srl", dataclass=RoleLabellingConfig)
class RoleLabellingTask(GraphTask):
    """Validation reports labelled `precision`, `recall` and `f1`, from counts that add up over ranks."""

    needs_text = False
    criterions = ("role_cross_entropy",)
    source_dictionary = target_dictionary = None

    def __init__(self, cfg: RoleLabellingConfig, **kwargs: Any) -> None:
        super().__init__(cfg)
        self.check_transforms(self.manifest.options)

    @classmethod
    def check_transforms(cls, options: TransformOptions) -> None:
        if options.graph_format not in ROLE_FORMATS:
            formats = " or ".join(ROLE_FORMATS)
            raise UserError(f"--task graph_srl needs data of --graph-format {formats}, not {options.graph_format}")
        for name in _REFUSED:
            if getattr(options, name):
                flag = "--" + name.replace("_", "-")
                raise UserError(f"--task graph_srl needs the words and trees as they are: preprocess without {flag}")

    def build_generator(self, *args: Any, **kwargs: Any) -> None:
        raise UserError("a role labeller writes no text: use fairseq-graph export, and then fairseq-graph label")

    def valid_step(self, sample: Any, model: Any, criterion: Any) -> Any:
        loss, sample_size, logged = super().valid_step(sample, model, criterion)
        with self.autocast(model):
            results = model.label(sample, find_predicates=self.cfg.find_predicates, given_parse=self.cfg.given_parse)
        counts: Counter[str] = Counter()
        for example, roles in zip(sample["records"].examples, results, strict=True):
            _count(counts, "arguments", set(roles.edges), set(example.source.edge_sets.get(ROLE_EDGES, ())))
            if self.cfg.find_predicates:
                _count(counts, "predicates", set(roles.predicates), set(given_predicates(example.source)))
        return loss, sample_size, logged | counts

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        keys = {key for log in logging_outputs for key in log if key.startswith(("_arguments_", "_predicates_"))}
        for key in sorted(keys):
            metrics.log_scalar_sum(key, int(sum(log.get(key, 0) for log in logging_outputs)))
        for name, kind, totals in (
            ("precision", "arguments", ("found",)),
            ("recall", "arguments", ("gold",)),
            ("f1", "arguments", ("found", "gold")),
            ("predicate_f1", "predicates", ("found", "gold")),
        ):
            if f"_{kind}_right" in keys:
                metrics.log_derived(name, partial(_share_right, kind, totals))


def _count(counts: Counter[str], kind: str, found: set[Any], gold: set[Any]) -> None:
    for name, items in (("right", found & gold), ("found", found), ("gold", gold)):
        counts[f"_{kind}_{name}"] += len(items)


def _share_right(kind: str, totals: tuple[str, ...], meters: Mapping[str, Any]) -> float:
    """Return the right answers as a percentage of the mean of the totals."""
    total = sum(meters[f"_{kind}_{name}"].sum for name in totals) / len(totals)
    return round(100 * meters[f"_{kind}_right"].sum / total, 2) if total else 0.0
