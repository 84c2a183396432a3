"""A server with 5,000 entries of knowledge: its start, its replies, its memory and an edit."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from app.spreadsheet import write_sheet
from data_preprocess.handbook import articles
from scripts.benchmarks.local_server import LocalServer, local_server

_ENTRIES, _QUESTIONS = 5000, 500
_NEW = {"问题": "食堂几点开饭？", "回答": "食堂十一点半开饭。"}


def measure(scratch: Path) -> Iterator[str]:
    """The entries are the handbook's, and each one's last wording is kept back to be asked."""
    chosen = articles()[:_ENTRIES]
    rows = (
        {"问题": each.wordings[0], "相似问法": "|".join(each.wordings[1:-1]), "回答": each.answer}
        for each in chosen
    )
    write_sheet(scratch / "faq.csv", ["问题", "相似问法", "回答"], rows)
    wordings = sum(max(1, len(each.wordings) - 1) for each in chosen)
    start = time.perf_counter()
    with local_server(None, "--knowledge", scratch) as server:
        ready = time.perf_counter() - start
        yield f"{len(chosen):,} entries of {wordings:,} wordings: serving after {ready:.1f} s"
        times = [_timed(server, each.wordings[-1]) for each in chosen[:: _ENTRIES // _QUESTIONS]]
        median, slow = np.percentile(times, [50, 95])
        yield f"{len(times)} replies: median {median:.0f} ms, 95th percentile {slow:.0f} ms"
        yield f"both processes hold {_megabytes(server):.0f} MiB"
        write_sheet(scratch / "new.csv", list(_NEW), [_NEW])
        start, times = time.perf_counter(), []
        while _answer(server, _NEW["问题"]) != _NEW["回答"]:
            times.append(_timed(server, chosen[len(times) % len(chosen)].wordings[-1]))
            time.sleep(0.2)
        yield (
            f"an edit is served after {time.perf_counter() - start:.1f} s; the slowest reply "
            f"meanwhile took {max(times):.0f} ms, and they then hold {_megabytes(server):.0f} MiB"
        )


def _answer(server: LocalServer, question: str) -> str:
    with server.post({"messages": [{"role": "user", "content": question}]}) as response:
        return str(json.load(response)["choices"][0]["message"]["content"])


def _timed(server: LocalServer, question: str) -> float:
    start = time.perf_counter()
    _answer(server, question)
    return 1000 * (time.perf_counter() - start)


def _megabytes(server: LocalServer) -> float:
    """Pages that the two share count once, where the system can tell."""
    master = psutil.Process(server.process.pid)
    held = [each.memory_full_info() for each in (master, *master.children())]
    return float(sum(getattr(each, "pss", each.rss) for each in held) / 2**20)
