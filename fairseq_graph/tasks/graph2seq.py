"""`--task graph2seq`: from graphs to text."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Optional, cast

import torch
from fairseq import utils
from fairseq.tasks import register_task
from fairseq.token_generation_constraints import unpack_constraints
from omegaconf import II
from torch import Tensor

from fairseq_graph.data.codec import Item, TextCodec
from fairseq_graph.data.dataset import LineDataset
from fairseq_graph.data.example import prepare
from fairseq_graph.data.graph_batch import pad
from fairseq_graph.data.manifest import TEXT
from fairseq_graph.data.printing import PrintedBytes, PrintedWords, one_line
from fairseq_graph.errors import Location, UserError
from fairseq_graph.formats import parse_line, read_lines
from fairseq_graph.formats.lines import check_text
from fairseq_graph.graph import Graph
from fairseq_graph.models.config import option
from fairseq_graph.tasks.base import GraphTask, GraphTaskConfig
from fairseq_graph.tasks.search import encode_constraints, search
from fairseq_graph.tasks.validation_bleu import bleu_counts, log_bleu

__all__ = ["GraphToSequenceConfig", "GraphToSequenceTask"]

# Finite, so that a prefix with an unknown word still leaves the search something to extend.
_UNK_BAN = 1e4


@dataclass
class GraphToSequenceConfig(GraphTaskConfig):
    eval_bleu: bool = option(False, "compute sacreBLEU on finished text at each validation")
    eval_bleu_args: str = option('{"beam": 4}', "search options for validation BLEU, as JSON")
    eval_bleu_lowercase: bool = option(False, "ignore case in validation BLEU")
    best_checkpoint_metric: str = II("checkpoint.best_checkpoint_metric")
    maximize_best_checkpoint_metric: bool = II("checkpoint.maximize_best_checkpoint_metric")
    lm_path: Optional[str] = II("generation.lm_path")  # noqa: UP045 (fairseq cannot read `str | None`)
    input: str = II("interactive.input")
    num_shards: int = II("dataset.num_shards")
    shard_id: int = II("dataset.shard_id")


@register_task("graph2seq", dataclass=GraphToSequenceConfig)
class GraphToSequenceTask(GraphTask):
    """Models work in their own ids. `inference_step` converts to those of the dictionaries that print."""

    needs_text = True
    criterions = ("copy_cross_entropy", "cross_entropy")

    def __init__(self, cfg: GraphToSequenceConfig, **kwargs: Any) -> None:
        super().__init__(cfg)
        _refuse(self.stock_option("lm_path"), "--lm-path", "a language model cannot score copied words")
        _check_input(self.stock_option("input"))
        self._shard: dict[str, int] = {}
        self._lines_read = 0
        self._graphs_of_lines: dict[str, Graph | None] = {}
        try:
            self._bleu_search = Namespace(**json.loads(cfg.eval_bleu_args))
        except (ValueError, TypeError):
            raise UserError("""--eval-bleu-args must be a JSON object, such as '{"beam": 4}'""") from None

    @cached_property
    def source_dictionary(self) -> PrintedBytes:
        return PrintedBytes()

    @cached_property
    def target_dictionary(self) -> PrintedWords:
        return PrintedWords(self.manifest.vocabularies[TEXT])

    @property
    def codec(self) -> TextCodec:
        return cast(TextCodec, super().codec)

    def build_criterion(self, cfg: Any, *args: Any, **kwargs: Any) -> Any:
        """Refuse, before any training, what would crash at the first validation or keep the worst model."""
        if self.stock_option("best_checkpoint_metric") == "bleu":
            for name in ("eval_bleu", "maximize_best_checkpoint_metric"):
                if not self.cfg[name]:
                    raise UserError(f"--best-checkpoint-metric bleu needs --{name.replace('_', '-')}")
        return super().build_criterion(cfg, *args, **kwargs)

    def build_tokenizer(self, args: Any) -> None:
        _refuse(args, "--tokenizer", "the transforms chosen at preprocessing are applied and undone by themselves")

    def build_bpe(self, args: Any) -> None:
        _refuse(args, "--bpe", "subwords are chosen at preprocessing, with --bpe-merges")

    def build_generator(self, models: Sequence[Any], args: Any, **kwargs: Any) -> Any:
        _refuse(getattr(args, "replace_unk", None), "--replace-unk", "the copy mechanism does that job")
        _refuse(
            getattr(args, "print_alignment", None),
            "--print-alignment",
            "finished text has no token positions",
        )
        generator = super().build_generator(models, args, **kwargs)
        if not getattr(args, "unkpen", 0):
            generator.unk_penalty = _UNK_BAN
        return generator

    def load_dataset(self, split: str, combine: bool = False, task_cfg: Any = None, **kwargs: Any) -> None:
        super().load_dataset(split, combine, task_cfg, **kwargs)
        # Only fairseq-generate passes a saved config and no epoch.
        if task_cfg is not None and "epoch" not in kwargs and (self.stock_option("num_shards") or 1) > 1:
            if not 0 <= self.cfg.shard_id < self.cfg.num_shards:
                raise UserError(f"--shard-id must be from 0 to {self.cfg.num_shards - 1}")
            self._shard = {"num_shards": self.cfg.num_shards, "shard_id": self.cfg.shard_id}

    def get_batch_iterator(self, *args: Any, **kwargs: Any) -> Any:
        """Honour --num-shards, which fairseq-generate accepts and then ignores."""
        return super().get_batch_iterator(*args, **(kwargs | self._shard))

    def valid_step(self, sample: Any, model: Any, criterion: Any) -> Any:
        loss, sample_size, logged = super().valid_step(sample, model, criterion)
        if self.cfg.eval_bleu:
            with self.autocast(model):
                results = search(self.build_generator([model], self._bleu_search), [model], sample, self.codec)
            outputs = [hypotheses[0]["text"] for hypotheses in results]
            logged |= bleu_counts(outputs, self._references(sample), lowercase=self.cfg.eval_bleu_lowercase)
        return loss, sample_size, logged

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        log_bleu(logging_outputs)

    def get_interactive_tokens_and_lengths(self, lines: list[str], encode_fn: Any) -> tuple[list[Tensor], list[int]]:
        """Parse the lines here, where their numbers are known, for `inference_step` to find them."""
        name = "standard input" if self.cfg.input == "-" else self.cfg.input
        self._graphs_of_lines = {
            line: self._parse(line, Location(name, number)) for number, line in enumerate(lines, self._lines_read + 1)
        }
        self._lines_read += len(lines)
        tokens = [self.source_dictionary.encode_line(line) for line in lines]
        return tokens, [len(line) for line in tokens]

    def build_dataset_for_inference(
        self, src_tokens: list[Tensor], src_lengths: Any, constraints: Tensor | None = None, **kwargs: Any
    ) -> LineDataset:
        return LineDataset(src_tokens, constraints)

    def inference_step(
        self,
        generator: Any,
        models: Sequence[Any],
        sample: dict[str, Any],
        prefix_tokens: Tensor | None = None,
        constraints: Tensor | None = None,
    ) -> list[list[dict[str, Any]]]:
        """Search, and leave in `sample` and the hypotheses the ids that print as graphs and finished text."""
        stored = "records" in sample
        batch = sample if stored else self._batch_from_lines(sample["net_input"]["src_tokens"])
        examples, words = batch["records"].examples, self.target_dictionary
        if constraints is not None:
            phrases = [[words.string(phrase) for phrase in unpack_constraints(row)] for row in constraints]
            constraints = encode_constraints(phrases, examples, self.codec).to(constraints.device)
        references = self._references(batch)
        if not hasattr(generator, "search") and not any(references) and not all(e.skipped for e in examples):
            raise UserError("--score-reference needs references, and these graphs have none")
        with self.autocast(models[0]):
            results = search(generator, models, batch, self.codec, prefix_tokens=prefix_tokens, constraints=constraints)
        for hypotheses, texts in zip(results, references, strict=True):
            for hypothesis in hypotheses:
                scored = texts[0] if texts and not hasattr(generator, "search") else hypothesis["text"]
                hypothesis["tokens"] = words.encode_line(scored)
        if stored:
            shown = [one_line(json.dumps(_without_text(example.source), ensure_ascii=False)) for example in examples]
            sample["net_input"] = {"src_tokens": pad([self.source_dictionary.encode_line(s).tolist() for s in shown])}
            targets = [words.encode_line(texts[0] if texts else "").tolist() for texts in references]
            sample["target"] = pad(targets) if self._has_references(references) else None
        return results

    def _has_references(self, references: Sequence[Sequence[str]]) -> bool:
        """Decided for the whole split, because fairseq scores only if the last batch has targets."""
        return any(references) or any(len(dataset.store.target_lengths) for dataset in self.datasets.values())

    def _references(self, sample: dict[str, Any]) -> list[list[str]]:
        show = self.manifest.pipeline.reference
        return [[show(text) for text in example.source.text] for example in sample["records"].examples]

    def _parse(self, line: str, location: Location | None = None) -> Graph | None:
        """A blank line or a comment gets an empty output, so that outputs stay aligned with lines."""
        check_text(line, location or Location("the input"))
        line = line.removeprefix("\ufeff").strip()
        if line and self.manifest.options.graph_format == "text":
            return parse_line(line, location, "text")
        return parse_line(line, location) if line and not line.startswith("#") else None

    def _batch_from_lines(self, src_tokens: Tensor) -> dict[str, Any]:
        lines = [self.source_dictionary.string(row) for row in src_tokens]
        known = self._graphs_of_lines
        graphs = [known[line] if line in known else self._parse(line) for line in lines]
        examples = prepare(graphs, self.manifest, paths=self.codec.needs.paths)
        batch = self.codec.collate([Item(number, example) for number, example in enumerate(examples)])
        return batch if src_tokens.device == torch.device("cpu") else utils.move_to_cuda(batch, src_tokens.device)


def _check_input(name: str | None) -> None:
    """Name the line of --input that fairseq-interactive could not decode. A pipe can be read only once."""
    if name and name != "-" and Path(name).is_file():
        for _ in read_lines(name):
            pass


def _without_text(graph: Graph) -> dict[str, Any]:
    return {key: value for key, value in graph.to_dict().items() if key != "text"}


def _refuse(value: Any, flag: str, reason: str) -> None:
    if value is not None:
        raise UserError(f"{flag} cannot be used with graphs: {reason}")
