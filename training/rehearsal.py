"""`train --dry-run`: a few real steps and an evaluation, and what they imply."""

import logging
import math
import resource
import sys
import time
from dataclasses import dataclass

import numpy as np
import psutil
import torch

from config.settings import changed
from config.training import SUITS
from training.batches import Packer
from training.loop import Trainer
from training.watch import duration, watching

log = logging.getLogger("xiaoyi")

_WARM_STEPS, _LEAST_STEPS, _SECONDS_TIMED = 2, 5, 15
_COPIES = 5  # of the weights: themselves, gradients, two moments and the optimizer's work
_HEADROOM = 2  # over the activations that a usual batch saves, for long ones and for fragments


@dataclass(frozen=True)
class Forecast:
    steps: int
    seconds_a_step: float
    seconds: float
    peak_bytes: int
    device: str
    batch_that_fits: int

    def summary(self) -> str:
        return (
            f"{self.steps:,} steps of {self.seconds_a_step:.3g} s: about {duration(self.seconds)}, "
            "with the start and the evaluations\n"
            f"peak memory {self.peak_bytes / 2**30:.1f} GiB on {self.device}; "
            f"a --batch-size of up to {self.batch_that_fits:,} should fit"
        )


class Rehearsal(Trainer):
    def forecast(self) -> Forecast:
        self._warn_of_the_preset()
        fits = self._fitted_batch()
        steps = self._learner.steps(self._start.train, 0)
        for _ in range(_WARM_STEPS):
            self._learn(next(steps))
        ready = now = self._now()
        tokens, timed = 0, 0
        while timed < _LEAST_STEPS or (now - ready < _SECONDS_TIMED and timed < self._most_steps()):
            self._learn(step := next(steps))
            tokens, timed = tokens + step.tokens, timed + 1
            now = self._mode.largest([time.monotonic() - self._clock_zero])[0]
        usual = (self._start.train.lengths - 1).sum() / self._schedule.steps_an_epoch
        a_step = (self._now() - ready) / tokens * usual
        first, an_evaluation = self._timed_evaluation(), self._timed_evaluation()
        ready += max(0, first - an_evaluation)  # imports and cold kernels are paid for once
        settings = self._settings
        if settings.eval_every:
            fixed, each = ready, a_step + an_evaluation / settings.eval_every
        else:
            evaluations = min(settings.evaluations, self._most_steps())
            fixed, each = ready + evaluations * an_evaluation, a_step
        by_clock = (60 * settings.max_minutes - fixed) / each if settings.max_minutes else math.inf
        count = max(1, round(min(self._most_steps(), by_clock)))
        device = str(self._mode.device)
        return Forecast(count, a_step, fixed + count * each, self._peak_bytes(), device, fits)

    def _most_steps(self) -> float:
        return self._schedule.steps or math.inf

    def _now(self) -> float:
        if self._mode.device.type == "cuda":
            torch.cuda.synchronize(self._mode.device)
        return self._mode.largest([time.monotonic() - self._clock_zero])[0]

    def _timed_evaluation(self) -> float:
        """With its samples, curves and saves."""
        if self._mode.rank == 0:
            self._run.clear_results()  # so that it is the best, as most evaluations are
        start = self._now()
        with watching(self._run, 0, False) as watcher:
            self._watcher = None if self._mode.rank else watcher
            log.setLevel(logging.WARNING)  # the losses of so few steps say nothing
            self._evaluate()
            self._save_state()
        return self._now() - start

    def _fitted_batch(self) -> int:
        """Over all devices. The rehearsal itself then stays within it."""
        mode, model, settings = self._mode, self._start.model, self._settings
        if mode.device.type == "cuda":
            free = torch.cuda.mem_get_info(mode.device)[0]
        else:
            free = psutil.virtual_memory().available // mode.ranks
        free -= 4 * _COPIES * sum(each.numel() for each in model.parameters())
        a_dialogue = _HEADROOM * self._bytes_a_token() * self._start.train.lengths.mean()
        least = -mode.largest([-free / a_dialogue])[0]
        fits = 1 << max(1, int(least * mode.ranks * len(mode.devices))).bit_length() - 1
        if (parts := math.ceil(settings.batch_size / fits)) > 1:
            split = {
                "batch_size": math.ceil(settings.batch_size / parts),
                "accumulation": settings.accumulation * parts,
            }
            log.warning(
                "this batch may not fit; timing --batch-size %(batch_size)d "
                "--accumulation %(accumulation)d, which gives the same update",
                split,
            )
            self._learner.settings = changed(settings, split)
        return fits

    def _bytes_a_token(self) -> float:
        """What the backward pass needs kept, counted without the risk of running out."""
        model, sizes = self._start.model.eval(), []
        ids = np.zeros(min(65, model.shape.n_positions), np.int32)
        for rows in (4, 8):
            saved: dict[int, int] = {}

            def count(tensor: torch.Tensor, saved: dict[int, int] = saved) -> torch.Tensor:
                saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
                return tensor.detach()

            with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
                model(Packer(1.0)([(ids, ids == 0)] * rows).to(self._mode.device))
            sizes.append(sum(saved.values()))
        model.train()
        return max(1, sizes[1] - sizes[0]) / (4 * (len(ids) - 1))

    def _peak_bytes(self) -> int:
        if self._mode.device.type == "cuda":
            return torch.cuda.max_memory_reserved(self._mode.device)
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    def _warn_of_the_preset(self) -> None:
        dialogues, preset = len(self._start.train), self._job.preset
        suited = [name for name, (least, most) in SUITS.items() if least <= dialogues <= most]
        if preset in SUITS and preset not in suited and self._settings.pretrained is None:
            fault = "will learn by heart" if dialogues < SUITS[preset][0] else "is too small for"
            log.warning(
                "--preset %s %s %s dialogues; try %s", preset, fault, f"{dialogues:,}", suited[0]
            )
