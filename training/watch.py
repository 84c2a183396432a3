"""What a person sees of a run: the bar, `train.log`, the metrics, the curves and TensorBoard."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tqdm import tqdm

from config import files
from training.curves import draw_curves
from training.run_folder import RunFolder

log = logging.getLogger("xiaoyi")

_BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
_SECONDS_BETWEEN_LINES = 30  # when there is no terminal for a bar


class Watcher:
    def __init__(self, run: RunFolder, bar: "tqdm[Any]", tensorboard: bool) -> None:
        self._run, self._bar, self._tensorboard = run, bar, tensorboard
        self._last_line = self._started = time.monotonic()
        self._first = self._progress = bar.n

    def progressed(self, progress: float, step: int, loss: float, tokens_a_second: float) -> None:
        status = f"step {step}, loss {loss:.3f}, {tokens_a_second:,.0f} tokens/s"
        self._progress = progress
        self._bar.set_description_str(status, refresh=False)
        self._bar.update(progress - self._bar.n)
        if self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info("%.0f%%, %s, %s left", 100 * progress, status, self._left())

    def evaluated(self, evaluations: list[dict[str, Any]]) -> None:
        line = evaluations[-1]
        log.info(
            "step %(step)d, epoch %(epoch).2f: train loss %(train_loss).3f, valid loss "
            "%(valid_loss).3f, perplexity %(perplexity).1f, accuracy %(valid_accuracy).3f; "
            "%(left)s left",
            line | {"left": self._left()},
        )
        for sample in line["samples"]:
            log.info("  %r -> %r", sample["question"], sample["reply"])
        self._run.save_metrics(evaluations)
        draw_curves(self._run.path / files.CURVES, evaluations)
        if self._tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            with SummaryWriter(str(self._run.path / files.TENSORBOARD)) as board:
                for name, value in line.items():
                    if isinstance(value, float):
                        board.add_scalar(name, value, line["step"])

    def _left(self) -> str:
        pace = (time.monotonic() - self._started) / max(self._progress - self._first, 1e-9)
        return duration(pace * (1 - self._progress))


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@contextmanager
def watching(run: RunFolder, progress: float, tensorboard: bool) -> Iterator[Watcher]:
    handler = logging.FileHandler(run.path / files.LOG, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        stack.callback(handler.close)
        stack.callback(log.removeHandler, handler)
        bar = tqdm(total=1.0, initial=progress, bar_format=_BAR, disable=None, smoothing=0.05)
        yield Watcher(run, stack.enter_context(bar), tensorboard)
