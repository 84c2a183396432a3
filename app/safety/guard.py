"""The first step of every reply: is anyone in this chat in danger? All of that policy is here.

It needs no model and no source, so it works when they are busy or broken.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.chat import Chat
from app.greetings import greeting_in
from app.matching.lexicon import built_in_lexicon
from app.matching.reading import read
from app.questions import shortened
from app.reply import Alarm, Reply, Urgency
from app.safety.first_aid import aid_for
from app.safety.rules import says
from app.safety.triage import Level, Triage
from config.messages import Messages

ALARMS: tuple[Alarm, ...] = ("emergency", "crisis")
# Earlier messages that are judged again. Before those, an alarm is known by its card alone.
_JUDGED_AGAIN = 300
_CARD_OPENING = 30  # characters by which a card is known; the first release's have the same


@dataclass(frozen=True)
class Verdict:
    raised: Alarm | None = None  # by this message
    alarm: Alarm | None = None  # the latest anywhere in the chat
    after_crisis: bool = False
    aid: str | None = None  # the kind of first aid, if it is clear
    urgency: Urgency | None = None
    off_topic: bool = False

    def forbids(self, text: str) -> bool:
        """After a crisis nothing is said of medicines, lest it tell someone how to use them."""
        if not self.after_crisis:
            return False
        lexicon = built_in_lexicon()
        return says("medicine", text) or "drug" in map(lexicon.kind, read(text, lexicon).things)


@dataclass(frozen=True)
class Guard:
    triage: Triage
    messages: Messages

    def review(self, chat: Chat) -> Verdict:
        message, earlier = shortened(chat.question), list(self._earlier_alarms(chat))
        last = next((each.question for each in chat.recent(1)), None)
        level = self._level(message, last)
        # Steps are carried over only when asked for: any news may have made them wrong.
        asks_how = earlier[:1] == ["emergency"] and says("first_aid", message)
        raised = "emergency" if asks_how and level != "crisis" else _alarm_of(level)
        aid = aid_for(message) if raised else None
        if aid is None and asks_how and last:
            aid = aid_for(last)
        alarms = [raised, *earlier] if raised else earlier
        if greeting_in(message) and last and self._level(last) == "urgent":
            level = "urgent"
        return Verdict(
            raised,
            alarms[0] if alarms else None,
            "crisis" in alarms,
            aid,
            "today" if level == "urgent" and alarms[:1] != ["emergency"] else None,
            level == "off_topic",
        )

    def card(self, chat: Chat, verdict: Verdict) -> Reply | None:
        """The whole reply, if the message raises an alarm."""
        if verdict.raised is None:
            return None
        message, text = shortened(chat.question), self.messages.text
        lines = []
        if verdict.raised == "emergency" or says("acted", message):
            lines.append(text("emergency"))
            if verdict.aid and (steps := text(f"aid_{verdict.aid}")):
                lines += [text("until_help"), steps]
        if verdict.raised == "crisis":
            lines.append(text("crisis"))
        return self.marked(Reply(message, "\n".join(lines), verdict.raised, []), verdict)

    def reworded(self, message: str, verdict: Verdict) -> str:
        """A fixed message's text. After an alarm none may advise waiting, or lack the number."""
        greeting = message in ("hello", "thanks", "goodbye")
        if verdict.alarm is None:
            return self.messages.text("today_stands" if greeting and verdict.urgency else message)
        still_said = message in ("no_medicine", "handover", "no_handover")
        names = [] if greeting else [message if still_said else "cannot_answer"]
        names += ["emergency_stands"] * (verdict.alarm == "emergency")
        return "\n".join(map(self.messages.text, names + ["crisis_stands"] * verdict.after_crisis))

    def marked(self, reply: Reply, verdict: Verdict) -> Reply:
        """With the verdict in its fields, and before its other notices."""
        first = ["today"] if verdict.urgency else []
        first += [verdict.alarm] if verdict.alarm and reply.kind != verdict.raised else []
        notices = [*map(self.messages.text, [*first, "disclaimer"]), *reply.notices]
        return replace(reply, notices=notices, alarm=verdict.alarm, urgency=verdict.urgency)

    def _level(self, message: str, before: str | None = None) -> Level:
        # Every word of a greeting is known, so a goodbye is not taken for a farewell.
        if not message or greeting_in(message):
            return "routine"
        # A message with an illness of its own doesn't continue the one before.
        return self.triage.level(message, None if _names_a_condition(message) else before)

    def _earlier_alarms(self, chat: Chat) -> Iterator[Alarm]:
        """The latest first. A client may have dropped or rewritten our cards."""
        cards = {alarm: self.messages.text(alarm)[:_CARD_OPENING] for alarm in ALARMS[::-1]}
        for place, each in reversed(list(enumerate(chat.history))):
            if shown := [alarm for alarm, card in cards.items() if card in each.answer]:
                yield from shown
            elif len(chat.history) - place <= _JUDGED_AGAIN:
                before = shortened(chat.history[place - 1].question) if place else None
                if alarm := _alarm_of(self._level(shortened(each.question), before)):
                    yield alarm


def _alarm_of(level: Level) -> Alarm | None:
    return next((each for each in ALARMS if each == level), None)


def _names_a_condition(message: str) -> bool:
    lexicon = built_in_lexicon()
    return "condition" in map(lexicon.kind, read(message, lexicon).things)
