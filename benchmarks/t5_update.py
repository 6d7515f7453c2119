"""Compare the cost of a graph_t5 update with that of plain T5 in transformers, on the same batches.

    python benchmarks/t5_update.py BIN [--t5-model google-t5/t5-small] [--device cuda --autocast-bf16]

BIN is a folder from fairseq-preprocess. An update is the forward pass, the backward pass and a step of Adam.
graph_t5 also pays for reading and collating its batch; plain T5 is handed finished tensors. The models take turns
on each batch. Time is process time on a CPU, and wall time on a GPU.
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
import torch
from fairseq.utils import apply_to_sample
from transformers import T5ForConditionalGeneration

from fairseq_graph.data.dataset import GraphDataset
from fairseq_graph.data.manifest import Manifest
from fairseq_graph.data.store import Store, store_path
from fairseq_graph.data.vocabulary import PAD
from fairseq_graph.models.graph_t5 import GraphT5Config, GraphT5Model


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", metavar="BIN", type=Path)
    parser.add_argument("--t5-model", default="google-t5/t5-small")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--batches", type=int, default=6, help="spread evenly from short to long examples")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--autocast-bf16", action="store_true")
    args = parser.parse_args()
    logging.getLogger().setLevel(logging.WARNING)
    device, manifest = torch.device(args.device), Manifest.load(args.data)

    ours = GraphT5Model(GraphT5Config(t5_model=args.t5_model), manifest)
    plain = T5ForConditionalGeneration.from_pretrained(args.t5_model)
    optimizers = {model: torch.optim.Adam(model.to(device).train().parameters(), lr=1e-4) for model in (ours, plain)}
    dataset = GraphDataset(Store(store_path(args.data, "train"), manifest.fingerprint), ours.codec, training=True)
    np.random.seed(1)
    batches = dataset.batch_by_size(dataset.ordered_indices(), max_sentences=args.batch_size)
    chosen = [batches[int((number + 0.5) * len(batches) / args.batches)] for number in range(args.batches)]

    def collate(indices):
        return apply_to_sample(lambda tensor: tensor.to(device), dataset.collater([dataset[i] for i in indices]))

    def our_loss(indices):
        sample = collate(indices)
        log_probs = ours(**sample["net_input"])[0]
        return torch.nn.functional.nll_loss(log_probs.flatten(0, 1), sample["target"].flatten(), ignore_index=PAD)

    def plain_loss(sample):
        tokens, target = sample["net_input"]["src_tokens"], sample["target"]
        labels = (target - 1).masked_fill(target.eq(PAD), -100)
        return plain(input_ids=tokens - 1, attention_mask=tokens.ne(PAD), labels=labels, use_cache=False).loss

    def clock():
        if device.type == "cpu":
            return time.process_time()
        torch.cuda.synchronize(device)
        return time.perf_counter()

    def update(model, loss_of, batch):
        start = clock()
        with torch.autocast(device.type, torch.bfloat16, enabled=args.autocast_bf16):
            loss = loss_of(batch)
        loss.backward()
        optimizers[model].step()
        optimizers[model].zero_grad()
        return clock() - start

    # The first update, which makes Adam's state, is left out.
    seconds = [(update(ours, our_loss, b), update(plain, plain_loss, collate(b))) for b in [chosen[0], *chosen]][1:]
    our_time, plain_time = np.mean(seconds, axis=0)
    pieces = np.mean([dataset.costs[batch].sum() for batch in chosen])
    print(f"{pieces:.0f} pieces a batch, {torch.get_num_threads()} threads, {device}")
    print(f"graph_t5 {our_time:.3f} s, plain T5 {plain_time:.3f} s, ratio {our_time / plain_time:.2f}")


if __name__ == "__main__":
    main()
