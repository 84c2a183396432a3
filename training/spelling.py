"""Tokens that share a character share what is learnt about it.

Most tokens of a small corpus are rare, and 胃溃疡 can learn from 胃炎 and 溃疡. Each character has
a vector that Adam moves. The move is added to its tokens at once, so the model stays plain.
"""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from vocab.vocabulary import Vocabulary

_AT_AN_END = 0.7  # the weight of a token's first and last character, in those roles


def spellings_of(vocabulary: Vocabulary, rows: int) -> sparse.csr_array:
    """A row for each embedding, and a column for each character in each role."""
    columns: dict[tuple[str, str], int] = defaultdict(count().__next__)
    cells = []
    for token in range(vocabulary.size):
        text = vocabulary.decode([token])
        parts = list(text) if text and "\ufffd" not in text else [f"token {token}"]
        cells += [(token, columns["in", each], len(parts) ** -0.5) for each in parts]
        cells += [(token, columns["first", parts[0]], _AT_AN_END)]
        cells += [(token, columns["last", parts[-1]], _AT_AN_END)]
    tokens, places, weights = zip(*cells, strict=True)
    return sparse.csr_array((weights, (tokens, places)), (rows, len(columns)), np.float32)


class SharedCharacters(torch.optim.Adam):
    """Steps beside the embeddings' own optimizer, from the same gradient."""

    def __init__(self, embeddings: Tensor, spellings: sparse.csr_array, lr: float) -> None:
        self._embeddings: Any = embeddings
        self._moves = embeddings.new_zeros(spellings.shape[1], embeddings.shape[1])
        self._to_tokens = _Product(spellings, embeddings.device)
        self._to_characters = _Product(spellings.T.tocsr(), embeddings.device)
        super().__init__([self._moves], lr, (0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        self._moves.grad = self._to_characters(self._embeddings.grad)
        super().step()
        self._embeddings += self._to_tokens(self._moves)
        self._moves.zero_()


class _Product:
    """With a sparse matrix. It sums in a fixed order, so replicas stay alike to the last bit."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self._columns = torch.tensor(matrix.indices, dtype=torch.int64, device=device)
        self._starts = torch.tensor(matrix.indptr[:-1], dtype=torch.int64, device=device)
        self._weights = torch.tensor(matrix.data, device=device)

    def __call__(self, dense: Tensor) -> Tensor:
        return nn.functional.embedding_bag(
            self._columns, dense, self._starts, mode="sum", per_sample_weights=self._weights
        )
