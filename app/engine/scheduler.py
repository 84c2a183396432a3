"""Continuous batching. Each step takes a chunk of one prompt and a token of every running sequence.

Running sequences fill the first slots with no gap, so that a step is one dense batch.
"""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np

from app.engine.request import Finish, Floats, Memory, Result, Sample
from app.engine.runner import Runner
from app.engine.sampler import sample
from app.engine.sequence import Sequence, Task


class Scheduler:
    def __init__(self, runner: Runner, end_id: int, banned: Collection[int]) -> None:
        self._runner, self._cache = runner, runner.cache
        self._end_id, self._banned = end_id, list(banned)
        self.slots: int = runner.cache.shape[2] - 1
        self.positions: int = runner.cache.shape[4]
        self._unread: deque[Task] = deque()
        self._ready: deque[Task] = deque()
        self.running: list[Sequence] = []
        self.tokens_drawn = 0

    @property
    def idle(self) -> bool:
        return not (self._unread or self._ready or self.running)

    def add(self, task: Task) -> None:
        task.memory = task.request.memory
        (self._unread if task.memory is None else self._ready).append(task)

    def step(self) -> None:
        for task in {each.task for each in self.running}:
            self._is_over(task)
        self._release()
        if self._unread:
            self._prefill(self._unread[0])
        self._admit()
        if self.running:
            self._decode()
        self._release()

    def _prefill(self, task: Task) -> None:
        request, start = task.request, task.prefilled
        needed = len(request.prompt) - 1
        with _failing(task):
            if not self._is_over(task):
                end = task.prefilled = min(needed, start + self._runner.chunk)
                scored = 0 if request.seeds else max(0, end - max(start, needed - request.said))
                logits = self._runner.prefill(request.prompt[start:end], start, scored)
                if scored:
                    task.log_probs += _log_probs(logits, request.prompt[end + 1 - scored : end + 1])
                if end < needed:
                    return
                if request.seeds:
                    task.memory = self._memory(self.slots, needed)
                    self._ready.append(task)
                else:
                    task.future.set_result(Result([], task.log_probs))
        self._unread.popleft()

    def _admit(self) -> None:
        while self._ready and len(self.running) + len(self._ready[0].request.seeds) <= self.slots:
            task = self._ready.popleft()
            if self._is_over(task):
                continue
            with _failing(task):
                joining = [Sequence(task, number) for number in range(len(task.request.seeds))]
                first, known = len(self.running), joining[0].position
                self._cache[:, :, first : first + len(joining), :, :known] = task.memory[
                    :, :, None, :, :known
                ]
                self.running += joining

    def _decode(self) -> None:
        with _failing(*(each.task for each in self.running)):
            logits = self._runner.decode(
                [each.last for each in self.running], [each.position for each in self.running]
            )
            logits[:, self._banned] = -np.inf
            for slot, sequence in enumerate(self.running):
                if not sequence.task.future.done():
                    with _failing(sequence.task):
                        self._advance(slot, sequence, logits[slot])

    def _advance(self, slot: int, sequence: Sequence, logits: Floats) -> None:
        request = sequence.task.request
        token = sample(logits, sequence.reply, request.sampling, sequence.random, request.guide)
        self.tokens_drawn += 1
        finish: Finish = "end"
        if token != self._end_id:
            sequence.append(token)
            if (
                len(sequence.tokens) >= request.max_tokens
                or sequence.position + 1 >= self.positions
            ):
                finish = "length"
            elif request.pause(sequence.tokens):
                finish = "pause"
            else:
                return
        memory = self._memory(slot, sequence.position) if finish == "pause" else None
        sequence.task.finish(sequence.number, Sample(sequence.tokens, finish, memory))

    def _release(self) -> None:
        """Free the slots of finished sequences, moving the last running one into each gap."""
        for slot in reversed(range(len(self.running))):
            sequence = self.running[slot]
            if sequence.task.future.done() or sequence.number in sequence.task.samples:
                last = self.running.pop()
                if last is not sequence:
                    self.running[slot] = last
                    # A layer at a time: NumPy would first copy views whose extents overlap.
                    for layer in self._cache.reshape(-1, *self._cache.shape[2:]):
                        layer[slot, :, : last.position] = layer[
                            len(self.running), :, : last.position
                        ]

    def _memory(self, slot: int, tokens: int) -> Memory:
        view = self._cache[:, :, slot, :, :tokens]
        return view.copy() if isinstance(view, np.ndarray) else view.clone()

    @staticmethod
    def _is_over(task: Task) -> bool:
        with _failing(task):
            if not task.future.done() and task.request.cancelled():
                task.cancel()
        return task.future.done()


@contextmanager
def _failing(*tasks: Task) -> Iterator[None]:
    """Hand a fault to the callers that it concerns, and let the others go on."""
    try:
        yield
    except Exception as error:
        for task in tasks:
            if not task.future.done():
                task.future.set_exception(error)


def _log_probs(logits: Floats, targets: list[int]) -> list[float]:
    logits -= logits.max(1, keepdims=True)
    chosen = logits[np.arange(len(targets)), targets]
    return list((chosen - np.log(np.exp(logits).sum(1))).tolist())
