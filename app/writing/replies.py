"""Each kind of plan to its text, in pieces, and then to the whole `Reply`."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace

from app.chat import Chat
from app.grounding.support import Support
from app.matching.matcher import DEPARTMENT, SUGGESTIONS
from app.matching.passages import Passage, sentences_of
from app.model import Model, needed
from app.plan import Compose, Fixed, Offer, Plan, Say
from app.reply import Reply
from app.safety.guard import Guard, Verdict
from app.writer import Writer
from app.writing.cutting import before_stop, within
from app.writing.faithful import sampled, tellings_of
from config.chat import ReplySettings
from config.messages import Messages

Pieces = Generator[str, None, Reply]


@dataclass(frozen=True)
class ReplyWriter:
    """For one reply."""

    model: Model | None
    guard: Guard
    chat: Chat
    verdict: Verdict
    settings: ReplySettings
    cancelled: Callable[[], bool]
    stop: Sequence[str]

    @property
    def messages(self) -> Messages:
        return self.guard.messages

    def write(self, plan: Plan) -> Pieces:
        match plan:
            case Fixed(kind, message):
                reply = Reply(
                    self.chat.question, self.guard.reworded(message, self.verdict), kind, []
                )
            case Offer():
                reply = self._offer(plan)
            case Say():
                reply = self._say(plan)
            case Compose():
                return (yield from self._compose(plan))
        yield from [reply.answer] if reply.kind != "answer" else _in_sentences(reply.answer)
        return reply

    def _offer(self, plan: Offer) -> Reply:
        suggestions = self._offerable(plan.match.suggestions if plan.match else ())
        lines = [self.guard.reworded("offer" if suggestions else "unsure", self.verdict)]
        if self.messages.contact and not self.verdict.alarm:
            lines.append(self.messages.text("handover"))
        return Reply(
            self.chat.question,
            "\n".join(lines),
            "unsure",
            [],
            confidence=plan.match.confidence if plan.match else None,
            suggestions=suggestions,
            match=plan.match,
        )

    def _say(self, plan: Say) -> Reply:
        settings, model = self.settings, self.model
        passages = [each.passage for each in plan.options]
        if settings.quote:
            passages = [Passage.whole(plan.options[0].record.answer)]
        tellings = tellings_of(passages)
        telling, prompt = tellings[0], []
        if model:
            # It only chooses here, so it is spared the earlier turns.
            prompt = model.prompt(self.chat.question, (), settings.max_new_tokens)
            vocabulary = model.checkpoint.vocabulary
            telling = sampled(tellings, model.engine, vocabulary, prompt, settings, self.cancelled)
        option = plan.options[telling.passage]
        whole = before_stop(
            self._introduced(telling.text, option.record.department, plan), self.stop
        )
        text = whole
        if settings.max_source_tokens is not None:
            text = within(whole, settings.max_source_tokens, self._tokens_in)
        notices = ["forum"] * plan.shelf.forum + ["unreviewed"] * (plan.shelf.basis == "handbook")
        notices += ["cut"] * (text != whole)
        asked = {each.question for each in self.chat.history}
        return Reply(
            self.chat.question,
            text,
            "answer",
            list(map(self.messages.text, notices)),
            option.record.department or None,
            [option.record],
            option.confidence,
            len(prompt),
            self._tokens_in(text),
            cut_short=text != whole,
            basis=plan.shelf.basis,
            suggestions=self._offerable(
                each for each in plan.match.suggestions if each not in asked
            ),
            match=plan.match,
        )

    def _offerable(self, questions: Iterable[str]) -> list[str]:
        return [each for each in questions if not self.verdict.forbids(each)][:SUGGESTIONS]

    def _tokens_in(self, text: str) -> int:
        """With no model, a character is a token."""
        return len(self.model.checkpoint.vocabulary.encode(text) if self.model else text)

    def _introduced(self, text: str, department: str, plan: Say) -> str:
        lines = [text]
        if plan.shelf.forum and not self.settings.quote:
            lines = [self.messages.text("similar_case"), text]
        if department and plan.match.question.asked == {DEPARTMENT}:
            heard = any(text in each.answer for each in self.chat.history)
            where = self.messages.text("department").replace("{department}", department)
            lines = [where] if heard else [where, *lines]
        return "\n".join(lines)

    def _compose(self, plan: Compose) -> Pieces:
        settings, match, model = self.settings, plan.match, needed(self.model)
        index, vocabulary = model.checkpoint.index, model.checkpoint.vocabulary
        support = Support.of(match.sure, index) if match and match.sure else None
        history = self.chat.recent(settings.history)
        prompt = model.prompt(self.chat.question, history, settings.max_new_tokens)
        writer = Writer(
            model.engine, vocabulary, prompt, settings, support, self.cancelled, self.stop
        )
        yield from writer
        if not (writer.tokens or settings.raw):  # no draft passed the checks
            unsure = yield from self.write(Offer(None))
            return replace(unsure, match=match, failed_checks=writer.failed_checks)
        notices = ["own_words"] + ["cut"] * writer.broke_off
        notices += ["ungrounded"] * (match is None and not settings.raw)
        return Reply(
            self.chat.question,
            writer.text,
            "answer",
            list(map(self.messages.text, notices)),
            support.department if support else None,
            support.sources if support else [],
            match.confidence if match else None,
            len(prompt),
            len(writer.tokens),
            cut_short=writer.finish == "length",
            basis="model",
            match=match,
            failed_checks=writer.failed_checks,
        )


def _in_sentences(text: str) -> list[str]:
    pieces = sentences_of(text)
    return pieces if "".join(pieces) == text else [text]
