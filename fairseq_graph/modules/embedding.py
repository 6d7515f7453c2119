"""Word vectors from an id and a spelling."""

import math

import torch
from torch import Tensor, nn

__all__ = ["CharacterCnn", "WordEmbedding", "embedding_table", "linear", "sinusoids"]


def linear(input_dim: int, output_dim: int, *, bias: bool = True) -> nn.Linear:
    """Return a linear layer with Xavier weights and zero bias."""
    layer = nn.Linear(input_dim, output_dim, bias=bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def embedding_table(count: int, dim: int) -> nn.Embedding:
    """Return a table whose rows have unit length. Users scale it by sqrt(dim), so that Adam moves it fast."""
    table = nn.Embedding(count, dim)
    nn.init.normal_(table.weight, std=dim**-0.5)
    return table


def sinusoids(positions: Tensor, dim: int) -> Tensor:
    """Return the Transformer's fixed position vectors: [...] to [..., dim], in float32."""
    rates = torch.exp(torch.arange(0, dim, 2, device=positions.device) * (-math.log(10_000) / dim))
    angles = positions.unsqueeze(-1) * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)[..., :dim]


class CharacterCnn(nn.Module):
    """A convolution of width 3 over characters, max pooling, a highway layer and a projection."""

    def __init__(self, character_count: int, *, embed_dim: int, filters: int, output_dim: int, padding: int) -> None:
        super().__init__()
        self.padding, self.output_dim = padding, output_dim
        self.characters = embedding_table(character_count, embed_dim)
        self.convolution = linear(3 * embed_dim, filters)
        self.highway = linear(filters, 2 * filters)
        self.projection = linear(filters, output_dim)

    def forward(self, spellings: Tensor) -> Tensor:
        """Map spellings [W, L], each with a start and an end mark, to vectors [W, output_dim]."""
        used = spellings.ne(self.padding)
        spellings = spellings[:, : max(int(used.any(0).sum()), 3)]
        x = self.characters(spellings) * math.sqrt(self.characters.embedding_dim)  # [W, L, E]
        windows = torch.cat([x[:, :-2], x[:, 1:-1], x[:, 2:]], dim=-1)  # [W, L - 2, 3E]
        # Zero is as good as minus infinity here, because a ReLU follows the pooling.
        responses = self.convolution(windows).masked_fill(~used[:, 2 : spellings.size(1), None], 0)
        pooled = responses.max(dim=1).values.relu()  # [W, filters]
        update, gate = self.highway(pooled).chunk(2, dim=-1)
        return self.projection(torch.lerp(pooled, update.relu(), gate.sigmoid()))


class WordEmbedding(nn.Module):
    """Projects a word's own vector joined with that of its spelling.

    In training a share `unk_rate` of the ids past `unk` become `unk`, while their spellings stay.
    """

    def __init__(
        self,
        word_count: int,
        *,
        embed_dim: int,
        output_dim: int,
        characters: CharacterCnn | None,
        unk: int,
        unk_rate: float,
    ) -> None:
        super().__init__()
        self.unk, self.unk_rate = unk, unk_rate
        self.words = embedding_table(word_count, embed_dim)
        self.characters = characters
        self.projection = linear(embed_dim + (characters.output_dim if characters else 0), output_dim)

    def forward(self, ids: Tensor, spellings: Tensor | None, spelling_index: Tensor | None) -> Tensor:
        """Map ids [B, N], with their rows [B, N] of `spellings` [W, L], to [B, N, output_dim]."""
        if self.training and self.unk_rate > 0:
            ids = ids.masked_fill(
                (torch.rand(ids.shape, device=ids.device) < self.unk_rate) & (ids > self.unk), self.unk
            )
        x = self.words(ids) * math.sqrt(self.words.embedding_dim)
        if self.characters is not None and spelling_index is not None:
            spelled = nn.functional.embedding(spelling_index, self.characters(spellings))
            x = torch.cat([x, spelled.to(x.dtype)], dim=-1)
        return self.projection(x)
