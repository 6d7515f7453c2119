"""The layers of a frozen BERT, one vector a word and layer."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairseq_graph.errors import UserError

__all__ = ["Bert", "Words"]

Words = tuple[str, ...]

_PIECES_A_BATCH = 1024


@dataclass(frozen=True)
class Bert:
    """Names a model without holding it, so that neither checkpoints nor data workers carry its weights.

    Attributes:
        name: A model of the Hugging Face Hub, or a folder.
        layers: The number of vectors a word: the embeddings, and then the first Transformer layers.
        dim: The size of each.
        identity: A hash that changes with the model's files.
    """

    name: str
    layers: int
    dim: int
    identity: str

    @classmethod
    def find(cls, name: str, depth: int = 0) -> "Bert":
        """Describe a model up to its layer `depth`, or whole for 0. This reads no weights."""
        config = _config(name)
        if config.is_encoder_decoder or getattr(config, "is_decoder", False):
            raise UserError(f"--bert-model needs an encoder such as BERT, and {name} is a {config.model_type} model")
        if depth > config.num_hidden_layers:
            raise UserError(f"--bert-layers must be at most {config.num_hidden_layers} for {name}, not {depth}")
        return cls(name, (depth or config.num_hidden_layers) + 1, config.hidden_size, _identity(name))

    def encode(self, sentences: Sequence[Words]) -> list[np.ndarray]:
        """Return [words, layers, dim] in float16 for each sentence.

        A word's vector is the mean of its pieces', with zero mean and unit variance so that layers can be
        compared. A sentence that is too long for the model is read in consecutive windows.
        """
        tokenizer, model = _load(self)
        # RoBERTa keeps two of its positions for itself.
        room = min(tokenizer.model_max_length, model.config.max_position_embeddings - 2) - 2
        distinct = list(dict.fromkeys(word for words in sentences for word in words))
        ids = tokenizer(distinct, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
        pieces = {word: found[:room] or [tokenizer.unk_token_id] for word, found in zip(distinct, ids, strict=True)}
        cut = [list(_windows([pieces[word] for word in words], room)) for words in sentences]
        encoded = iter(_encode_windows([window for windows in cut for window in windows], tokenizer, model))
        return [np.concatenate([next(encoded) for _ in windows]) for windows in cut]

    @staticmethod
    def unload() -> None:
        """Free the weights, until they are needed again."""
        _load.cache_clear()


def _windows(words: Sequence[list[int]], room: int) -> Iterator[Sequence[list[int]]]:
    start = used = 0
    for end, word in enumerate(words):
        if used + len(word) > room:
            yield words[start:end]
            start, used = end, 0
        used += len(word)
    yield words[start:]


def _encode_windows(windows: Sequence[Sequence[list[int]]], tokenizer: Any, model: Any) -> list[np.ndarray]:
    # A data worker must not touch the GPU, nor may a command that was told to keep off it.
    device = "cuda" if torch.cuda.is_initialized() and torch.utils.data.get_worker_info() is None else "cpu"
    model.to(device)
    rows = [[tokenizer.cls_token_id, *(id_ for word in w for id_ in word), tokenizer.sep_token_id] for w in windows]
    waiting = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
    results = {}
    while waiting:
        longest = len(rows[waiting[0]])
        batch = [index for index in waiting[: max(_PIECES_A_BATCH // longest, 1)] if len(rows[index]) >= 0.8 * longest]
        del waiting[: len(batch)]
        inputs = tokenizer.pad({"input_ids": [rows[index] for index in batch]}, return_tensors="pt").to(device)
        with torch.no_grad(), torch.autocast(device, enabled=False):
            hidden = torch.stack(model(**inputs, output_hidden_states=True).hidden_states, dim=2)  # [B, T, L, H]
        for index, states in zip(batch, hidden, strict=True):
            owners = torch.tensor([n for n, word in enumerate(windows[index]) for _ in word], device=device)
            sums = states.new_zeros(len(windows[index]), *states.shape[1:])
            sums.index_add_(0, owners, states[1 : len(owners) + 1])
            # Normalising makes the sum as good as the mean.
            results[index] = torch.nn.functional.layer_norm(sums, sums.shape[-1:]).half().cpu().numpy()
    return [results[index] for index in range(len(rows))]


@cache
def _config(name: str) -> Any:
    with _fetching(name) as transformers:
        return transformers.AutoConfig.from_pretrained(name)


def _identity(name: str) -> str:
    """Hash the files of a folder, or the revision of a model of the Hub."""
    if Path(name).is_dir():
        files = sorted(path for path in Path(name).resolve().iterdir() if path.is_file())
        facts: list[Any] = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    else:
        with _fetching(name) as transformers:
            facts = [name, Path(transformers.utils.cached_file(name, "config.json")).parent.name]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


@lru_cache(maxsize=4)
def _load(bert: Bert) -> tuple[Any, Any]:
    with _fetching(bert.name) as transformers, torch.random.fork_rng(devices=[]):
        tokenizer = transformers.AutoTokenizer.from_pretrained(bert.name, add_prefix_space=True, padding_side="right")
        model, report = transformers.AutoModel.from_pretrained(
            bert.name, num_hidden_layers=bert.layers - 1, dtype=torch.float32, output_loading_info=True
        )
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id):
        raise UserError(f"--bert-model needs an encoder such as BERT, and {bert.name} has no [CLS] token")
    # For what a folder lacks, transformers makes up a tokenizer of special tokens alone, and random weights.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError(f"--bert-model {bert.name} has no tokenizer")
    if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise UserError(f"--bert-model {bert.name} lacks weights, such as {min(missing)}")
    return tokenizer, model.eval()


@contextmanager
def _fetching(name: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError:
        raise UserError("--bert-model needs transformers: pip install 'fairseq-graph[pretrained]'") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except Exception as error:  # Files, the network and the Hub each fail with exceptions of their own.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"--bert-model {name} is no model folder, and cannot be fetched by name ({cause})") from None
