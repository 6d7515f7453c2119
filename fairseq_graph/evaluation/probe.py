"""Tenney et al.'s layer probe: which layers of a frozen BERT a small classifier draws on, task by task."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairseq_graph.data.bert import Bert
from fairseq_graph.data.bert_cache import fill_cache, node_features
from fairseq_graph.data.example import Example
from fairseq_graph.data.role_codec import ROLE_EDGES
from fairseq_graph.errors import UserError
from fairseq_graph.graph import Graph
from fairseq_graph.modules.embedding import linear
from fairseq_graph.modules.layer_mix import LayerMix

__all__ = ["ProbeResult", "probe_layers"]

Question = tuple[tuple[int, ...], str]

# Each task asks for the label of one word, or of a pair that is known to be linked.
_TASKS: dict[str, Callable[[Graph], Iterable[Question]]] = {
    "tags": lambda graph: (
        ((word,), tag) for word, tag in enumerate(graph.features.get("xpos") or graph.features.get("upos", ()))
    ),
    "dependencies": lambda graph: (((head, word), label) for head, label, word in graph.edges),
    "roles": lambda graph: (((head, word), role) for head, role, word in graph.edge_sets.get(ROLE_EDGES, ())),
}
_HIDDEN_DIM, _BATCH_SIZE = 128, 64
# The few mixing weights need larger steps than the classifier, or they stay uniform in so short a training.
_LEARNING_RATE, _MIX_LEARNING_RATE = 2e-3, 2e-2


class ProbeResult(NamedTuple):
    """One task's mixing weights, from the embeddings up, and its accuracy in percent, in each run."""

    weights: list[list[float]]
    accuracies: list[float]

    @property
    def centres(self) -> list[float]:
        """Each run's centre of gravity, `sum_l l * s_l`."""
        return [sum(layer * weight for layer, weight in enumerate(run)) for run in self.weights]


class _Questions(NamedTuple):
    """`words` [Q, 1 or 2] are rows of `features` [W, layers, D]."""

    features: Tensor
    words: Tensor
    labels: Sequence[str]


class _Probe(nn.Module):
    def __init__(self, layers: int, input_dim: int, classes: int) -> None:
        super().__init__()
        self.mix = LayerMix(layers)
        self.classifier = nn.Sequential(
            linear(input_dim, _HIDDEN_DIM), nn.ReLU(), nn.Dropout(0.3), linear(_HIDDEN_DIM, classes)
        )

    def forward(self, features: Tensor, words: Tensor) -> Tensor:
        return self.classifier(self.mix(features.index_select(0, words.flatten())).view(len(words), -1))


def probe_layers(
    bert: Bert, train: Sequence[Example], valid: Sequence[Example], *, updates: int, seeds: Sequence[int]
) -> dict[str, ProbeResult]:
    """Train a probe for each seed and each task that both sets are annotated for. Nodes must be whole words."""
    fill_cache(bert, [*train, *valid])
    features = [node_features(bert, examples) for examples in (train, valid)]
    results = {}
    for name, task in _TASKS.items():
        asked = [_ask(task, *pair) for pair in zip((train, valid), features, strict=True)]
        if all(questions.labels for questions in asked):
            runs = [_run(asked[0], asked[1], updates, seed) for seed in seeds]
            results[name] = ProbeResult([weights for weights, _ in runs], [accuracy for _, accuracy in runs])
    if not results:
        raise UserError("the data has no tags, dependencies or roles to probe for")
    return results


def _ask(task: Callable[[Graph], Iterable[Question]], examples: Sequence[Example], features: Tensor) -> _Questions:
    rows, labels, start = [], [], 0
    for example in examples:
        for words, label in task(example.source):
            rows.append([start + word for word in words])
            labels.append(label)
        start += len(example.graph.nodes)
    return _Questions(features, torch.tensor(rows), labels)


def _run(train: _Questions, valid: _Questions, updates: int, seed: int) -> tuple[list[float], float]:
    torch.manual_seed(seed)
    classes = {label: number for number, label in enumerate(sorted(set(train.labels)))}
    targets = torch.tensor([classes[label] for label in train.labels])
    probe = _Probe(train.features.size(1), train.words.size(1) * train.features.size(2), len(classes))
    optimizer = torch.optim.Adam(probe.classifier.parameters(), lr=_LEARNING_RATE, fused=True)
    optimizer.add_param_group({"params": probe.mix.parameters(), "lr": _MIX_LEARNING_RATE})
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)
    for batch in torch.randint(len(targets), (updates, _BATCH_SIZE)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(probe(train.features, train.words[batch]), targets[batch]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        answers = torch.cat([probe.eval()(valid.features, words).argmax(dim=1) for words in valid.words.split(256)])
    right = sum(answer == classes.get(label) for answer, label in zip(answers.tolist(), valid.labels, strict=True))
    return probe.mix.weights().tolist(), 100 * right / len(answers)
