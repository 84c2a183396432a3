"""The scheduler on a thread of its own, for any number of callers."""

import threading
from collections.abc import Collection, Generator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from queue import SimpleQueue

from app.engine.request import Request, Result, Sample
from app.engine.runner import Runner
from app.engine.scheduler import Scheduler
from app.engine.sequence import Task


class Engine:
    def __init__(self, runner: Runner, end_id: int, banned: Collection[int] = ()) -> None:
        self.description, self._known_ids = runner.description, range(runner.width)
        self._scheduler = Scheduler(runner, end_id, banned)
        self.slots, self.positions = self._scheduler.slots, self._scheduler.positions
        self._inbox: SimpleQueue[Task | None] = SimpleQueue()
        self._closed, self._closing, self._last_failed = False, threading.Lock(), False
        self._thread = threading.Thread(target=self._work, name="engine", daemon=True)
        self._thread.start()

    @property
    def running(self) -> int:
        return len(self._scheduler.running)

    @property
    def tokens_drawn(self) -> int:
        return self._scheduler.tokens_drawn

    def submit(self, request: Request) -> "Future[Result]":
        longest = self.positions - bool(request.seeds)
        if not 2 <= len(request.prompt) <= longest or len(request.seeds) > self.slots:
            raise ValueError(
                f"a prompt needs 2 to {longest} tokens, and {self.slots} samples at most"
            )
        # Such an id would fail the whole batch, and on CUDA the whole process.
        if min(request.prompt) not in self._known_ids or max(request.prompt) not in self._known_ids:
            raise ValueError("a prompt holds an id that the model lacks")
        task = Task(request)
        task.future.add_done_callback(self._note_outcome)
        with self._closing:
            if self._closed:
                raise RuntimeError("the engine is closed")
            self._inbox.put(task)
        return task.future

    def works(self) -> bool:
        """After a failure it tries the model, since a CUDA fault lasts as long as the process."""
        probe = Request([0, 0], 0, seeds=(), said=1)
        return not self._last_failed or self.submit(probe).exception() is None

    def generate(self, request: Request) -> list[Sample]:
        return self.submit(request).result().samples

    def stream(self, request: Request) -> Generator[Sample, None, None]:
        """A request's one sample, in a piece for each pause. It runs on until this is closed."""
        pieces: SimpleQueue[list[int] | None] = SimpleQueue()
        sent, closed = 0, threading.Event()

        def send(tokens: Sequence[int]) -> bool:
            nonlocal sent
            if request.pause(piece := list(tokens[sent:])):
                pieces.put(piece)
                sent = len(tokens)
            return False

        future = self.submit(
            replace(request, pause=send, cancelled=lambda: closed.is_set() or request.cancelled())
        )
        future.add_done_callback(lambda _: pieces.put(None))
        try:
            while (piece := pieces.get()) is not None:
                yield Sample(piece, "pause")
            (whole,) = future.result().samples
            yield Sample(whole.tokens[sent:], whole.finish)
        finally:
            closed.set()

    def score(self, ids: list[int], last: int) -> list[float]:
        """The log-probabilities of the `last` tokens, each given those before it."""
        return self.submit(Request(ids, 0, seeds=(), said=last)).result().log_probs

    def close(self) -> None:
        """Finish what was submitted, and end the thread."""
        with self._closing:
            self._closed = True
            self._inbox.put(None)
        self._thread.join()

    def _note_outcome(self, future: "Future[Result]") -> None:
        self._last_failed = future.exception() is not None

    def _work(self) -> None:
        closing = False
        while not (closing and self._scheduler.idle and self._inbox.empty()):
            while not self._inbox.empty() or (self._scheduler.idle and not closing):
                if (task := self._inbox.get()) is None:
                    closing = True
                else:
                    self._scheduler.add(task)
            self._scheduler.step()
