"""A question with what was said before it."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.greetings import greeting_in
from app.questions import shortened
from app.reply import Exchange
from config.chat import MAX_MESSAGES


def new_chat_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Chat:
    question: str
    history: Sequence[Exchange] = ()
    id: str = field(default_factory=new_chat_id)  # ties its turns together in the chat log

    def recent(self, count: int) -> list[Exchange]:
        """The last exchanges, without hellos and thanks."""
        last = self.history[-MAX_MESSAGES // 2 :]
        said = [each for each in last if each.question.strip() and not greeting_in(each.question)]
        return [
            Exchange(shortened(each.question), shortened(each.answer))
            for each in said[max(0, len(said) - count) :]
        ]
