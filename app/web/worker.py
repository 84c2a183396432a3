"""gunicorn's threaded worker, but a request that never finishes arriving can't hold a thread."""

import socket
import threading
import time
from contextlib import suppress
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

ARRIVAL_SECONDS = 20
MOST_ARRIVING = 256  # requests; one more cuts off the oldest


class Worker(ThreadWorker):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._deadlines: dict[socket.socket, float] = {}  # the oldest first
        self._deadlines_lock = threading.Lock()

    def handle(self, conn: Any) -> Any:
        with self._deadlines_lock:
            self._deadlines[conn.sock] = time.monotonic() + ARRIVAL_SECONDS
        self._cut_off()
        try:
            return super().handle(conn)
        finally:
            self.arrived(conn.sock)

    def arrived(self, connection: socket.socket) -> None:
        """The whole request has been read. Its reply may take as long as it needs."""
        with self._deadlines_lock:
            self._deadlines.pop(connection, None)

    def notify(self) -> None:
        """gunicorn calls this at least once a second."""
        super().notify()
        self._cut_off()

    def _cut_off(self) -> None:
        with self._deadlines_lock:
            for connection, deadline in list(self._deadlines.items()):
                if deadline > time.monotonic() and len(self._deadlines) <= MOST_ARRIVING:
                    return
                del self._deadlines[connection]
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)  # this wakes the thread that reads it
