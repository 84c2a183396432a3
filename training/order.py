"""Which dialogues go into which step and share. A pure function of the seed, so it resumes."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]


def steps_an_epoch(dialogues: int, step_size: int) -> int:
    return math.ceil(dialogues / step_size)


def steps_from(first: int, dialogues: int, step_size: int, seed: int) -> Iterator[Rows]:
    """Each step's rows, without end. An epoch's steps differ in size by one at most."""
    steps = steps_an_epoch(dialogues, step_size)
    epoch, skipped = divmod(first, steps)
    for number in count(epoch):
        order = np.random.default_rng([seed, number]).permutation(dialogues)
        yield from np.array_split(order, steps)[skipped:]
        skipped = 0


def shares(rows: Rows, lengths: NDArray[np.int64], parts: int) -> list[list[int]]:
    """Deal rows into parts of about as many tokens each. A part may be empty."""
    dealt: list[list[int]] = [[] for _ in range(parts)]
    for place, row in enumerate(rows[np.argsort(-lengths[rows], kind="stable")]):
        lap, seat = divmod(place, parts)
        dealt[-1 - seat if lap % 2 else seat].append(int(row))
    return dealt
