"""A crowd on loopback, with disconnects and malformed bodies among its requests.

The server has the default settings, and a file of knowledge that is edited all the while.
"""

import json
import random
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from config.errors import UserError
from data_preprocess.starter import starter_topics
from scripts.benchmarks.local_server import LocalServer, chunks_of, local_server

_QUESTIONS = 100
_MALFORMED = (
    b"",
    b"{",
    b"\xff\xfe",
    b"[" * 5000,
    b'{"messages": [1]}',
    b'{"messages": [{"role": "user", "content": 5}]}',
)
_SOUND = {"right reply", "left early", "refused with 400"}
_TRIES = 60
_EDIT_EVERY = 100  # requests
_EDITED = "食堂几点开饭"
_FLAT = 1.1  # the most that memory may grow after the first fifth of the requests


class _Busy(Exception):
    """Holds the seconds that the server asked for."""


def measure(model: Path, requests: int, clients: int) -> Iterator[str]:
    """Each reply is compared with the one that its question and seed got from an idle server."""
    topics = starter_topics()[:_QUESTIONS]
    bodies = [
        {"messages": [{"role": "user", "content": topic["questions"][0]}], "seed": seed}
        for seed, topic in enumerate(topics)
    ]
    own = [{"question": each["questions"][0], "answer": each["answer"]} for each in topics[::4]]
    with (
        TemporaryDirectory() as folder,
        ThreadPoolExecutor(clients) as pool,
        ExitStack() as running,
    ):
        _save(table := Path(folder) / "faq.jsonl", own, -1)
        server = running.enter_context(local_server(model, "--knowledge", table))
        expected = [_reply(server, body) for body in bodies]
        _save(table, own, 0)  # the first reload takes memory once, which is no growth under load
        _await_edit(server, 0)
        outcomes: Counter[str] = Counter()
        memory, start = [], time.perf_counter()
        refusals = edits = 0
        for outcome, tries in pool.map(partial(_insist, server, bodies, expected), range(requests)):
            outcomes[outcome] += 1
            refusals += tries
            if outcomes.total() % max(1, requests // 10) == 0:
                memory.append(round(server.megabytes()))
            if outcomes.total() % _EDIT_EVERY == 1 and _serves(server, edits):
                _save(table, own, edits := edits + 1)
        yield f"{requests:,} requests from {clients} clients in {time.perf_counter() - start:.0f} s"
    yield f"{edits - 1} edits of the knowledge were served meanwhile"
    yield from (f"{count:>7,} {outcome}" for outcome, count in outcomes.most_common())
    yield f"{refusals:,} times a client was told 503, and came back"
    yield f"the worker's MiB after each tenth: {' '.join(map(str, memory))}"
    faults = sorted(outcomes.keys() - _SOUND)
    if max(memory) > _FLAT * max(memory[:2]):
        faults.append("memory grew")
    if edits < 2 and requests >= 10 * _EDIT_EVERY:
        faults.append("no edit was served")
    if faults:
        raise UserError(f"the load test failed: {', '.join(faults)}")


def _await_edit(server: LocalServer, version: int) -> None:
    deadline = time.monotonic() + 60
    while not _serves(server, version):
        if time.monotonic() > deadline:
            raise UserError("the load test failed: no edit was served")
        time.sleep(0.1)


def _save(table: Path, rows: list[dict[str, Any]], version: int) -> None:
    edited = {"question": _EDITED, "answer": f"第 {version} 版"}
    table.write_text("".join(json.dumps(each) + "\n" for each in [*rows, edited]), "ascii")


def _serves(server: LocalServer, version: int) -> bool:
    with suppress(_Busy):
        body = {"messages": [{"role": "user", "content": _EDITED}]}
        return _reply(server, body) == f"第 {version} 版"
    return False


def _insist(
    server: LocalServer, bodies: list[dict[str, Any]], expected: list[str], number: int
) -> tuple[str, int]:
    """A request's outcome, and how often the server was too busy for it."""
    for tries in range(_TRIES):
        try:
            return _visit(server, bodies, expected, number), tries
        except _Busy as busy:
            time.sleep(*busy.args)
        except (OSError, HTTPException, KeyError) as error:
            return repr(error), tries
    return "always busy", _TRIES


def _visit(
    server: LocalServer, bodies: list[dict[str, Any]], expected: list[str], number: int
) -> str:
    chance = random.Random(number)
    which, habit = chance.randrange(len(bodies)), chance.random()
    if habit < 0.1:
        with server.post(chance.choice(_MALFORMED)) as response:
            return f"refused with {response.status}"
    if habit < 0.2:
        with server.post(bodies[which] | {"stream": True}) as response:
            _check(response)
            return "left early"
    reply = _reply(server, bodies[which] | {"stream": habit < 0.6})
    return "right reply" if reply == expected[which] else "wrong reply"


def _reply(server: LocalServer, body: dict[str, Any]) -> str:
    with server.post(body) as response:
        _check(response)
        if body.get("stream"):
            return "".join(
                each["choices"][0]["delta"].get("content", "") for each in chunks_of(response)
            )
        return str(json.load(response)["choices"][0]["message"]["content"])


def _check(response: HTTPResponse) -> None:
    if response.status == 503:
        raise _Busy(int(response.headers["Retry-After"]))
    if response.status != 200:
        raise HTTPException(f"status {response.status}")
