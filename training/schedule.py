"""How far a run has come, by steps or by the clock, and the learning rate there."""

from dataclasses import dataclass

from config.training import TrainSettings


@dataclass(frozen=True)
class Schedule:
    settings: TrainSettings
    steps_an_epoch: int

    @property
    def steps(self) -> int | None:
        epochs = self.settings.epochs
        limits = (self.settings.max_steps, None if epochs is None else epochs * self.steps_an_epoch)
        return min((limit for limit in limits if limit is not None), default=None)

    def progress(self, step: int, seconds: float) -> float:
        """From 0 to 1, by whichever limit is nearest."""
        minutes = self.settings.max_minutes
        by_steps = 0 if self.steps is None else step / self.steps
        return min(1.0, max(by_steps, 0 if minutes is None else seconds / (60 * minutes)))

    def rate(self, step: int, seconds: float) -> float:
        """The share of the peak rate for the update after `step` of them: up, flat, then down."""
        warmup, decay = self.settings.warmup, self.settings.decay_share
        if self.steps is not None and warmup < self.steps:
            decay = min(decay, 1 - warmup / self.steps)
        rising = (step + 1) / warmup if warmup else 1
        # The floor lets a run whose clock ran out while it started still take its one step.
        falling = max(1 - self.progress(step, seconds), 1e-4) / decay if decay else 1
        return min(1.0, rising, falling)

    def evaluates(self, step: int, before: float, after: float) -> bool:
        """Whether the step that took progress from `before` to `after` ends in an evaluation."""
        if self.settings.eval_every is not None:
            return after >= 1 or step % self.settings.eval_every == 0
        count = self.settings.evaluations
        return after >= 1 or int(after * count + 1e-9) > int(before * count + 1e-9)
