"""The one path from a question to a reply: guard, match, write, check."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from pathlib import Path

from app.chat import Chat
from app.chat_log import ChatLog
from app.checkpoint import Checkpoint
from app.engine.engine import Engine
from app.engine.request import never
from app.engine.runner import make_runner
from app.greetings import greeting_in
from app.grounding.calibrate import calibration_of
from app.knowledge.live import Knowledge
from app.matching.matcher import Matcher
from app.matching.reading import cue
from app.matching.sources import load_matcher
from app.model import Model, needed, open_checkpoint
from app.plan import Compose, Fixed, Offer, Plan, Say
from app.questions import checked_question, shortened
from app.reply import Exchange, Reply, whole
from app.safety.guard import Guard, Verdict
from app.safety.script import normalised
from app.safety.triage import Triage
from app.writing.replies import ReplyWriter
from config.chat import AssistantSettings, ReplySettings
from config.messages import Messages
from config.settings import changed

_AT_ONCE = 8  # questions of a file that are answered together
_SUBJECT_LASTS = 12  # exchanges


def start_engine(checkpoint: Checkpoint, settings: AssistantSettings) -> Engine:
    runner = make_runner(checkpoint.shape, checkpoint.weights(), settings)
    return Engine(runner, checkpoint.vocabulary.end_id, checkpoint.vocabulary.unspoken_ids)


def calibrate(model: Path) -> None:
    """Store a checkpoint's calibration, so that its first chat need not wait for it."""
    checkpoint = Checkpoint.open(model)
    if checkpoint.index is not None:
        calibration_of(checkpoint, checkpoint.index)


