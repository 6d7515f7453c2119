"""The Python API: load an exported model, then generate, score and embed."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

import torch

from fairseq_graph.errors import InputError, Location, UserError
from fairseq_graph.formats import check_graph
from fairseq_graph.formats.lines import FilePath
from fairseq_graph.formats.record import quote
from fairseq_graph.graph import Graph
from fairseq_graph.inference.batching import Batching
from fairseq_graph.inference.decoding import BeamSearch, Hypothesis, Scorer, warn_of_cuts, without_references
from fairseq_graph.inference.folder import load_exported
from fairseq_graph.inference.inputs import Graphs, as_graphs
from fairseq_graph.inference.inspection import Embedding, embed_batch
from fairseq_graph.models.base import GraphModel
from fairseq_graph.tasks.base import GraphTask

__all__ = ["Model", "load_model"]

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


def load_model(
    folder: FilePath,
    *,
    device: str | torch.device | None = None,
    batch_size: int | None = None,
    max_tokens: int | None = None,
) -> "Model":
    """Load a folder that `fairseq-graph export` wrote.

    Args:
        device: "cpu", "cuda" or "cuda:N"; by default a GPU if there is one.
        batch_size: The most graphs in a batch.
        max_tokens: The largest cost of a batch, as in `fairseq-generate`; 12,000 if neither limit is given.
    """
    batching = Batching(batch_size=batch_size, max_tokens=max_tokens)
    return Model(*load_exported(folder, device=device), batching)


class Model:
    """An exported model, from `load_model`.

    A graph is a PENMAN or JSON string, a dict, a list of triples or a `Graph`. Every method takes a list of
    graphs, or one graph as a list of one, and returns a list with a result for each, in order.
    """

    def __init__(self, task: GraphTask, model: GraphModel, batching: Batching) -> None:
        self._task, self._model, self._batching = task, model, batching

    def generate(self, graphs: Graphs, *, beam: int = 5, lenpen: float = 1.0, max_len_b: int = 200) -> list[str]:
        """Return finished text. None, which `read_graphs` yields for a skipped record, gives an empty string."""
        results = self.nbest(graphs, 1, beam=beam, lenpen=lenpen, max_len_b=max_len_b)
        return [hypotheses[0].text if hypotheses else "" for hypotheses in results]

    def nbest(
        self, graphs: Graphs, n: int = 5, *, beam: int | None = None, lenpen: float = 1.0, max_len_b: int = 200
    ) -> list[list[Hypothesis]]:
        """Return each graph's `n` best outputs with their scores, best first. The beam is 5, or `n` if that is more."""
        if beam is None:
            beam = n if isinstance(n, int) and n > 5 else 5
        search = BeamSearch(self._task, self._model, beam=beam, nbest=n, lenpen=lenpen, max_len_b=max_len_b)
        inputs = self._read(graphs)
        results = self._batching.map(search, self._model, inputs)
        warn_of_cuts(inputs, results, search.length_limit)
        return [hypotheses or [] for hypotheses in results]

    def score(self, graphs: Graphs, sentences: str | Iterable[str]) -> list[float]:
        """Return the mean base-2 log-probability of each sentence's tokens, the end symbol included, given its graph.

        One graph may come with several sentences, to rank them.
        """
        scorer, inputs = Scorer(self._task, self._model), self._read_all(graphs)
        texts = list(sentences) if isinstance(sentences, Iterable) and not isinstance(sentences, str) else [sentences]
        if len(inputs) == 1:
            inputs *= len(texts)
        if len(inputs) != len(texts):
            raise UserError(f"each graph needs one sentence, but there are {len(inputs)} and {len(texts)}")
        pairs = [_with_sentence(graph, texts[index], index) for index, graph in enumerate(inputs)]
        return _complete(self._batching.map(scorer, self._model, pairs))

    def embed(self, graphs: Graphs) -> list[Embedding]:
        """Return the encoder's vectors for each graph's nodes, and for the graph as a whole."""
        return _complete(self._batching.map(partial(embed_batch, self._model), self._model, self._read_all(graphs)))

    def _read(self, graphs: Graphs) -> list[Graph | None]:
        return without_references(as_graphs(graphs, self._task.manifest.options.graph_format))

    def _read_all(self, graphs: Graphs) -> list[Graph]:
        inputs = self._read(graphs)
        if None in inputs:
            raise InputError("a skipped record has no score and no vectors", Location(f"graphs[{inputs.index(None)}]"))
        return _complete(inputs)


def _with_sentence(graph: Graph, sentence: Any, index: int) -> Graph:
    place = Location(f"sentences[{index}]")
    if not isinstance(sentence, str):
        raise InputError(f"expected a string, not {quote(sentence)}", place)
    return check_graph(replace(graph, text=(sentence,), location=place), logger.warning)


def _complete(results: Sequence[Result | None]) -> list[Result]:
    return cast(list[Result], results)
