"""A request while the engine has it, and each of its samples while it holds a slot."""

from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from app.engine.request import Memory, Request, Result, Sample


@dataclass(eq=False)
class Task:
    request: Request
    future: "Future[Result]" = field(default_factory=Future)
    memory: Memory = None  # of the prompt but its last token, once that is known
    prefilled: int = 0
    log_probs: list[float] = field(default_factory=list)
    samples: dict[int, Sample] = field(default_factory=dict)

    def finish(self, number: int, sample: Sample) -> None:
        self.samples[number] = sample
        if len(self.samples) == len(self.request.seeds):
            self.future.set_result(
                Result([self.samples[each] for each in sorted(self.samples)], [])
            )

    def cancel(self) -> None:
        self.future.set_result(Result([Sample([], "cancelled") for _ in self.request.seeds], []))


class Sequence:
    def __init__(self, task: Task, number: int) -> None:
        request = task.request
        self.task, self.number = task, number
        self.random = np.random.default_rng(request.seeds[number])
        self.reply = request.prompt[len(request.prompt) - request.said :]
        self.tokens: list[int] = []
        self.last = request.prompt[-1]  # the next to go through the model
        self.position = len(request.prompt) - 1  # its place, and how many are in the cache

    def append(self, token: int) -> None:
        self.reply.append(token)
        self.tokens.append(token)
        self.last = token
        self.position += 1
