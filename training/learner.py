"""Updates and validation, the same whatever the mode, the accumulation and the batch's size."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.utils.data import DataLoader

from config.training import TrainSettings
from training.batches import GPU_LIKENESS, Batch, Packer
from training.dataset import Dialogues
from training.fast_paths import FastPaths
from training.model import GPT2
from training.modes import Single
from training.optimizer import Optimizer
from training.order import Rows, shares, steps_an_epoch, steps_from
from training.shortlist import Shortlist


class Step(NamedTuple):
    passes: list[list[Batch]]  # for each forward pass, a batch for each device of this process
    weight: float  # of the scored tokens of all ranks
    tokens: int


class Learner:
    def __init__(
        self,
        model: GPT2,
        mode: Single,
        settings: TrainSettings,
        spellings: sparse.csr_array | None = None,
    ) -> None:
        on_gpu = mode.device.type == "cuda"
        paths = FastPaths.wanted(model.shape, settings, mode.device).shared(mode)
        (paths.checked(model.shape, mode, model.noise) if on_gpu else paths).apply_to(model)
        mode.attach(model)
        self.model, self.mode, self.settings = model, mode, settings
        self.optimizer = Optimizer(model, settings, mode.device, spellings)
        self._packer = Packer(settings.question_weight, GPU_LIKENESS if on_gpu else 1.0)

    def steps(self, data: Dialogues, first: int) -> Iterator[Step]:
        """The steps from number `first` on, without end."""
        passes, devices = self.settings.accumulation, len(self.mode.devices)
        order = (first, len(data), self.settings.batch_size * passes, self.settings.seed)
        batches = self._load(data, steps_from(*order), passes)
        for number, rows in enumerate(steps_from(*order), first):
            mine = [list(islice(batches, devices)) for _ in range(passes)]
            if shortlist := self._shortlist(data, rows, number):
                mine = [list(map(shortlist.applied, each)) for each in mine]
            weight = data.weight(rows, self.settings.question_weight)
            yield Step(mine, weight, int(data.lengths[rows].sum()) - len(rows))

    def update(self, step: Step, rate: float) -> Tensor:
        """Learn from a step. Gives this rank's summed loss and 0, or 0 and 1 if it was skipped."""
        total = torch.zeros((), device=self.mode.device)
        for number, batches in enumerate(step.passes, 1):
            with self.mode.accumulating() if number < len(step.passes) else nullcontext():
                loss = self.mode.forward(batches)
                self.optimizer.backward(loss * (self.mode.ranks / step.weight))  # DDP averages
            total += loss.detach()
        skipped = self.optimizer.step(rate)
        return torch.stack([torch.where(skipped > 0, 0, total), skipped])

    @torch.no_grad()
    def validate(self, data: Dialogues) -> tuple[float, float]:
        """The mean loss and accuracy of the scored tokens."""
        rows = np.arange(len(data))
        parts = np.array_split(rows, steps_an_epoch(len(data), self.settings.batch_size))
        batches = self._load(data, parts, 1)
        sums = torch.zeros(2, dtype=torch.float64, device=self.mode.device)
        self.model.eval()
        for _ in parts:
            sums += self.mode.forward(list(islice(batches, len(self.mode.devices))))
        self.model.train()
        loss, accuracy = (
            self.mode.total(sums) / data.weight(rows, self.settings.question_weight)
        ).tolist()
        return loss, accuracy

    def _shortlist(self, data: Dialogues, rows: Rows, step: int) -> Shortlist | None:
        """The same on every rank. Label smoothing needs the whole vocabulary."""
        settings = self.settings
        if settings.softmax_share == 1 or settings.label_smoothing:
            return None
        examples = map(data.__getitem__, rows)
        present = np.concatenate(
            [ids if settings.question_weight else ids[spoken] for ids, spoken in examples]
        )
        random = np.random.default_rng([settings.seed, step, 1])
        return Shortlist.drawn(present, self.model.shape.vocab_size, settings.softmax_share, random)

    def _load(self, data: Dialogues, steps: Iterable[Rows], passes: int) -> Iterator[Batch]:
        mode = self.mode
        parts = passes * len(mode.devices) * mode.ranks
        mine = (
            share
            for rows in steps
            for share in shares(rows, data.lengths, parts)[mode.rank :: mode.ranks]
        )
        loader = DataLoader(
            data,
            batch_sampler=mine,
            collate_fn=self._packer,
            num_workers=self.settings.loader_workers,
            generator=torch.Generator(),  # or it would draw from dropout's, and spoil a resume
        )
        return iter(loader)
