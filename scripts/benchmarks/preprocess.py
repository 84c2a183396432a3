"""The time and memory of `xiaoyi preprocess` on a whole corpus, and on a tenth of it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from config import files
from config.errors import UserError
from config.storage import read_card
from scripts.benchmarks.synthetic import write_corpus
from scripts.child import start_command

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def measure(rows: int, scratch: Path, data: Path) -> Iterator[str]:
    times = []
    for count in (rows // 10, rows):
        write_corpus(corpus := scratch / "corpus.csv", count)
        start = time.perf_counter()
        child = start_command("preprocess", corpus, "--out", data, stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - start)
        if child.returncode:
            raise UserError("preprocessing failed")
        stats = read_card(data / files.STATS)
        yield (
            f"{count:,} rows ({corpus.stat().st_size / 1e6:.0f} MB), {stats['kept']:,} kept: "
            f"{times[-1]:.1f} s, {usage.ru_maxrss * _MAXRSS_UNIT / 2**30:.2f} GiB at the peak"
        )
    yield f"ten times the rows take {times[1] / times[0]:.1f} times as long"
