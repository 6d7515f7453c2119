"""Like attention.py, but for the four relation attention layers alone, which is what the Triton kernel speeds up.

    python benchmarks/kernel.py CORPUS --graph-format deptree --device cuda --dtype float16 --batch-size 1024

The path GRU runs once, outside the timing, and the feed-forward layers are left out.
"""

import attention
import torch
from torch import nn

from fairseq_graph.modules.relation_encoder import Relations


class AttentionLayers(attention.Encoder):
    def __init__(self, label_count, hidden_dim):
        super().__init__(label_count, hidden_dim)
        self.encoded = {}

    def forward(self, x, paths, padding, form):
        if id(paths) not in self.encoded:
            with torch.no_grad():
                self.encoded[id(paths)] = self.relations(paths)
        vectors, index = self.encoded[id(paths)]
        relations = Relations(vectors.detach().requires_grad_(), index)
        if form == "dense":
            relations = nn.functional.embedding(index, relations.vectors)
        for layer in self.attentions:
            layer.kernel = form
            update, _ = (attention.DenseAttention(layer) if form == "dense" else layer)(x, relations, padding, False)
            x = x + update
        return x


if __name__ == "__main__":
    attention.main(encoder_class=AttentionLayers)
