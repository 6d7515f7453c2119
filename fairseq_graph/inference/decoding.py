"""Beam search and the scoring of given sentences, one batch at a time, through fairseq's own generators."""

import logging
import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from fairseq_graph.data.codec import TextCodec
from fairseq_graph.data.vocabulary import UNK
from fairseq_graph.errors import UserError
from fairseq_graph.graph import Graph
from fairseq_graph.inference.batching import check_count
from fairseq_graph.models.base import GraphModel, TextModel
from fairseq_graph.tasks.base import GraphTask
from fairseq_graph.tasks.search import search

__all__ = ["BeamSearch", "Hypothesis", "Scorer", "warn_of_cuts", "without_references"]

logger = logging.getLogger(__name__)


class Hypothesis(NamedTuple):
    """One output.

    Attributes:
        text: Finished text, on one line.
        score: What `fairseq-generate` prints: the base-2 log-probability, over the length to the power `lenpen`.
        truncated: Whether the length limit ended the output.
    """

    text: str
    score: float
    truncated: bool = False


class BeamSearch:
    """Returns the `nbest` outputs of each graph of a sample, best first."""

    def __init__(
        self, task: GraphTask, model: GraphModel, *, beam: int, nbest: int, lenpen: float, max_len_b: int
    ) -> None:
        _check_writes_text(model)
        for value, flag in ((beam, "--beam"), (nbest, "--nbest"), (max_len_b, "--max-len-b")):
            check_count(value, flag)
        if nbest > beam:
            raise UserError(f"--nbest ({nbest}) cannot be more than --beam ({beam})")
        if not isinstance(lenpen, int | float) or not -10 <= lenpen <= 10:
            raise UserError(f"--lenpen must be a number from -10 to 10, not {lenpen!r}")
        self.model, self.nbest = model, nbest
        options = Namespace(beam=int(beam), lenpen=lenpen, max_len_b=int(max_len_b))
        self._generator: Any = task.build_generator([model], options)
        self.length_limit: int = min(max_len_b, self._generator.max_len - 1)

    def __call__(self, sample: dict[str, Any]) -> list[list[Hypothesis]]:
        return [
            [
                Hypothesis(each["text"], _score(each), len(each["tokens"]) > self.length_limit)
                for each in hypotheses[: self.nbest]
            ]
            for hypotheses in search(self._generator, [self.model], sample, cast(TextCodec, self.model.codec))
        ]


class Scorer:
    """Returns the mean base-2 log-probability of each reference's tokens, as `--score-reference` does."""

    def __init__(self, task: GraphTask, model: GraphModel) -> None:
        _check_writes_text(model)
        self.model = model
        self._generator = task.build_generator([model], Namespace(score_reference=True))

    def __call__(self, sample: dict[str, Any]) -> list[float]:
        for example, unknown in zip(sample["records"].examples, sample["target"].eq(UNK).sum(1).tolist(), strict=True):
            if unknown:
                logger.warning(
                    "%s: the model can neither generate nor copy %d of the sentence's tokens, which count as <unk>",
                    example.source.location,
                    unknown,
                )
        return [_score(only) for [only] in self._generator.generate([self.model], sample)]


def without_references(graphs: Sequence[Graph | None]) -> list[Graph | None]:
    """Keep a graph's sentences away from the transforms and the batches, so that they can affect nothing."""
    return [graph and replace(graph, text=()) for graph in graphs]


def warn_of_cuts(graphs: Sequence[Graph | None], results: Sequence[Sequence[Hypothesis] | None], limit: int) -> None:
    """Log one warning if the length limit ended any graph's best output."""
    cut = [graph for graph, best in zip(graphs, results, strict=True) if graph and best and best[0].truncated]
    if cut:
        more = f" (and {len(cut) - 1} more)" if len(cut) > 1 else ""
        logger.warning(
            "%s%s: the output was cut at the limit of %d tokens, which --max-len-b sets", cut[0].location, more, limit
        )


def _score(hypothesis: dict[str, Any]) -> float:
    return float(hypothesis["score"]) / math.log(2)


def _check_writes_text(model: GraphModel) -> None:
    if not isinstance(model, TextModel):
        raise UserError(f"this model was trained with --task {model.task_name} and writes no text")
