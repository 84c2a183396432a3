"""Scoring a step against part of the vocabulary, which is most of a small model's work.

The shortlist holds every token that the step scores and a random share of the others, each of
which stands for those left out. The softmax's denominator is then right on average.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from training.batches import Batch


@dataclass(frozen=True)
class Shortlist:
    tokens: Tensor
    offsets: Tensor  # added to their logits

    @classmethod
    def drawn(
        cls, present: NDArray[np.int32], size: int, share: float, random: np.random.Generator
    ) -> "Shortlist":
        certain = np.bincount(present, minlength=size) > 0
        tokens = np.flatnonzero(certain | (random.random(size) < share))
        offsets = np.where(certain[tokens], 0, -np.log(share)).astype(np.float32)
        return cls(torch.from_numpy(tokens), torch.from_numpy(offsets))

    def applied(self, batch: Batch) -> Batch:
        # Tokens of no weight may be missing, and then any place will do.
        targets = torch.searchsorted(self.tokens, batch.targets).clamp(max=len(self.tokens) - 1)
        return batch._replace(targets=targets, shortlist=self.tokens, offsets=self.offsets)
