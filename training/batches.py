"""Packing dialogues end to end, so that the matrix products see almost no padding."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from training.dataset import Example

# Kernels are chosen or built for each size of matrix, so sizes come in steps.
_SIZE_STEP = 64
# On a GPU few large attention calls beat many small ones. A dialogue shares a call with those
# up to 1/0.7 times as long; on a CPU, only with those of its own length.
GPU_LIKENESS = 0.7


class Group(NamedTuple):
    """Consecutive dialogues that share an attention call, a row each."""

    rows: int
    tokens: int
    spread: Tensor | None  # for each place of the padded rows, its token; None without padding
    collect: Tensor | None  # for each token, its place


class Batch(NamedTuple):
    ids: Tensor
    positions: Tensor
    groups: list[Group]
    bounds: Tensor  # where each dialogue starts, and where the last ends
    longest: int
    scored: Tensor  # the tokens whose successors count in the loss
    targets: Tensor
    weights: Tensor
    shortlist: Tensor | None = None  # if given, the targets are places in it
    offsets: Tensor | None = None

    def to(self, device: torch.device) -> "Batch":
        if device.type == "cpu":
            return self
        # Only a copy from pinned memory lets the host run ahead of the GPU.
        return self._mapped(lambda tensor: tensor.pin_memory().to(device, non_blocking=True))

    def _mapped(self, move: Callable[[Tensor], Tensor]) -> "Batch":
        def moved(fields: Iterable[Any]) -> list[Any]:
            return [move(each) if isinstance(each, Tensor) else each for each in fields]

        return Batch(*moved(self))._replace(groups=[Group(*moved(each)) for each in self.groups])


@dataclass(frozen=True)
class Packer:
    question_weight: float
    likeness: float = 1.0

    def __call__(self, examples: Sequence[Example]) -> Batch:
        examples = sorted(examples, key=lambda example: -len(example[0]))
        lengths = [len(ids) - 1 for ids, _ in examples]
        # A batch with no dialogue is all filler: its rank must still take part in the step.
        filler = np.zeros(-sum(lengths) % _SIZE_STEP if lengths else _SIZE_STEP, np.int64)
        ids = np.concatenate([*(ids[:-1] for ids, _ in examples), filler])
        targets = np.concatenate([*(ids[1:] for ids, _ in examples), filler])
        positions = np.concatenate([*map(np.arange, lengths), filler])
        weights = np.concatenate(
            [*(np.where(spoken[1:], 1, self.question_weight) for _, spoken in examples), filler]
        ).astype(np.float32)
        counted = int(np.count_nonzero(weights))
        scored = np.argsort(weights == 0, kind="stable")[: max(counted + -counted % _SIZE_STEP, 1)]
        groups = self._groups(lengths) + (
            [Group(1, len(filler), None, None)] if len(filler) else []
        )
        spans = lengths + ([len(filler)] if len(filler) else [])
        bounds = torch.from_numpy(np.cumsum([0, *spans], dtype=np.int32))
        inputs = map(torch.from_numpy, (ids, positions))
        outputs = map(torch.from_numpy, (scored, targets[scored], weights[scored]))
        return Batch(next(inputs), next(inputs), groups, bounds, max(spans), *outputs)

    def _groups(self, lengths: list[int]) -> list[Group]:
        alike: list[list[int]] = []
        for length in lengths:
            if not alike or length < self.likeness * alike[-1][0]:
                alike.append([])
            alike[-1].append(length)
        return [_group(np.array(members)) for members in alike]


def _group(lengths: np.ndarray) -> Group:
    rows, tokens = len(lengths), int(lengths.sum())
    if lengths[0] == lengths[-1]:
        return Group(rows, tokens, None, None)
    # Padding comes last in a row, where causal attention never looks, so it needs no mask.
    places = np.arange(lengths[0])
    spread = np.minimum((np.cumsum(lengths) - lengths)[:, None] + places, tokens - 1)
    collect = np.flatnonzero(places < lengths[:, None])
    return Group(rows, tokens, torch.from_numpy(spread.ravel()), torch.from_numpy(collect))
