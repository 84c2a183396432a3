"""A real `xiaoyi serve` on a free loopback port, and a small client for it."""

import json
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

import psutil

from config.errors import UserError
from scripts.child import start_command

_PATIENCE = 120  # seconds, after which a request counts as hung


@dataclass(frozen=True)
class LocalServer:
    port: int
    process: "subprocess.Popen[str]"

    @contextmanager
    def post(self, body: bytes | dict[str, Any]) -> Iterator[HTTPResponse]:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with closing(HTTPConnection("127.0.0.1", self.port, _PATIENCE)) as connection:
            connection.request("POST", "/v1/chat/completions", data)
            with connection.getresponse() as response:
                yield response

    def megabytes(self) -> float:
        """The worker's resident memory."""
        return float(psutil.Process(self.process.pid).children()[0].memory_info().rss / 2**20)


def chunks_of(response: HTTPResponse) -> Iterator[dict[str, Any]]:
    return (json.loads(line[6:]) for line in response if line.startswith(b"data: {"))


def local_server(model: Path | None, *flags: object) -> AbstractContextManager[LocalServer]:
    words = [*([model] if model else []), "--port", 0, *flags]
    return serving(start_command("serve", *words, stderr=subprocess.PIPE, encoding="utf-8"))


@contextmanager
def serving(process: "subprocess.Popen[str]") -> Iterator[LocalServer]:
    """Wait for a server to name its address on its piped standard error, and stop it afterwards."""
    with process:
        try:
            said = ""
            while not (address := re.search(r"127\.0\.0\.1:(\d+)/", said)):
                if not (line := process.stderr.readline() if process.stderr else ""):
                    raise UserError(f"the server did not start: {said}")
                said += line
            relay = threading.Thread(target=shutil.copyfileobj, args=(process.stderr, sys.stderr))
            relay.start()
            yield LocalServer(int(address[1]), process)
        finally:
            process.terminate()
        relay.join()
