"""The one path from a question to a reply: triage, retrieve, generate, check."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from app.chat_log import ChatLog
from app.checkpoint import Checkpoint
from app.engine.engine import Engine
from app.engine.request import never
from app.engine.runner import make_runner
from app.greetings import greeting_in
from app.grounding.calibrate import calibration_of
from app.grounding.confidence import evidence_for
from app.grounding.support import Support, find_support
from app.questions import checked_question, tidied
from app.reply import Exchange, Reply, whole
from app.safety.triage import Triage
from app.writer import Writer
from config.chat import AssistantSettings, ReplySettings
from config.messages import Messages
from vocab.frame import frame_prompt

_AT_ONCE = 8  # questions of a file that are answered together


def start_engine(checkpoint: Checkpoint, settings: AssistantSettings) -> Engine:
    runner = make_runner(checkpoint.shape, checkpoint.weights(), settings)
    return Engine(runner, checkpoint.vocabulary.end_id, checkpoint.vocabulary.unspoken_ids)


def calibrate(model: Path) -> None:
    """Store a checkpoint's calibration, so that its first chat need not wait for it."""
    checkpoint = Checkpoint.open(model)
    if checkpoint.index is not None:
        with closing(start_engine(checkpoint, AssistantSettings(slots=1))) as engine:
            calibration_of(checkpoint, checkpoint.index, engine)


class Assistant:
    """Keeps nothing of any chat, so any number of threads may share one."""

    def __init__(self, checkpoint: Checkpoint, triage: Triage, settings: AssistantSettings) -> None:
        self.checkpoint, self._triage = checkpoint, triage
        self.messages = Messages.load(settings.messages)
        self._log = None if settings.chat_log is None else ChatLog(settings.chat_log)
        self.engine = start_engine(checkpoint, settings)
        index = checkpoint.index
        self.calibration = None if index is None else calibration_of(checkpoint, index, self.engine)

    @classmethod
    def load(cls, model: Path, settings: AssistantSettings | None = None) -> "Assistant":
        settings = settings or AssistantSettings()
        return cls(Checkpoint.open(model, settings.vocab), Triage.load(settings), settings)

    def close(self) -> None:
        self.engine.close()

    def reply(
        self, question: str, history: Sequence[Exchange] = (), settings: ReplySettings | None = None
    ) -> Reply:
        return whole(self.stream(question, history, settings))

    def reply_all(
        self, chats: Iterable[tuple[str, Sequence[Exchange]]], settings: ReplySettings | None = None
    ) -> Iterator[Reply]:
        """Replies in order, written in shared batches."""
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            yield from pool.map(lambda chat: self.reply(chat[0], chat[1], settings), chats)
        finally:
            pool.shutdown(cancel_futures=True)

    def stream(
        self,
        question: str,
        history: Sequence[Exchange] = (),
        settings: ReplySettings | None = None,
        cancelled: Callable[[], bool] = never,
        stop: Sequence[str] = (),
    ) -> Generator[str | Reply, None, None]:
        """The reply's text in pieces, then the whole `Reply`. A fixed message is never cut."""
        question, settings = checked_question(question), settings or ReplySettings()
        history = [
            Exchange(tidied(each.question), tidied(each.answer))
            for each in history
            if not greeting_in(each.question)
        ]
        reply, support = self._decide(question, history, settings)
        if reply.kind == "answer":
            prompt = self._prompt(question, history, settings)
            writer = Writer(
                self.engine, self.checkpoint.vocabulary, prompt, settings, support, cancelled, stop
            )
            yield from writer
            if writer.tokens or settings.raw:
                reply = replace(
                    reply,
                    answer=writer.text,
                    cut_short=writer.finish == "length",
                    prompt_tokens=len(prompt),
                    reply_tokens=len(writer.tokens),
                )
            else:  # no draft passed the checks
                reply = Reply(question, self.messages.text("unsure"), "unsure", reply.notices)
        if reply.kind != "answer":
            yield reply.answer
        if self._log:
            self._log.record(reply)
        yield reply

    def sureness(self, question: str, settings: ReplySettings) -> float:
        """The confidence of the answer that a question would get, or 0 if it would get none."""
        reply, _ = self._decide(question, [], settings)
        return reply.confidence if reply.kind == "answer" and reply.confidence is not None else 0

    def _decide(
        self, question: str, history: list[Exchange], settings: ReplySettings
    ) -> tuple[Reply, Support | None]:
        """A fixed reply, or an answer that lacks only its text."""
        text = self.messages.text
        notices = [text("disclaimer")]
        if not settings.raw and (greeting := greeting_in(question)):
            return Reply(question, text(greeting), "greeting", notices), None
        verdict = self._triage.verdict(question, [each.question for each in history])
        if verdict != "routine" and not settings.raw:
            return Reply(question, text(verdict), verdict, notices), None
        # An alarm stays in sight for the rest of the chat, whatever is asked next.
        said = {each.answer for each in history}
        notices[:0] = [
            text(kind) for kind in ("emergency", "crisis") if kind == verdict or text(kind) in said
        ]
        if settings.raw or self.calibration is None:
            return Reply(
                question, "", "answer", notices + ([] if settings.raw else [text("ungrounded")])
            ), None
        support, confidence = self._support(question, _recent(history, settings))
        threshold = (
            self.calibration.threshold
            if settings.min_confidence is None
            else settings.min_confidence
        )
        if confidence < threshold or (support is None and threshold > 0):
            return Reply(question, text("unsure"), "unsure", notices, confidence=confidence), None
        if support and settings.quote:
            support = support.lead_alone()
        department, sources = (support.department, support.sources) if support else (None, [])
        return Reply(question, "", "answer", notices, department, sources, confidence), support

    def _support(self, question: str, history: list[Exchange]) -> tuple[Support | None, float]:
        questions = [*(each.question for each in history), question]
        index = self.checkpoint.index
        support = None if index is None else find_support(index, questions)
        if support is None or self.calibration is None:
            return None, 0.0
        evidence = evidence_for(
            "\n".join(questions), support, self.engine, self.checkpoint.vocabulary
        )
        return support, self.calibration.confidence(evidence)

    def _prompt(self, question: str, history: list[Exchange], settings: ReplySettings) -> list[int]:
        vocabulary, positions = self.checkpoint.vocabulary, self.engine.positions
        earlier = _recent(history, settings) if self.checkpoint.multi_turn else []
        turns = [*(turn for each in earlier for turn in (each.question, each.answer)), question]
        limit = positions - min(settings.max_new_tokens, positions // 2)
        return frame_prompt([vocabulary.encode(turn) for turn in turns], vocabulary, limit)


def _recent(history: list[Exchange], settings: ReplySettings) -> list[Exchange]:
    return history[max(0, len(history) - settings.history) :]
