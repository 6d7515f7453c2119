"""Compare the encoder's forward and backward pass with the dense form of Eq. 3, at the paper's sizes.

    python benchmarks/attention.py CORPUS --graph-format deptree [--device cuda --dtype float16]

Both sides run the same relation encoder and the same four layers; only the attention differs. Batches hold
graphs of similar size, as in training, so the dense form pays for almost no padding. Time is process time
on one CPU thread, or wall time on a GPU. Memory is the peak of the tensors that a pass allocates.
"""

import argparse
import sys
import time
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import nn

from fairseq_graph.formats import read_graphs
from fairseq_graph.modules.relation_attention import RelationAttention
from fairseq_graph.modules.relation_encoder import RelationEncoder

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.relations.dense import dense_attention  # noqa: E402
from tests.relations.graphs import collate  # noqa: E402

WIDTH, HEADS, FEED_FORWARD, LAYERS, DROPOUT = 512, 8, 1024, 4, 0.2


class Layer(nn.Module):
    def __init__(self, relation_dim):
        super().__init__()
        self.attention = RelationAttention(WIDTH, HEADS, relation_dim, dropout=DROPOUT)
        self.feed_forward = nn.Sequential(nn.Linear(WIDTH, FEED_FORWARD), nn.ReLU(), nn.Linear(FEED_FORWARD, WIDTH))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, x, relations, padding, form):
        if form == "dense":
            attended, _ = dense_attention(self.attention, x, relations, padding)
        else:
            self.attention.kernel = form
            attended, _ = self.attention(x, relations, padding)
        x = self.norms[0](x + self.dropout(attended))
        return self.norms[1](x + self.dropout(self.feed_forward(x)))


class Encoder(nn.Module):
    def __init__(self, label_count, hidden_dim):
        super().__init__()
        self.relations = RelationEncoder(label_count, embed_dim=200, hidden_dim=hidden_dim, dropout=DROPOUT)
        self.layers = nn.ModuleList(Layer(self.relations.output_dim) for _ in range(LAYERS))

    def forward(self, x, paths, padding, form):
        relations = self.relations(paths)
        if form == "dense":
            relations = nn.functional.embedding(relations.index, relations.vectors)
        for layer in self.layers:
            x = layer(x, relations, padding, form)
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
        with torch.autograd.profiler.profile(profile_memory=True) as profile:
            work()
        events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
        return max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    work()
    return torch.cuda.max_memory_allocated() - before


def measure(encoder, batches, form, args):
    """Return the mean seconds a batch, at best over the repeats, and the peak bytes of the last batch."""

    def step(paths, padding):
        x = torch.randn(*padding.shape, WIDTH, device=args.device, dtype=getattr(torch, args.dtype))
        encoder(x.requires_grad_(), paths, padding, form).backward(x.detach())

    step(*batches[0])  # compiles the kernels and allocates the gradients
    times = []
    for _ in range(args.repeats):
        start = clock(args.device)
        for batch in batches:
            step(*batch)
        times.append((clock(args.device) - start) / len(batches))
    return min(times), peak_bytes(lambda: step(*batches[-1]), args.device)


def parse_arguments():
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
    args = parser.parse_args()
    args.batch_size = args.batch_size or (32 if args.device == "cpu" else 256)
    args.repeats = args.repeats or (1 if args.device == "cpu" else 10)
    return args


def main():
    args = parse_arguments()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    batches, label_count = load_batches(args)
    encoder = Encoder(label_count, args.relation_hidden_dim).to(args.device, getattr(torch, args.dtype))
    for paths, padding in batches:
        pairs = int((~padding).sum(1).square().sum())
        share = len(encoder.relations(paths).vectors) / pairs
        print(f"batch of {len(padding)} x {padding.size(1)} nodes: {pairs:,} pairs, {share:.2f} paths a pair")

    forms = ["dense", "torch"] + (["triton"] if args.device == "cuda" and find_spec("triton") else [])
    figures = {form: measure(encoder, batches, form, args) for form in forms}
    print(f"{'form':8}{'ms a batch':>12}{'peak MB':>10}{'speed-up':>10}{'memory share':>14}")
    for form, (seconds, memory) in figures.items():
        speed, share = figures["dense"][0] / seconds, memory / figures["dense"][1]
        print(f"{form:8}{seconds * 1e3:12.1f}{memory / 1e6:10.0f}{speed:10.2f}{share:14.2f}")


if __name__ == "__main__":
    main()
