"""A crowd on loopback, with disconnects and malformed bodies among its requests."""

import json
import random
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPException
from pathlib import Path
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
_TRIES, _PAUSE = 60, 2  # seconds, as Retry-After says


def measure(model: Path, requests: int, clients: int) -> Iterator[str]:
    """Each reply is compared with the one that its question and seed got from an idle server."""
    bodies = [
        {
            "messages": [{"role": "user", "content": topic["questions"][0]}],
            "seed": seed,
            "max_tokens": 16,
        }
        for seed, topic in enumerate(starter_topics()[:_QUESTIONS])
    ]
    flags = ("--min-confidence", 0, "--candidates", 2)
    with local_server(model, *flags) as server, ThreadPoolExecutor(clients) as pool:
        expected = [_reply(server, body) for body in bodies]
        outcomes: Counter[str] = Counter()
        memory, start = [], time.perf_counter()
        refusals = 0
        for outcome, tries in pool.map(partial(_insist, server, bodies, expected), range(requests)):
            outcomes[outcome] += 1
            refusals += tries
            if outcomes.total() % max(1, requests // 10) == 0:
                memory.append(f"{server.megabytes():.0f}")
        yield f"{requests:,} requests from {clients} clients in {time.perf_counter() - start:.0f} s"
    yield from (f"{count:>7,} {outcome}" for outcome, count in outcomes.most_common())
    yield f"{refusals:,} times a client was told 503, and came back"
    yield f"the worker's MiB after each tenth: {' '.join(memory)}"
    if faults := sorted(outcomes.keys() - _SOUND):
        raise UserError(f"the load test failed: {', '.join(faults)}")


def _insist(
    server: LocalServer, bodies: list[dict[str, Any]], expected: list[str], number: int
) -> tuple[str, int]:
    """A request's outcome, and how often the server was too busy for it."""
    for tries in range(_TRIES):
        if (outcome := _visit(server, bodies, expected, number)) != "busy":
            return outcome, tries
        time.sleep(_PAUSE)
    return "always busy", _TRIES


def _visit(
    server: LocalServer, bodies: list[dict[str, Any]], expected: list[str], number: int
) -> str:
    chance = random.Random(number)
    which, habit = chance.randrange(len(bodies)), chance.random()
    try:
        if habit < 0.1:
            with server.post(chance.choice(_MALFORMED)) as response:
                return f"refused with {response.status}"
        if habit < 0.2:
            with server.post(bodies[which] | {"stream": True, "max_tokens": 200}) as response:
                return {200: "left early", 503: "busy"}.get(
                    response.status, f"status {response.status}"
                )
        reply = _reply(server, bodies[which] | {"stream": habit < 0.6})
    except (OSError, HTTPException, KeyError) as error:
        return type(error).__name__
    return (
        "right reply" if reply == expected[which] else reply if reply == "busy" else "wrong reply"
    )


def _reply(server: LocalServer, body: dict[str, Any]) -> str:
    with server.post(body) as response:
        if response.status == 503:
            return "busy"
        if body.get("stream"):
            return "".join(
                each["choices"][0]["delta"].get("content", "") for each in chunks_of(response)
            )
        return str(json.load(response)["choices"][0]["message"]["content"])
