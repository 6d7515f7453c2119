"""The baseline: fairseq's own `transformer`, with a Graph Transformer's sizes and sentences."""

import shlex
from pathlib import Path

from harness import GRAPH_MODEL, preprocess, preprocess_trees, start_training

from fairseq_graph.formats import parse_record, split_records

_SHARED_OPTIONS = ["dropout", "attention_dropout"] + [
    f"{side}_{size}"
    for side in ("encoder", "decoder")
    for size in ("layers", "embed_dim", "ffn_embed_dim", "attention_heads")
]


def add_arguments(parser):
    parser.add_argument("trees", type=Path, help="a deptree file")
    parser.add_argument("--arch", default="graph_transformer")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--max-words", type=int, default=50, help="leave out longer trees (default: 50)")


def start_graph_model(args, folder, *flags):
    """Return the trainer of a Graph Transformer, and its batches as indices, from the smallest to the largest."""
    if not (folder / "graphs").exists():
        with (folder / "trees").open("w", encoding="utf-8") as file:
            for record in split_records(args.trees, "deptree"):
                if len(parse_record(record, "deptree", lambda _: None).nodes) <= args.max_words:
                    print(record.text, file=file)
        preprocess_trees(folder / "trees", folder / "graphs")
    model = [*GRAPH_MODEL, "--arch", args.arch, "--batch-size", args.batch_size, *flags]
    trainer, epochs = start_training(folder / "graphs", *model)
    return trainer, epochs.frozen_batches


def start_stock_model(graph_trainer, folder):
    """Return the trainer of a stock model whose sentence i holds the words and target of the other's graph i.

    Its three word tables are separate and as wide as its layers, which is fairseq's default.
    """
    graphs = [example.graph for example in graph_trainer.task.dataset("train").store]
    (folder / "text.src").write_text("".join(" ".join(graph.nodes) + "\n" for graph in graphs), encoding="utf-8")
    (folder / "text.tgt").write_text("".join(graph.text[0] + "\n" for graph in graphs), encoding="utf-8")
    languages = shlex.split("-s src -t tgt --thresholdsrc 5 --thresholdtgt 5")
    preprocess(*languages, "--trainpref", folder / "text", "--destdir", folder / "stock")
    config = graph_trainer.model.config
    sizes = [f"--{name.replace('_', '-')}={getattr(config, name)}" for name in _SHARED_OPTIONS]
    smoothing = graph_trainer.criterion.label_smoothing
    criterion = ["--criterion", "label_smoothed_cross_entropy", "--label-smoothing", smoothing] if smoothing else []
    batch_size = graph_trainer.cfg.dataset.batch_size
    return start_training(folder / "stock", "--arch", "transformer", "--batch-size", batch_size, *sizes, *criterion)[0]


def load_batch(trainer, indices):
    """Read and collate a batch, as fairseq's data loader does."""
    dataset = trainer.task.dataset("train")
    return dataset.collater([dataset[index] for index in indices])
