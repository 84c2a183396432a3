"""Questions to suggest to a new visitor: short ones from the corpus that the model is surest of."""

import random

from app.assistant import Assistant
from config.chat import ReplySettings

_SHOWN = 4
_TRIED = 16
_LOOKED_AT = 2000
_LENGTHS = range(7, 20)
_ENGLISH_LENGTHS = range(15, 50)


def example_questions(assistant: Assistant, settings: ReplySettings) -> list[str]:
    if (index := assistant.checkpoint.index) is None:
        return []
    rows = random.Random(0).sample(range(len(index)), min(_LOOKED_AT, len(index)))
    by_answer = {
        record.answer: record.question
        for record in map(index.__getitem__, rows)
        if len(record.question) in (_ENGLISH_LENGTHS if record.question.isascii() else _LENGTHS)
    }
    sure = {each: assistant.sureness(each, settings) for each in list(by_answer.values())[:_TRIED]}
    return [each for each in sorted(sure, key=lambda each: -sure[each]) if sure[each] > 0][:_SHOWN]