class Assistant:
    """Keeps nothing of any chat, so any number of threads may share one."""

    def __init__(
        self, checkpoint: Checkpoint | None, triage: Triage, settings: AssistantSettings
    ) -> None:
        self._settings = settings
        self.messages = Messages.load(settings.messages, bool(settings.knowledge))
        self.guard = Guard(triage, self.messages)
        self.log = None if settings.chat_log is None else ChatLog(settings.chat_log)
        index = checkpoint.index if checkpoint else None
        self.calibration = calibration_of(checkpoint, index) if checkpoint and index else None
        self._matcher = load_matcher(checkpoint, self.calibration, settings)
        self.knowledge: Knowledge | None = None
        self.model: Model | None = None
        try:
            if settings.knowledge:
                self.knowledge = Knowledge(settings.knowledge, settings.encoder)
            if checkpoint:
                self.model = Model(checkpoint, start_engine(checkpoint, settings))
        except BaseException:  # each has a thread, and a server outlives a failed reload
            self.close()
            raise

    @classmethod
    def load(
        cls,
        model: Path | str | None = None,
        settings: AssistantSettings | None = None,
        **changes: object,
    ) -> "Assistant":
        """A keyword changes one of the settings."""
        settings = changed(settings or AssistantSettings(), changes)
        checkpoint = open_checkpoint(None if model is None else Path(model), settings)
        return cls(checkpoint, Triage.load(settings), settings)

    def __enter__(self) -> "Assistant":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def checkpoint(self) -> Checkpoint:
        return needed(self.model).checkpoint

    @property
    def engine(self) -> Engine:
        return needed(self.model).engine

    @property
    def matcher(self) -> Matcher:
        if self.knowledge is None:
            return self._matcher
        shelf = self.knowledge.shelf
        return Matcher([shelf], shelf.lexicon, self._matcher)

    def close(self) -> None:
        if self.knowledge:
            self.knowledge.close()
        if self.model:
            self.model.engine.close()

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
        chat = Chat(question, history)
        yield from self.answer(chat, self.guard.review(chat), settings, cancelled, stop)

    def answer(
        self,
        chat: Chat,
        verdict: Verdict,
        settings: ReplySettings | None = None,
        cancelled: Callable[[], bool] = never,
        stop: Sequence[str] = (),
    ) -> Generator[str | Reply, None, None]:
        """As `stream`, for a caller that has asked the guard already."""
        settings = settings or ReplySettings()
        if not settings.raw and (card := self.guard.card(chat, verdict)):
            yield (reply := self._with_own_answer(card, verdict)).answer
        else:
            chat = replace(chat, question=checked_question(chat.question))
            plan = self._plan(chat, verdict, settings)
            writer = ReplyWriter(self.model, self.guard, chat, verdict, settings, cancelled, stop)
            reply = self.guard.marked((yield from writer.write(plan)), verdict)
        if self.log:
            self.log.record(reply, chat, self._was_suggested(chat, reply, settings))
        yield reply

    def sureness(self, question: str, settings: ReplySettings) -> float:
        """The confidence of the answer that a question would get, or 0 if it would get none."""
        verdict = self.guard.review(chat := Chat(question))
        plan = None if verdict.raised else self._plan(chat, verdict, settings)
        return plan.match.confidence if isinstance(plan, Say | Compose) and plan.match else 0

    def without_held_out(self) -> "Assistant":
        """For evaluation: it shares this one's engine, and can't find the validation records."""
        other = copy(self)
        checkpoint = self.model.checkpoint if self.model else None
        other._matcher = load_matcher(checkpoint, self.calibration, self._settings, False)
        return other

    def _plan(self, chat: Chat, verdict: Verdict, settings: ReplySettings) -> Plan:
        if settings.raw:
            return Compose(None)
        matcher = self.matcher
        fixed = self._fixed_message(chat.question)
        if fixed and not (self.knowledge and self._knows_better(fixed, chat.question)):
            return Fixed("greeting", fixed)
        # What is off topic is answered only if a source is sure of it by its own threshold.
        least = None if verdict.off_topic else settings.min_confidence
        match = matcher.match(_messages_of(chat, settings), least)
        if verdict.off_topic and not (match.sure and match.question.added is None):
            return Offer(match) if match.likely_knowledge else Fixed("off_topic", "off_topic")
        free = settings.writing == "free" and not settings.quote
        free &= not (match.sure and match.sure.shelf.basis == "knowledge")
        if verdict.after_crisis:
            # Nobody can know beforehand what the model would say.
            said = [each.record.answer for each in match.sure.chosen] if match.sure else []
            if not matcher.shelves or any(map(verdict.forbids, [chat.question, *said])):
                return Fixed("unsure", "no_medicine")
            free = False
        if not matcher.shelves or (free and (match.sure or settings.min_confidence == 0)):
            return Compose(match if matcher.shelves else None)
        return Say(match, match.sure.shelf, match.sure.chosen) if match.sure else Offer(match)

    def _fixed_message(self, question: str) -> str | None:
        if cue("handover", normalised(question)):
            return "handover" if self.messages.contact else "no_handover"
        return greeting_in(question)

    def _knows_better(self, fixed: str, question: str) -> bool:
        """With no contact to give, an operator's entry may well have one."""
        if fixed != "no_handover":
            return self.matcher.stored(question) is not None
        match = self.matcher.match([question])
        return bool(match.likely_knowledge or match.rankings[0].chosen)

    def _with_own_answer(self, card: Reply, verdict: Verdict) -> Reply:
        """If the operator wrote an answer to these very words, it follows the card."""
        own = self.matcher.stored(card.question) if self.knowledge else None
        if own is None or verdict.forbids(own.record.answer):
            return card
        answer = f"{card.answer}\n{own.record.answer}"
        return replace(card, answer=answer, sources=[own.record], basis="knowledge")

    def _was_suggested(self, chat: Chat, reply: Reply, settings: ReplySettings) -> bool:
        """Nothing of a chat is kept, so the turn before is matched again."""
        if not (chat.history and reply.sources and reply.sources[0].question == chat.question):
            return False
        before = Chat(shortened(chat.history[-1].question), chat.history[:-1])
        match = self.matcher.match(_messages_of(before, settings), settings.min_confidence)
        return chat.question in match.suggestions


def _messages_of(chat: Chat, settings: ReplySettings) -> list[str]:
    earlier = chat.recent(max(settings.history, _SUBJECT_LASTS) if settings.history else 0)
    return [*(each.question for each in earlier), chat.question]
