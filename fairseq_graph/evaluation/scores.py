"""Score lists of strings under a protocol."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairseq_graph.errors import UserError
from fairseq_graph.evaluation.meteor import meteor_metric
from fairseq_graph.evaluation.metric import Metric
from fairseq_graph.evaluation.overlap import overlap_metrics
from fairseq_graph.evaluation.protocols import text_protocol, webnlg_parts
from fairseq_graph.evaluation.roles import role_metrics

__all__ = ["Scores", "score"]

# JSON has these keys under every protocol, so that a script can rely on them.
_NO_SCORES = dict.fromkeys(("bleu", "bleu1", "chrf++", "meteor"))


class Scores(Mapping[str, float]):
    """One system's scores by metric name, each from 0 to 100: `scores["bleu"]`.

    Attributes:
        protocol: The protocol's name.
        metrics: Each metric's counts and signature.
        parts: The indices of the inputs in each named part of the test set, such as `seen`.
    """

    def __init__(self, protocol: str, metrics: Mapping[str, Metric], parts: Mapping[str, Sequence[int]]) -> None:
        self.protocol = protocol
        self.metrics = metrics
        self.parts = parts

    def __getitem__(self, name: str) -> float:
        return self.metrics[name].total()

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def __repr__(self) -> str:
        return f"Scores({dict(self)})"

    @property
    def inputs(self) -> int:
        """The number of inputs scored."""
        return len(next(iter(self.metrics.values())).counts)

    def part(self, name: str) -> dict[str, float]:
        """Return the scores of one part of the test set."""
        return {key: metric.total(self.parts[name]) for key, metric in self.metrics.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairseq-graph score --json` prints."""
        return {
            **_NO_SCORES,
            **self,
            "protocol": self.protocol,
            "inputs": self.inputs,
            **{name: {**_NO_SCORES, **self.part(name), "inputs": len(part)} for name, part in self.parts.items()},
            "signatures": {**_NO_SCORES, **{name: metric.signature for name, metric in self.metrics.items()}},
        }


def score(
    outputs: Sequence[str],
    references: Sequence[str | Sequence[str]],
    *,
    protocol: str = "default",
    categories: Sequence[str] | None = None,
    language: str = "de",
    meteor: bool = True,
) -> Scores:
    """Score one system.

    Args:
        outputs: One string for each input. An empty string is an output like any other.
        references: For each input, its reference or a list of them. (sacreBLEU nests these the other way.)
        protocol: One of `PROTOCOLS`.
        categories: Each input's WebNLG category, from which `webnlg2017` finds the seen and unseen parts.
        language: The language whose Moses rules `translation` applies.
        meteor: Whether to compute METEOR where NLTK and WordNet are installed.
    """
    if isinstance(outputs, str) or isinstance(references, str):
        raise UserError("outputs and references must be lists with one item for each input, not strings")
    for name, items in (("references", references), ("categories", categories)):
        if items is not None and len(items) != len(outputs):
            raise UserError(f"there are {len(outputs)} outputs, but {name} for {len(items)} inputs")
    if not outputs:
        raise UserError("there is nothing to score")
    lists = [[texts] if isinstance(texts, str) else texts for texts in references]
    if protocol == "roles":
        return Scores(protocol, role_metrics(outputs, lists), {})

    rules = text_protocol(protocol, language)
    prepared = (
        [rules.prepare(output) for output in outputs],
        [rules.prepare_references(texts) for texts in lists],
    )
    metrics = overlap_metrics(*prepared, rules)
    if meteor and (metric := meteor_metric(*prepared, rules)):
        metrics["meteor"] = metric
    return Scores(protocol, metrics, webnlg_parts(categories or ()) if protocol == "webnlg2017" else {})
