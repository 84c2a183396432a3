"""Opening a large index, and finding the support of a question in it."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from app.grounding.support import find_support
from config import files
from data_preprocess.dialogue import read_dialogues
from data_preprocess.index import Index

_QUESTIONS = 500


def measure(data: Path) -> Iterator[str]:
    questions = [each.turns[0] for each in read_dialogues(data / files.VALID_TEXT)[:_QUESTIONS]]
    start = time.perf_counter()
    index = Index(data / files.INDEX)
    yield f"{len(index):,} records open in {time.perf_counter() - start:.2f} s"
    times = []
    for question in questions:
        start = time.perf_counter()
        find_support(index, [question])
        times.append(1000 * (time.perf_counter() - start))
    median, slow = np.percentile(times, [50, 95])
    yield f"{len(times)} questions: median {median:.1f} ms, 95th percentile {slow:.1f} ms"
    held = psutil.Process().memory_info().rss / 2**30
    yield f"the process then holds {held:.2f} GiB, mapped pages included"
