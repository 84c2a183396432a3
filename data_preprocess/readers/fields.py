"""A row or JSON record to a dialogue. Its fields are found by name, never by position."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue, Filing
from data_preprocess.readers.names import bare, folded, names_for
from data_preprocess.readers.speakers import SPEAKERS, Line, turns_of, turns_of_lines

_FILING = ("key", "category", "enabled", "disabled", "state", "corrects")
_SPEAKER_KEYS = ("role", "from", "speaker")
_TEXT_KEYS = ("content", "value", "text", "utterance", "sentence")
_NO_TEXT = frozenset(("无", "暂无", "nan", "null", "none", "n/a"))
_BETWEEN_WORDINGS = re.compile(r"[|｜;；\n]|##")
_BETWEEN_QUESTIONS = re.compile(r"(?<=[?？])[\s,，、/]+")


class BadRecord(Exception):
    """One record is not shaped as its keys promise."""


@dataclass(frozen=True)
class Layout:
    """Which of a header's names hold what."""

    question: list[str]
    answer: list[str]
    department: list[str]
    conversation: list[str]
    history: list[str]
    filing: dict[str, list[str]] = field(default_factory=dict)  # an FAQ's columns, by their roles

    @classmethod
    def of(cls, names: Sequence[str], columns: Columns) -> "Layout":
        def named(*roles: str, chosen: str | None = None) -> list[str]:
            if chosen is not None:
                return [name for name in names if folded(chosen) in (folded(name), bare(name))]
            return [name for each in names_for(*roles) for name in names if bare(name) == each]

        answer = named("answer", chosen=columns.answer_column)
        question = named("title", "question", "input", chosen=columns.question_column)
        question = [name for name in question if name not in answer]
        answer = [name for name in answer if name not in question]
        filing = {role: named(role) for role in _FILING}
        filing["similar"] = [
            name for name in names if bare(name).rstrip("0123456789") in names_for("similar")
        ]
        return cls(
            question,
            answer,
            named("department", "category", chosen=columns.department_column),
            [] if question and answer else named("conversation"),
            named("history"),
            {
                role: own
                for role, found in filing.items()
                if (own := [name for name in found if name not in question + answer])
            },
        )

    @property
    def complete(self) -> bool:
        return bool(self.conversation or (self.question and self.answer))

    def fault(self, names: Sequence[str], columns: Columns) -> str | None:
        """Why these names can't be read, in words for the user."""
        among = ", ".join(name[:30] for name in names[:12] if name)
        if not self.complete:
            role = "answer" if self.question else "question"
            if not self.question and not self.answer:
                return (
                    f"no question or answer column among {among}; "
                    "call them 问题 and 回答, "
                    "or name them with --question-column and --answer-column"
                )
            return (
                f"no {role} column among {among}; call it {role}, or name one with --{role}-column"
            )
        if columns.department_column is not None and not self.department:
            return f"no column {columns.department_column} among {among}; mend --department-column"
        for role, found in (("question", self.question), ("answer", self.answer)):
            if len(set(found)) < len(found):
                return f"two {role} columns have the same name among {among}; rename one"
        return None

    def dialogue(self, record: Mapping[str, Any], origin: str) -> Dialogue:
        department = _text(record[self.department[0]]) if self.department else ""
        if self.conversation:
            return Dialogue(conversation_turns(record[self.conversation[0]]), department, origin)
        answers = [text for name in self.answer if (text := _text(record[name]))]
        if len(set(answers)) > 1:
            raise UserError(
                f"{origin}: {' and '.join(self.answer)} could each be the answer; "
                "name one with --answer-column"
            )
        earlier = conversation_turns(record[self.history[0]]) if self.history else []
        if len(earlier) % 2:
            earlier.append("")
        question = join_question([_text(record[name]) for name in self.question])
        turns = [*earlier, question, answers[0] if answers else ""]
        return Dialogue(turns, department, origin, self._filed(record) if self.filing else None)

    def _filed(self, record: Mapping[str, Any]) -> Filing:
        def cell(role: str) -> str:
            values = (record[name] for name in self.filing.get(role, ()))
            return "\n".join(_text(each) for each in values if not isinstance(each, dict)).strip()

        between = (
            _BETWEEN_WORDINGS if _BETWEEN_WORDINGS.search(cell("similar")) else _BETWEEN_QUESTIONS
        )
        wordings = map(str.strip, between.split(cell("similar")))
        return Filing(
            tuple(each for each in wordings if each and each.lower() not in _NO_TEXT),
            cell("key"),
            cell("category"),
            _is_off(cell("enabled"), "no", "yes")
            or _is_off(cell("disabled"), "yes", "no")
            or cell("state").lower()
            in names_for("off", "no"),  # a state may be of anything else too
            cell("corrects").lower() in names_for("yes"),
        )


def join_question(parts: Sequence[str]) -> str:
    """Join a title and a body, unless one already holds the other."""
    question = ""
    for part in parts:
        if part.lower() in _NO_TEXT or part in question:
            continue
        if question.rstrip("？?。！!") in part:
            question = part
        else:
            question += (
                "" if question[-1] in "？。！，" else " " if question.isascii() else "，"
            ) + part
    return question


def conversation_turns(value: Any) -> list[str]:
    """Turns from lines, `[question, answer]` pairs, or messages that name their speaker."""
    if isinstance(value, str):
        try:
            value = json.loads(value)  # a spreadsheet's cell may hold JSON
        except (ValueError, RecursionError):
            value = [line for line in value.split("\n") if line.strip()]
    if value is None:
        return []
    if not isinstance(value, list):
        raise BadRecord("its conversation is not a list")
    if all(isinstance(item, str) for item in value):
        return turns_of_lines(value)
    return turns_of(line for item in value for line in _lines(item))


def _lines(item: Any) -> list[Line]:
    if isinstance(item, list) and len(item) == 2:
        return list(enumerate(map(_text, item)))
    if not isinstance(item, dict):
        raise BadRecord("a turn is neither a pair nor a message")
    message = {folded(key): value for key, value in item.items()}
    role = next((message[key] for key in _SPEAKER_KEYS if key in message), None)
    if role is None:
        layout = Layout.of(list(item), Columns())
        if not (layout.question and layout.answer):
            raise BadRecord("a message names no speaker")
        return list(enumerate(layout.dialogue(item, "a turn").turns[-2:]))
    if (speaker := SPEAKERS.get(str(role).strip().lower())) is None:
        raise BadRecord(f"its speaker {role!r:.30} is unknown")
    return [(speaker, _text(next((message[key] for key in _TEXT_KEYS if key in message), None)))]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        if "text" not in value and "type" not in value:
            raise BadRecord("an object stands where text should")
        return _text(value.get("text"))  # a part of an OpenAI message
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _is_off(switch: str, off: str, on: str) -> bool:
    """An empty cell leaves its row on."""
    if switch and switch.lower() not in names_for(off, "off", on, "on"):
        raise BadRecord(f"its switch says {switch!r:.30}; write 启用 or 停用")
    return switch.lower() in names_for(off, "off")
