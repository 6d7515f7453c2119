"""Gather the report's figures and fill the template with them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairseq_graph.evaluation.bootstrap import paired_bootstrap
from fairseq_graph.evaluation.breakdown import breakdowns
from fairseq_graph.evaluation.internals import mean_attention_distance, summarise_latent_graphs
from fairseq_graph.evaluation.mentions import Mention, find_mentions, missing_mentions
from fairseq_graph.evaluation.metric import METRIC_TITLES
from fairseq_graph.evaluation.outputs import Output
from fairseq_graph.evaluation.references import References
from fairseq_graph.evaluation.report.axis import axis_ticks
from fairseq_graph.evaluation.report.drawing import MAX_DRAWN, draw_graph, draw_latent_graph
from fairseq_graph.evaluation.scores import Scores

__all__ = ["System", "render_report"]

_LISTED_OMISSIONS = 100


class System(NamedTuple):
    """A named system, with its outputs and their scores."""

    name: str
    outputs: Sequence[Output]
    scores: Scores


class _Omission(NamedTuple):
    input: int
    mention: Mention
    in_reference: bool


def render_report(
    references: References,
    systems: Sequence[System],
    *,
    examples: int = 3,
    samples: int = 1000,
    seed: int = 1,
) -> str:
    """Return one HTML page that needs no script, font or other file."""
    first = systems[0].scores
    roles = first.protocol == "roles"
    headline, sentence_metric = ("f1", "f1") if roles else ("bleu", "chrf++")
    sentence_scores = [system.scores.metrics[sentence_metric].by_input() for system in systems]
    # A sentence with no roles, and none found, has an F1 of 0 without being a mistake.
    ranked = [
        [i for i, row in enumerate(system.scores.metrics[sentence_metric].counts) if row.any()] for system in systems
    ]
    baseline = _only(first, headline)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(axis_ticks=axis_ticks, draw_graph=draw_graph, max_drawn=MAX_DRAWN)
    return environment.get_template("page.html").render(
        # Pages get passed on, and need not show their maker's folders.
        title=Path(references.source).name,
        references=references,
        systems=systems,
        titles=METRIC_TITLES,
        headline=headline,
        sentence_metric=sentence_metric,
        sentence_scores=sentence_scores,
        gaps=[
            paired_bootstrap(_only(system.scores, headline), baseline, samples=samples, seed=seed)[headline]
            for system in systems[1:]
        ],
        samples=samples,
        seed=seed,
        breakdowns=breakdowns(references, [system.scores for system in systems]),
        attention=_attention(references, systems),
        latent=_latent_graphs(systems, examples),
        coverage=None if roles else _coverage(references, systems),
        extremes=[
            _extremes(references, inputs, scores, examples)
            for inputs, scores in zip(ranked, sentence_scores, strict=True)
        ],
    )


def _only(scores: Scores, metric: str) -> Scores:
    return Scores(scores.protocol, {metric: scores.metrics[metric]}, {})


def _extremes(references: References, inputs: list[int], scores: list[float], count: int) -> dict[str, list[int]]:
    """Pick the best and the worst inputs, none twice. Among equals, a larger graph shows more."""
    sizes = [len(graph.nodes) for graph in references.graphs]
    best = sorted(inputs, key=lambda i: (-scores[i], -sizes[i]))[: min(count, (len(inputs) + 1) // 2)]
    worst = sorted(set(inputs) - set(best), key=lambda i: (scores[i], -sizes[i], i))[:count]
    return {"Best": best, "Worst": worst}


def _attention(references: References, systems: Sequence[System]) -> dict[str, Any] | None:
    means = [mean_attention_distance(system.outputs, references.graphs) for system in systems]
    tables = {number: mean.tolist() for number, mean in enumerate(means) if mean is not None}
    if not tables:
        return None
    return {"tables": tables, "farthest": max(max(map(max, table)) for table in tables.values()) or 1}


def _latent_graphs(systems: Sequence[System], count: int) -> dict[int, dict[str, Any]]:
    results = {}
    for number, system in enumerate(systems):
        graphs = {i: output.latent_graph for i, output in enumerate(system.outputs) if output.latent_graph}
        if graphs:
            # About ten words are enough to show structure, and fit the page.
            shown = sorted(graphs, key=lambda i: abs(len(graphs[i].words) - 10))[:count]
            results[number] = {
                "summary": summarise_latent_graphs(list(graphs.values())),
                "drawings": {i: draw_latent_graph(graphs[i]) for i in shown},
            }
    return results


def _coverage(references: References, systems: Sequence[System]) -> dict[str, Any]:
    mentions = [find_mentions(graph) for graph in references.graphs]
    # What no reference repeats was probably translated or reworded, so leaving it out is no sure fault.
    expected = [
        set(own) - set(own).intersection(*(missing_mentions(own, text) for text in texts))
        for own, texts in zip(mentions, references.texts, strict=True)
    ]
    omissions = [
        [
            _Omission(i, mention, mention in expected[i])
            for i, output in enumerate(system.outputs)
            for mention in missing_mentions(mentions[i], output.text)
        ]
        for system in systems
    ]
    return {
        "totals": Counter(mention.kind for own in mentions for mention in own),
        "expected": Counter(mention.kind for own in expected for mention in own),
        "omissions": [sorted(own, key=lambda omission: not omission.in_reference) for own in omissions],
        "listed": _LISTED_OMISSIONS,
    }
