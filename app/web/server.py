"""Running the application under gunicorn: one process for the engine, and a thread a request."""

import ipaddress
import logging
import signal
import socket
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from flask import Flask, request
from gunicorn.app.base import BaseApplication

from app.web.arbiter import RELOAD, Arbiter
from app.web.factory import create_app
from app.web.service import LoadFailure
from app.web.worker import MOST_ARRIVING, Worker
from config.chat import ServerSettings, WebSettings
from config.errors import UserError

log = logging.getLogger("xiaoyi")

_SPARE_THREADS = 16  # to refuse requests and answer /healthz while the queue is full
_IDLE_CONNECTIONS = 256  # more would pass the usual limit of 1,024 open files
_BOOT_NOISE = (
    "Worker failed to boot",
    "Shutting down",
    f"exited with code {Arbiter.WORKER_BOOT_ERROR}",
)


def serve(model: Path | None, given: Mapping[str, object]) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    settings = WebSettings.of(given).server
    with listen(settings) as listener:
        app = create_app(model, given)
        host, port = listener.getsockname()[:2]
        if settings.api_key is None and not ipaddress.ip_address(host).is_loopback:
            log.warning(
                "listening beyond loopback with no API key: anyone who reaches port %d can chat",
                port,
            )
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        _Gunicorn(app, listener.detach(), url, settings).run()


def listen(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UserError(
            f"cannot listen on {settings.host}:{settings.port} ({cause}); "
            "give another --port or --host"
        ) from None


class _Gunicorn(BaseApplication):
    def __init__(self, app: Flask, listener: int, url: str, settings: ServerSettings) -> None:
        self._app, self._url = app, url
        threads = settings.max_requests + MOST_ARRIVING + _SPARE_THREADS
        self._options = {
            "bind": f"fd://{listener}",
            "workers": 1,  # whatever WEB_CONCURRENCY says: each would load the model
            "worker_class": Worker,
            "threads": threads,
            "worker_connections": threads + _IDLE_CONNECTIONS,
            "timeout": 600,  # a first start may have to calibrate
            "graceful_timeout": 120,
            "loglevel": "warning",
            "control_socket_disable": True,
            "post_worker_init": self._load_model,
        }
        logging.getLogger("gunicorn.error").addFilter(
            lambda record: not any(noise in record.getMessage() for noise in _BOOT_NOISE)
        )
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app

    def run(self) -> None:
        Arbiter(self).run()

    def _load_model(self, worker: Worker) -> None:
        # After the guards, which read the body.
        self._app.before_request(lambda: worker.arrived(request.environ["gunicorn.socket"]))
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the master decides what a hangup means
        service = self._app.extensions["xiaoyi"]
        signal.signal(
            RELOAD, lambda *_: threading.Thread(target=service.reload, daemon=True).start()
        )
        try:
            service.load()
        except LoadFailure as error:
            log.error("Error: %s", error)
            sys.exit(Arbiter.WORKER_BOOT_ERROR)
        log.info("小医 is at %s (%s). Ctrl-C stops it.", self._url, service.description)
