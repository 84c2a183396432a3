"""The one training loop. Every rank runs it, and rank 0 writes."""

import logging
import math
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from config.checkpoint import Card
from config.errors import UserError
from training.corpus import Corpus
from training.hardware import tune_for
from training.interrupts import on_interrupt
from training.job import Job, Outcome
from training.learner import Learner, Step
from training.modes import Single
from training.order import steps_an_epoch
from training.run_folder import RunFolder
from training.samples import sample_replies
from training.schedule import Schedule
from training.start import start_of
from training.tally import Tally
from training.watch import Watcher, watching

log = logging.getLogger("xiaoyi")

_SECONDS_BETWEEN_GLANCES = 2.0  # a glance at the loss makes the host wait for the GPU
_MOST_SKIPPED = 30  # updates in a row; fp16's scaler needs up to 16 to find its scale
_MULTI_TURN_SHARE = 0.01
_LOCAL = ("device", "nproc", "loader_workers", "tensorboard")  # settings in which ranks may differ


class Trainer:
    def __init__(self, job: Job, mode: Single) -> None:
        self._clock_zero = time.monotonic()
        tune_for(mode.device)
        self._job, self._settings, self._mode = job, job.settings, mode
        self._corpus, self._run = Corpus.open(job.data), RunFolder(job.out)
        state = self._run.load_state() if job.resume else None
        self._refuse_unlike_ranks(state["step"] if state else 0)
        self._start = start_of(self._corpus, self._run, job.settings, state)
        self._learner = Learner(self._start.model, mode, job.settings, self._start.spellings)
        step_size = job.settings.batch_size * job.settings.accumulation
        self._schedule = Schedule(job.settings, steps_an_epoch(len(self._start.train), step_size))
        self._step, self._seconds, self._rate = 0, 0.0, 0.0
        self._evaluations: list[dict[str, Any]] = []
        self._since_evaluation, self._since_glance = Tally(mode), Tally(mode)
        self._skipped_in_a_row = 0
        self._watcher: Watcher | None = None
        torch.manual_seed(job.settings.seed + 1 + mode.rank)
        if state is not None:
            self._restore(state)
        self._saved_at = self._glanced_at = self._seconds

    def run(self) -> Outcome:
        signals: list[int] = [0]
        with ExitStack() as stack:
            stack.enter_context(on_interrupt(signals.append))
            if self._mode.rank == 0:
                self._run.keep_for_replies(self._job.data)
                self._watcher = stack.enter_context(
                    watching(self._run, self._progress(), self._settings.tensorboard)
                )
                self._describe()
            steps = self._learner.steps(self._start.train, self._step)
            signal = 0.0
            while not signal and not self._finished():
                before = self._progress()
                self._learn(next(steps))
                self._seconds, signal = self._mode.largest(
                    [time.monotonic() - self._clock_zero, signals[-1]]
                )
                self._after_step(before, stopping=bool(signal))
            best = self._run.best_card() if self._mode.rank == 0 else None
            return Outcome(self._step, best.valid_loss if best else math.nan, int(signal))

    def _refuse_unlike_ranks(self, step: int) -> None:
        """They would drift apart, or wait for each other until the timeout."""
        common = {name: each for name, each in vars(self._settings).items() if name not in _LOCAL}
        mine = {
            "DATA; copy one to every machine": self._corpus.fingerprint,
            "saved step; copy rank 0's RUN to every machine": step,
            "settings; give every machine the same flags": common,
            "kind of device; give --device to learn why": self._mode.device.type,
        }
        everyones = self._mode.gathered(mine)
        for what in mine:
            if any(each[what] != mine[what] for each in everyones):
                raise UserError(f"the ranks differ in their {what}")

    def _learn(self, step: Step) -> None:
        self._rate = self._schedule.rate(self._step, self._seconds)
        result = self._learner.update(step, self._rate)
        for tally in (self._since_evaluation, self._since_glance):
            tally.add(result, step.weight, step.tokens)
        self._step += 1
        if self._step == 1 and self._mode.rank == 0:
            self._run.clear_results()  # only now that the new run is known to work

    def _after_step(self, progress_before: float, stopping: bool) -> None:
        evaluates = self._schedule.evaluates(self._step, progress_before, self._progress())
        if evaluates or self._seconds - self._glanced_at >= _SECONDS_BETWEEN_GLANCES:
            self._glance()
        if evaluates:
            self._evaluate()
        overdue = self._seconds - self._saved_at >= 60 * self._settings.save_minutes
        if evaluates or stopping or overdue or self._step == 1:
            self._save_state()
        if stopping and not self._evaluations:  # leave something to chat with
            self._offer_best(self._learner.validate(self._start.valid)[0])

    def _progress(self) -> float:
        return self._schedule.progress(self._step, self._seconds)

    def _finished(self) -> bool:
        losses = np.nan_to_num([line["valid_loss"] for line in self._evaluations], nan=np.inf)
        patience = self._settings.patience
        if patience is not None and len(losses) and len(losses) - 1 - losses.argmin() >= patience:
            log.info("stopping early: no better validation loss in %d evaluations", patience)
            return True
        return self._progress() >= 1

    def _glance(self) -> None:
        tally, self._since_glance = self._since_glance, Tally(self._mode)
        loss, skipped = tally.read()
        self._skipped_in_a_row = self._skipped_in_a_row + skipped if skipped == tally.steps else 0
        if self._skipped_in_a_row >= _MOST_SKIPPED:
            raise self._diverged()
        if self._watcher:
            speed = tally.tokens / max(self._seconds - self._glanced_at, 1e-9)
            self._watcher.progressed(self._progress(), self._step, loss, speed)
        self._glanced_at = self._seconds

    def _evaluate(self) -> None:
        tally, self._since_evaluation = self._since_evaluation, Tally(self._mode)
        train_loss, skipped = tally.read()
        loss, accuracy = self._learner.validate(self._start.valid)
        if not math.isfinite(loss):
            raise self._diverged()
        earlier = self._evaluations[-1]["seconds"] if self._evaluations else 0.0
        line = {
            "step": self._step,
            "epoch": self._step / self._schedule.steps_an_epoch,
            "seconds": self._seconds,
            "train_loss": train_loss,
            "valid_loss": loss,
            "perplexity": math.exp(min(loss, 700)),
            "valid_accuracy": accuracy,
            "lr": self._settings.lr * self._rate,
            "tokens_per_second": tally.tokens / max(self._seconds - earlier, 1e-9),
            "skipped_updates": skipped,
        }
        self._evaluations.append(line)
        self._offer_best(loss)
        if self._watcher:
            samples = sample_replies(self._start.model, self._start.valid, self._corpus.vocabulary)
            self._evaluations[-1] = {**line, "samples": samples}
            self._watcher.evaluated(self._evaluations)

    def _offer_best(self, loss: float) -> None:
        if self._mode.rank or not math.isfinite(loss):
            return
        # The folder, not the state, knows the best: a kill may have come between their saves.
        if (best := self._run.best_card()) is None or loss < best.valid_loss:
            vocabulary = self._corpus.vocabulary
            multi_turn = bool(np.mean(self._start.train.turns > 2) >= _MULTI_TURN_SHARE)
            card = Card(vocabulary.fingerprint, multi_turn, self._start.context, self._step, loss)
            self._run.save_best(self._start.model, vocabulary, card)

    def _save_state(self) -> None:
        device = self._mode.device
        random = (
            torch.cuda.get_rng_state(device) if device.type == "cuda" else torch.get_rng_state()
        )
        state = {
            "corpus": self._corpus.fingerprint,
            "settings": vars(self._settings),
            "shape": vars(self._start.model.shape),
            "weights": self._start.model.state_dict(),
            "optimizer": self._learner.optimizer.state_dict(),
            "step": self._step,
            "seconds": self._seconds,
            "evaluations": self._evaluations,
            "tally": self._since_evaluation.state_dict(),
            "random": {device.type: self._mode.gathered(random)},
        }
        if self._mode.rank == 0:
            self._run.save_state(state)
        self._saved_at = self._seconds

    def _restore(self, state: dict[str, Any]) -> None:
        self._learner.optimizer.load_state_dict(state["optimizer"])
        self._step, self._seconds = state["step"], state["seconds"]
        self._clock_zero -= self._seconds
        self._evaluations = state["evaluations"]
        self._since_evaluation.load_state_dict(state["tally"])
        device, rank = self._mode.device, self._mode.rank
        for random in state["random"].get(device.type, [])[rank : rank + 1]:
            if device.type == "cuda":
                torch.cuda.set_rng_state(random.clone(), device)
            else:
                torch.set_rng_state(random.clone())

    def _describe(self) -> None:
        model, mode = self._start.model, self._mode
        log.info(
            "%.1fM parameters, %s dialogues, %s on %d x %s in %s, from step %d",
            sum(each.numel() for each in model.parameters()) / 1e6,
            f"{len(self._start.train):,}",
            self._settings.mode,
            mode.ranks * len(mode.devices),
            mode.device.type,
            str(model.compute_type).removeprefix("torch."),
            self._step,
        )

    def _diverged(self) -> UserError:
        return UserError(
            f"the loss is no longer finite at step {self._step}; earlier saves are whole. "
            f"Start again with --lr below {self._settings.lr:g}"
        )
