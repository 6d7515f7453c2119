"""The two dictionaries through which fairseq's commands print graphs and finished text."""

import re
from typing import Any

import torch
from fairseq.data import Dictionary
from torch import Tensor

from fairseq_graph.data.vocabulary import EOS, SPECIAL_COUNT, Vocabulary

__all__ = ["PrintedBytes", "PrintedWords", "one_line"]

_BREAKS = re.compile(r"[\t-\r\x1c-\x1e\x85\u2028\u2029]")


def one_line(text: str) -> str:
    """Replace what would end a line or a column of the output by a space."""
    return _BREAKS.sub(" ", text)


class PrintedBytes(Dictionary):
    """The source dictionary: ids are the UTF-8 bytes of a graph's one-line form."""

    def __len__(self) -> int:
        return SPECIAL_COUNT + 256

    def encode_line(self, line: str, *args: Any, **kwargs: Any) -> Tensor:
        return torch.tensor([*(byte + SPECIAL_COUNT for byte in line.encode()), EOS])

    def string(self, tensor: Tensor, *args: Any, **kwargs: Any) -> str:
        return bytes(id_ - SPECIAL_COUNT for id_ in tensor.tolist() if id_ >= SPECIAL_COUNT).decode()


class PrintedWords(Vocabulary):
    """The target dictionary: it takes in any word of a reference or an output, and its length stays."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary.entries())
        self._size = len(vocabulary)

    def __len__(self) -> int:
        return self._size

    def encode_line(self, line: str, *args: Any, append_eos: bool = True, **kwargs: Any) -> Tensor:
        words = one_line(line).split(" ") if line else []
        return torch.tensor([*map(self.add_symbol, words), *([EOS] if append_eos else [])], dtype=torch.int32)
