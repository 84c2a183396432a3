"""Running sums of the training loss, which stay on the device until someone asks."""

import math
from typing import Any

import torch
from torch import Tensor

from training.modes import Single


class Tally:
    def __init__(self, mode: Single) -> None:
        self._mode = mode
        self._sums = torch.zeros(
            3, dtype=torch.float64, device=mode.device
        )  # loss, weight, skipped
        self.steps = self.tokens = 0

    def add(self, result: Tensor, weight: float, tokens: int) -> None:
        loss, skipped = result
        ranks = self._mode.ranks
        self._sums += torch.stack([loss, (1 - skipped) * weight / ranks, skipped / ranks])
        self.steps += 1
        self.tokens += tokens

    def read(self) -> tuple[float, int]:
        """The mean loss and the number of skipped updates. Every rank must ask together."""
        loss, weight, skipped = self._mode.total(self._sums).tolist()
        return loss / weight if weight else math.nan, round(skipped)

    def state_dict(self) -> dict[str, Any]:
        return {
            "sums": self._mode.total(self._sums).cpu(),
            "steps": self.steps,
            "tokens": self.tokens,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._sums.copy_(state["sums"] / self._mode.ranks)
        self.steps, self.tokens = state["steps"], state["tokens"]
