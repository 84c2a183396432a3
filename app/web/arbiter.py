"""gunicorn's master process, but SIGHUP reloads the model, and it ends with its terminal."""

import os
import signal
import time
from typing import Any

from gunicorn import arbiter

RELOAD = signal.SIGUSR2  # to the worker, which a closing terminal sends SIGHUP too
_JUST_NOW = 5  # seconds


class Arbiter(arbiter.Arbiter):
    def __init__(self, app: Any) -> None:
        super().__init__(app)
        self._under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        self._terminal_seen = float("-inf")

    def manage_workers(self) -> None:
        """gunicorn calls this at least once a second."""
        if _has_terminal():
            self._terminal_seen = time.monotonic()
        super().manage_workers()

    def handle_hup(self) -> None:
        """SIGHUP is both an operator's "reload" and a closing terminal's last word."""
        just_lost = time.monotonic() - self._terminal_seen < _JUST_NOW and not _has_terminal()
        if not just_lost:
            self.kill_workers(RELOAD)
        elif not self._under_nohup:
            self.handle_term()


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True
