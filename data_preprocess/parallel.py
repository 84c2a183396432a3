"""Batches of work that lets go of the GIL, on a few cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AT_ONCE = 2048  # items
_MOST_THREADS = 8


def by_batches(work: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> Iterator[Result]:
    """In order. Unlike a pool's `map`, it works only a little ahead of whoever reads it."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(items), _AT_ONCE):
            pending.append(pool.submit(work, items[start : start + _AT_ONCE]))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)
