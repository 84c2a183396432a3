"""What the routes share: the assistant, loaded after the fork, and the queue in front of it."""

import logging
import select
import socket
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from copy import copy as copy_of
from pathlib import Path

from flask import current_app, request
from werkzeug.exceptions import ServiceUnavailable, TooManyRequests

from app.assistant import Assistant
from app.chat import Chat
from app.chat_log import ChatLog
from app.checkpoint import Checkpoint
from app.engine.engine import Engine
from app.engine.request import never
from app.examples import example_questions
from app.model import needed, open_checkpoint
from app.reply import Exchange, Reply
from app.safety.guard import Guard, Verdict
from app.safety.triage import Triage
from app.web.metrics import Metrics
from app.web.rate_limit import RateLimit
from app.web.versions import Versions
from config.chat import ReplySettings, WebSettings
from config.errors import UserError, cause_of
from config.messages import Messages

log = logging.getLogger("xiaoyi")

_RETRY_SECONDS = 2
_PEEK_NOW = socket.MSG_PEEK | socket.MSG_DONTWAIT


class LoadFailure(Exception):
    """A fault for the operator to mend. A visitor gets a 500, and learns nothing of it."""


class Service:
    def __init__(self, model: Path | None, settings: WebSettings) -> None:
        self.settings = settings
        self.checkpoint = open_checkpoint(model, settings.assistant)
        self._versions = Versions(model, settings.assistant.vocab) if model else None
        if self.checkpoint is None and settings.reply.writing == "free":
            needed(None)
        self.messages = Messages.load(
            settings.assistant.messages, bool(settings.assistant.knowledge)
        )
        self.metrics = Metrics(lambda: self.engine)
        self.guard = Guard(Triage.load(settings.assistant), self.messages)
        self._assistant: Assistant | None = None
        self._loading, self._reloading = threading.Lock(), threading.Lock()
        self._places = threading.Semaphore(settings.server.max_requests)
        a_minute = settings.server.rate_limit
        self._rate_limit = RateLimit(a_minute) if a_minute else None
        self._examples: tuple[object, list[str]] | None = None  # with the knowledge they are of

    def load(self) -> Assistant:
        with self._loading:
            if self._assistant is None:
                try:
                    with self._versions.current() if self._versions else nullcontext() as copy:
                        self._assistant = self._started(copy)
                except (UserError, OSError) as error:
                    raise LoadFailure(cause_of(error)) from None
            return self._assistant

    def reload(self) -> None:
        """Move to MODEL as it is now, or else keep the old. Replies in flight end with theirs."""
        if self._versions is None:
            log.info("there is no MODEL to reload; knowledge follows its files by itself")
            return
        with self._reloading:
            try:
                old = self.load()
                with self._versions.newest() as copy:
                    new = self._started(copy)
            except Exception as error:  # whatever it is, the old one must go on
                cause = cause_of(error) if isinstance(error, UserError | OSError) else repr(error)
                log.warning("%s; the old model still serves", cause)
                return
            self._assistant, self._examples = new, None
            # In a thread, since the engine's own may be the one that lets go of it last.
            closer = threading.Thread(target=copy_of(old).close, daemon=True)
            weakref.finalize(old, closer.start).atexit = False
            log.info("now serving the new model (%s)", self.description)

    def _started(self, checkpoint: Checkpoint | None) -> Assistant:
        return Assistant(checkpoint, self.guard.triage, self.settings.assistant)

    @property
    def engine(self) -> Engine | None:
        """If there is a model, and it is loaded."""
        return self._assistant.model.engine if self._assistant and self._assistant.model else None

    @property
    def description(self) -> str:
        return self.engine.description if self.engine else "no model"

    @property
    def examples(self) -> list[str]:
        assistant = self.load()
        version = assistant.knowledge.shelf if assistant.knowledge else assistant
        if self._examples is None or self._examples[0] is not version:
            self._examples = version, example_questions(assistant, self.settings.reply)
        return self._examples[1]

    def count_visitor(self, purpose: str) -> None:
        if self._rate_limit and (seconds := self._rate_limit.wait(purpose)):
            raise TooManyRequests(self.messages.text("too_fast"), retry_after=seconds)

    @contextmanager
    def place(self) -> Iterator[None]:
        """A place in the queue, or at once a 429 or a 503."""
        self.count_visitor("question")
        if not self._places.acquire(blocking=False):
            raise ServiceUnavailable(self.messages.text("busy"), retry_after=_RETRY_SECONDS)
        try:
            with self.metrics.in_progress.track_inprogress():
                yield
        finally:
            self._places.release()

    def answer(
        self, chat: Chat, verdict: Verdict, settings: ReplySettings, stop: Sequence[str] = ()
    ) -> Generator[str | Reply, None, None]:
        """The stream for this request's client. It may be read after the route returns."""
        pieces = self.load().answer(chat, verdict, settings, _client_left(), stop)
        return self.metrics.measured(pieces, time.monotonic())

    def stream(
        self,
        question: str,
        history: Sequence[Exchange],
        settings: ReplySettings,
        stop: Sequence[str] = (),
    ) -> Generator[str | Reply, None, None]:
        """As `answer`, for a caller that has not asked the guard."""
        chat = Chat(question, history)
        return self.answer(chat, self.guard.review(chat), settings, stop)

    def card(self, chat: Chat, verdict: Verdict) -> Generator[str | Reply, None, None] | None:
        """The stream of an alarm, if there is one. It waits for no queue and no model."""
        if (reply := self.guard.card(chat, verdict)) is None:
            return None
        if self._assistant is not None:
            return self.answer(chat, verdict, self.settings.reply)
        if (path := self.settings.assistant.chat_log) is not None:
            with suppress(OSError):  # loading the assistant names the fault
                ChatLog(path).record(reply, chat)
        return self.metrics.measured((each for each in (reply.answer, reply)), time.monotonic())


def service() -> Service:
    found: Service = current_app.extensions["xiaoyi"]
    return found


def _client_left() -> Callable[[], bool]:
    """WSGI tells of a closed connection only at the next write, which may be a whole reply away."""
    connection = request.environ.get("gunicorn.socket")
    if connection is None:
        return never
    poller = select.poll()
    poller.register(connection, select.POLLIN)

    def left() -> bool:
        try:
            # The plain socket's recv, since a TLS one takes no flags.
            return bool(poller.poll(0)) and not socket.socket.recv(connection, 1, _PEEK_NOW)
        except BlockingIOError:
            return False
        except OSError:
            return True

    return left
