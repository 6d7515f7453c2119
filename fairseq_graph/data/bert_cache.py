"""BERT features for graphs, and their cache on disk: one file for each model and sentence."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor

from fairseq_graph.data.bert import Bert, Words
from fairseq_graph.data.example import Example
from fairseq_graph.data.parallel import chunked
from fairseq_graph.errors import InputError, UserError

__all__ = ["fill_cache", "node_features"]

logger = logging.getLogger(__name__)

_SENTENCES_AT_ONCE = 256


def fill_cache(bert: Bert, examples: Iterable[Example]) -> None:
    """Compute and store the features that the cache lacks. Of several ranks, the first does the work."""
    sentences = sorted({_words(example) for example in examples if not example.skipped}, key=lambda s: (len(s), s))
    missing = [words for words in sentences if _read(bert, words) is None]
    if not missing:
        return
    folder = _folder(bert)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            missing = [words for words in missing if _read(bert, words) is None]
            megabytes = sum(map(len, missing)) * bert.layers * bert.dim * 2 / 1e6
            logger.info("caching %s for %d sentences (%.0f MB) in %s", bert.name, len(missing), megabytes, folder)
            for chunk in chunked(missing, _SENTENCES_AT_ONCE):
                for words, features in zip(chunk, bert.encode(chunk), strict=True):
                    _write(_path(bert, words), features)
    except OSError as error:
        raise UserError(f"cannot cache BERT features ({error}): set FAIRSEQ_GRAPH_CACHE to another folder") from None
    bert.unload()


def node_features(bert: Bert, examples: Sequence[Example]) -> Tensor:
    """Return [nodes, layers, dim] in float16, for the nodes of all the graphs in turn.

    BERT reads the words as they were in the file. The pieces of a split word share its vectors, and a node
    that stands for no word gets zeros. Sentences that are not in the cache are encoded, but not stored.
    """
    sentences = [() if example.skipped else _words(example) for example in examples]
    found = {words: _read(bert, words) for words in dict.fromkeys(sentences) if words}
    if missing := [words for words, features in found.items() if features is None]:
        found.update(zip(missing, bert.encode(missing), strict=True))
    result = np.zeros((sum(len(example.graph.nodes) for example in examples), bert.layers, bert.dim), np.float16)
    start = 0
    for example, words in zip(examples, sentences, strict=True):
        if (features := found.get(words)) is not None:
            origins = np.array(example.graph.node_map or range(len(words)))
            rows = np.flatnonzero(origins >= 0)
            result[start + rows] = features[np.argsort(_word_order(example))[origins[rows]]]
        start += len(example.graph.nodes)
    return torch.from_numpy(result)


def _word_order(example: Example) -> list[int]:
    """Return the nodes of the graph as read, from the sentence's first word to its last."""
    order = example.source.order
    if order is None:
        cause = f"--bert-model needs graphs whose nodes are a sentence's words, unlike the graph {example.source.id!r}"
        raise InputError(cause, example.source.location)
    return sorted(range(len(order)), key=order.__getitem__)


def _words(example: Example) -> Words:
    return tuple(example.source.nodes[node] for node in _word_order(example))


def _folder(bert: Bert) -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fairseq-graph")
    return Path(os.environ.get("FAIRSEQ_GRAPH_CACHE") or default, "bert", bert.identity)


def _path(bert: Bert, words: Words) -> Path:
    key = hashlib.sha256(json.dumps(words).encode()).hexdigest()
    return _folder(bert) / key[:2] / f"{key[2:32]}.npy"


def _read(bert: Bert, words: Words) -> np.ndarray | None:
    """An entry with more layers serves too. A damaged one counts as absent."""
    try:
        features = np.load(_path(bert, words), mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return None
    return features[:, : bert.layers] if features.shape[1] >= bert.layers else None


def _write(path: Path, features: np.ndarray) -> None:
    # Readers take no lock, so they must never see half a file.
    path.parent.mkdir(exist_ok=True)
    unfinished = path.with_suffix(".unfinished.npy")
    np.save(unfinished, features)
    unfinished.replace(path)
