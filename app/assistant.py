"""The one path from a question to a reply: triage, retrieve, generate, check."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from app.reply import Exchange, Kind, Reply
from app.safety.triage import Triage
from app.writer import Writer
from config.chat import MAX_MESSAGE, AssistantSettings, ReplySettings
from config.errors import UserError
from config.messages import Messages
from data_preprocess.plain import without_controls
from vocab.frame import frame_prompt

_AT_ONCE = 8  # questions of a file that are answered together


def start_engine(checkpoint: Checkpoint, settings: AssistantSettings) -> Engine:
    runner = make_runner(checkpoint.shape, checkpoint.weights(), settings)
    return Engine(runner, checkpoint.vocabulary.end_id, checkpoint.vocabulary.unspoken_ids)


def checked_question(text: str) -> str:
    if len(text) > MAX_MESSAGE:
        raise UserError(f"问题太长了：有 {len(text)} 个字，最多 {MAX_MESSAGE} 个字。")
    if not (question := _typed(text)):
        raise UserError("问题是空的，请先输入内容。")
    return question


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

    def reply(self, question: str, history: Sequence[Exchange] = (), settings: ReplySettings | None = None) -> Reply:
        return next(each for each in self.stream(question, history, settings) if isinstance(each, Reply))

    def reply_all(
        self, chats: Iterable[tuple[str, Sequence[Exchange]]], settings: ReplySettings | None = None
    ) -> Iterator[Reply]:
        """Replies in order, written in shared batches."""
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            yield from pool.map(lambda chat: self.reply(*chat, settings), chats)
        finally:
            pool.shutdown(cancel_futures=True)

    def stream(
        self,
        question: str,
        history: Sequence[Exchange] = (),
        settings: ReplySettings | None = None,
        cancelled: Callable[[], bool] = never,
    ) -> Generator[str | Reply, None, None]:
        """The reply's text in pieces, then the whole `Reply`."""
        history = [Exchange(_typed(each.question), _typed(each.answer)) for each in history]
        reply = yield from self._answer(checked_question(question), history, settings or ReplySettings(), cancelled)
        if reply.kind != "answer":
            yield reply.answer
        if self._log:
            self._log.record(reply)
        yield reply

    def _answer(
        self, question: str, history: list[Exchange], settings: ReplySettings, cancelled: Callable[[], bool]
    ) -> Generator[str, None, Reply]:
        notices = [self.messages.text("disclaimer")]

        def fixed(kind: Kind, message: str | None = None) -> Reply:
            return Reply(question, self.messages.text(message or kind), kind, notices)

        history = [each for each in history if not greeting_in(each.question)]
        greeting = greeting_in(question)
        verdict = "routine" if greeting else self._triage.verdict(question, [each.question for each in history])
        history = history[max(0, len(history) - settings.history) :]
        support, confidence = None, None
        if verdict in ("emergency", "crisis") and settings.raw:
            notices.insert(0, self.messages.text(verdict))
        if not settings.raw:
            if greeting:
                return fixed("greeting", greeting)
            if verdict != "routine":
                return fixed(verdict)
            if self.calibration is None:
                notices.append(self.messages.text("ungrounded"))
            else:
                support, confidence = self._support(question, history)
                threshold = self.calibration.threshold if settings.min_confidence is None else settings.min_confidence
                if confidence < threshold or (support is None and threshold > 0):
                    return replace(fixed("unsure"), confidence=confidence)

        prompt = self._prompt(question, history, settings)
        writer = Writer(self.engine, self.checkpoint.vocabulary, prompt, settings, support, cancelled)
        yield from writer
        if not writer.text and not settings.raw:
            return replace(fixed("unsure"), confidence=confidence)
        return Reply(
            question,
            writer.text,
            "answer",
            notices,
            department=support.department if support else None,
            sources=support.sources if support else [],
            confidence=confidence,
            prompt_tokens=len(prompt),
            reply_tokens=len(writer.tokens),
            cut_short=writer.finish == "length",
        )

    def _support(self, question: str, history: list[Exchange]) -> tuple[Support | None, float]:
        questions = [*(each.question for each in history), question]
        index = self.checkpoint.index
        support = None if index is None else find_support(index, questions)
        if support is None or self.calibration is None:
            return None, 0.0
        evidence = evidence_for("\n".join(questions), support, self.engine, self.checkpoint.vocabulary)
        return support, self.calibration.confidence(evidence)

    def _prompt(self, question: str, history: list[Exchange], settings: ReplySettings) -> list[int]:
        vocabulary, positions = self.checkpoint.vocabulary, self.engine.positions
        earlier = history if self.checkpoint.multi_turn else []
        turns = [*(turn for each in earlier for turn in (each.question, each.answer)), question]
        limit = positions - min(settings.max_new_tokens, positions // 2)
        return frame_prompt([vocabulary.encode(turn) for turn in turns], vocabulary, limit)


def _typed(text: str) -> str:
    return without_controls(text).strip()
