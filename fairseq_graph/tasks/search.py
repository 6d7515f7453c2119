"""Runs fairseq's own search over a batch, and turns the model's ids into finished text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from fairseq.token_generation_constraints import pack_constraints
from torch import Tensor

from fairseq_graph.data.codec import TextCodec
from fairseq_graph.data.example import Example
from fairseq_graph.data.printing import one_line
from fairseq_graph.data.vocabulary import UNK
from fairseq_graph.errors import InputError

__all__ = ["encode_constraints", "search"]


def search(
    generator: Any,
    models: Sequence[Any],
    sample: dict[str, Any],
    codec: TextCodec,
    *,
    prefix_tokens: Tensor | None = None,
    constraints: Tensor | None = None,
) -> list[list[dict[str, Any]]]:
    """Return fairseq's hypotheses for each graph, best first, each with its finished `text` added."""
    if hasattr(generator, "search"):
        # The copy slots make the number of ids differ from batch to batch.
        generator.vocab_size = generator.search.vocab_size = sample["output_size"]
    with torch.no_grad():
        results = generator.generate(models, sample, prefix_tokens=prefix_tokens, constraints=constraints)
    for example, hypotheses in zip(sample["records"].examples, results, strict=True):
        for hypothesis in hypotheses:
            tokens = codec.decode(hypothesis["tokens"].tolist(), example)
            text = "" if example.skipped else codec.manifest.pipeline.restore(tokens, example.source, example.graph)
            hypothesis["text"] = one_line(text)
    return results


def encode_constraints(phrases: Sequence[Sequence[str]], examples: Sequence[Example], codec: TextCodec) -> Tensor:
    """Pack the phrases that each graph's output must hold, transformed as its reference would be."""
    encoded = []
    for wanted, example in zip(phrases, examples, strict=True):
        targets = codec.manifest.pipeline.apply(replace(example.source, text=tuple(wanted))).text
        ids = [codec.encode(target, example) for target in targets]
        for phrase, phrase_ids in zip(wanted, ids, strict=True):
            if UNK in phrase_ids:
                cause = f"the model can neither generate nor copy the constraint {phrase!r}"
                raise InputError(cause, example.source.location)
        encoded.append([torch.tensor(phrase_ids) for phrase_ids in ids])
    return pack_constraints(encoded)
