"""Compare the encoder's forward and backward pass with the dense form of Eq. 3, at the paper's sizes.

    python benchmarks/attention.py CORPUS --graph-format deptree [--device cuda --dtype float16]

Both sides run the same relation encoder and the same four layers; only the attention differs. Batches hold
graphs of similar size, as in training, so the dense form pays for almost no padding. Time is process time
on one CPU thread, or wall time on a GPU. Memory is the peak of the tensors that a pass allocates.
"""

import argparse
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from harness import peak_tensor_bytes
from torch import nn

from fairseq_graph.formats import read_graphs
from fairseq_graph.modules.relation_attention import RelationAttention
from fairseq_graph.modules.relation_encoder import RelationEncoder
from fairseq_graph.modules.transformer_layers import RelationLayer

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.relations.dense import dense_attention  # noqa: E402
from tests.relations.graphs import collate  # noqa: E402

WIDTH, HEADS, FEED_FORWARD, LAYERS, DROPOUT = 512, 8, 1024, 4, 0.2


class DenseAttention(nn.Module):
    """Stands in for a `RelationAttention`, with its weights."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, relations, padding, need_weights):
        return dense_attention(self.layer, x, relations, padding)


class Encoder(nn.Module):
    def __init__(self, label_count, hidden_dim):
        super().__init__()
        self.relations = RelationEncoder(label_count, embed_dim=200, hidden_dim=hidden_dim, dropout=DROPOUT)
        self.attentions = [RelationAttention(WIDTH, HEADS, 2 * hidden_dim, dropout=0.0) for _ in range(LAYERS)]
        self.layers = nn.ModuleList(
            RelationLayer(attention, WIDTH, FEED_FORWARD, dropout=DROPOUT, pre_norm=False)
            for attention in self.attentions
        )

    def forward(self, x, paths, padding, form):
        relations = self.relations(paths)
        if form == "dense":
            relations = nn.functional.embedding(relations.index, relations.vectors)
        for layer, attention in zip(self.layers, self.attentions, strict=True):
            attention.kernel = form
            layer.attention = DenseAttention(attention) if form == "dense" else attention
            x, _ = layer(x, relations, padding)
        return x


def load_batches(args):
    """Return batches from evenly spaced quantiles of graph size, and the number of edge labels."""
    graphs = [one for one in read_graphs(args.corpus, args.graph_format) if len(one.nodes) <= args.max_nodes]
    graphs.sort(key=lambda one: len(one.nodes))
    labels = {}

    def numbered(one):
        edges = [(source, labels.setdefault(label, len(labels)), target) for source, label, target in one.edges]
        return len(one.nodes), np.array(edges, dtype=np.int64).reshape(-1, 3)

    starts = (np.arange(args.batches) + 0.5) / args.batches * max(len(graphs) - args.batch_size, 0)
    chosen = [graphs[start : start + args.batch_size] for start in starts.astype(int)]
    return [collate(list(map(numbered, batch)), args.device) for batch in chosen], len(labels)


def clock(device):
    if device == "cpu":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def peak_bytes(work, device):
    if device == "cpu":
        return peak_tensor_bytes(work)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    work()
    return torch.cuda.max_memory_allocated() - before


def measure(encoder, batches, forms, args):
    """Return for each form the mean seconds a batch, at best over the repeats, and the last batch's peak bytes."""

    def step(form, paths, padding):
        x = torch.randn(*padding.shape, WIDTH, device=args.device, dtype=getattr(torch, args.dtype))
        encoder(x.requires_grad_(), paths, padding, form).backward(x.detach())

    for form in forms:
        step(form, *batches[0])  # compiles the kernels and allocates the gradients
    times = np.zeros((args.repeats, len(batches), len(forms)))
    for repeat, batch, form in np.ndindex(times.shape):
        start = clock(args.device)
        step(forms[form], *batches[batch])
        times[repeat, batch, form] = clock(args.device) - start
    peaks = [peak_bytes(partial(step, form, *batches[-1]), args.device) for form in forms]
    return dict(zip(forms, zip(times.min(0).mean(0), peaks, strict=True), strict=True))


def parse_arguments(argv):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--graph-format", required=True)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="float32")
    parser.add_argument("--batch-size", type=int, help="graphs a batch (default: 32, or 256 on a GPU)")
    parser.add_argument("--batches", type=int, default=2)
    parser.add_argument("--repeats", type=int, help="default: 1, or 10 on a GPU")
    parser.add_argument("--max-nodes", type=int, default=50, help="leave out larger graphs (default: 50)")
    parser.add_argument("--relation-hidden-dim", type=int, default=256)
    args = parser.parse_args(argv)
    args.batch_size = args.batch_size or (32 if args.device == "cpu" else 256)
    args.repeats = args.repeats or (1 if args.device == "cpu" else 10)
    return args


def main(argv=None, encoder_class=Encoder):
    args = parse_arguments(argv)
    torch.set_num_threads(1)
    torch.manual_seed(1)
    batches, label_count = load_batches(args)
    encoder = encoder_class(label_count, args.relation_hidden_dim).to(args.device, getattr(torch, args.dtype))
    for paths, padding in batches:
        pairs = int((~padding).sum(1).square().sum())
        share = len(encoder.relations(paths).vectors) / pairs
        print(f"batch of {len(padding)} x {padding.size(1)} nodes: {pairs:,} pairs, {share:.2f} paths a pair")

    forms = ["dense", "torch"] + (["triton"] if args.device == "cuda" and find_spec("triton") else [])
    figures = measure(encoder, batches, forms, args)
    print(f"{'form':8}{'ms a batch':>12}{'peak MB':>10}{'speed-up':>10}{'memory share':>14}")
    for form, (seconds, memory) in figures.items():
        speed, share = figures["dense"][0] / seconds, memory / figures["dense"][1]
        print(f"{form:8}{seconds * 1e3:12.1f}{memory / 1e6:10.0f}{speed:10.2f}{share:14.3f}")


if __name__ == "__main__":
    main()
