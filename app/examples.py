"""Questions to suggest to a new visitor. Each is one that gets an answer."""

import logging
import random
from collections.abc import Sequence
from itertools import islice

from app.assistant import Assistant
from config.chat import ReplySettings

log = logging.getLogger("xiaoyi")

_SHOWN = 4
_TRIED = 16
_LOOKED_AT = 2000
_LENGTHS = range(7, 20)
_ENGLISH_LENGTHS = range(15, 50)


def example_questions(assistant: Assistant, settings: ReplySettings) -> list[str]:
    """The operator's own, or else a few that suit the first source."""
    if not (own := assistant.messages.examples):
        answered = (each for each in _candidates(assistant) if assistant.sureness(each, settings))
        return list(islice(answered, _SHOWN))
    unanswered = [each for each in own if not assistant.sureness(each, settings)]
    for each in unanswered:
        log.warning("the example %r gets no answer, so the page leaves it out", each)
    return [each for each in own if each not in unanswered]


def _candidates(assistant: Assistant) -> Sequence[str]:
    if assistant.knowledge:
        entries = sorted(assistant.knowledge.shelf.entries, key=lambda each: each.passage)
        spread = entries[:: max(1, sum(not each.passage for each in entries) // _SHOWN)]
        return [each.records[0].question for each in spread[:_TRIED]]
    if any(each.basis == "handbook" for each in assistant.matcher.shelves):
        return assistant.messages.complaints
    if (index := assistant.checkpoint.index) is None:
        return []
    rows = random.Random(0).sample(range(len(index)), min(_LOOKED_AT, len(index)))
    by_answer = {
        record.answer: record.question
        for record in map(index.__getitem__, rows)
        if len(record.question) in (_ENGLISH_LENGTHS if record.question.isascii() else _LENGTHS)
    }
    return list(by_answer.values())[:_TRIED]
