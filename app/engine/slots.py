"""Moving keys and values into, out of and within a runner's cache."""

from typing import Any

import numpy as np

from app.engine.request import Memory


class Slots:
    def __init__(self, cache: Any) -> None:
        self._cache = cache
        self.count: int = cache.shape[2] - 1  # one more is for reading prompts
        self.positions: int = cache.shape[4]

    def remembered(self, slot: int, known: Memory, tokens: int) -> Memory:
        """A slot's first `tokens`. Only those that follow `known` are copied."""
        view = self._cache[:, :, slot, :, sum(each.shape[3] for each in known) : tokens]
        return (*known, view.copy() if isinstance(view, np.ndarray) else view.clone())

    def fill(self, first: int, count: int, memory: Memory) -> None:
        start = 0
        for part in memory:
            end = start + part.shape[3]
            self._cache[:, :, first : first + count, :, start:end] = part[:, :, None]
            start = end

    def clear(self, slot: int) -> None:
        self._cache[:, :, slot] = 0

    def move(self, source: int, target: int, start: int, end: int) -> None:
        view = self._cache[:, :, :, :, start:end]
        if isinstance(view, np.ndarray):
            # A layer at a time: NumPy would first copy views whose extents overlap.
            for pair in view:
                pair[0, target], pair[1, target] = pair[0, source], pair[1, source]
        else:
            view[:, :, target] = view[:, :, source]
