"""A row or JSON record to a dialogue. Its fields are found by name, never by position."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue, Filing
from data_preprocess.readers.messages import BadRecord, conversation_turns, text_of
from data_preprocess.readers.names import bare, folded, names_for

_FILING = ("key", "category", "enabled", "disabled", "state", "corrects", "options", "label")
_BETWEEN_WORDINGS = re.compile(r"[|｜;；\n]|##")
_BETWEEN_QUESTIONS = re.compile(r"(?<=[?？])[\s,，、/]+")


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
        if columns.answer_column is None and named("text"):
            answer = [name for name in answer if name not in named("person")]
        filing = {role: named(role) for role in _FILING}
        if {"a", "b", "c"} <= {*map(bare, names)}:  # an exam's options, so A is no answer
            filing["options"] = [name for name in names if bare(name) == "b"]
            answer = answer[:1]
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
    def opening(self) -> list[str]:
        """The names that describe the case, and so come before a conversation."""
        return [name for name in self.question if bare(name) in names_for("input")]

    @property
    def complete(self) -> bool:
        return bool(self.conversation or (self.question and self.answer))

    def fault(self, names: Sequence[str], columns: Columns) -> str | None:
        """Why these names can't be read, in words for the user."""
        among = ", ".join(name[:30] for name in names[:12] if name)
        if not self.complete:
            role = "answer" if self.question else "question"
            if any(bare(name) in names_for("question_id") for name in names):
                among += " (if the other half is in another table, give both)"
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
        department = text_of(record[self.department[0]]) if self.department else ""
        filing = self._filed(record) if self.filing else None
        if self.conversation:
            opening = join_question([text_of(record[name]) for name in self.opening])
            turns = conversation_turns(record[self.conversation[0]], opening)
            if len(turns) % 2 and self.answer:  # the last reply has a key of its own
                turns.append(_one_answer(record, self.answer[0]))
            return Dialogue(turns, department, origin, filing)
        answers = [text for name in self.answer if (text := _one_answer(record, name))]
        if len(set(answers)) > 1 and not (filing and filing.unfit):
            raise UserError(
                f"{origin}: {' and '.join(self.answer)} could each be the answer; "
                "name one with --answer-column"
            )
        earlier = conversation_turns(record[self.history[0]]) if self.history else []
        if len(earlier) % 2:
            earlier.append("")
        question = join_question([text_of(record[name]) for name in self.question])
        turns = [*earlier, question, answers[0] if answers else ""]
        return Dialogue(turns, department, origin, filing)

    def _filed(self, record: Mapping[str, Any]) -> Filing:
        def cell(role: str) -> str:
            values = (record[name] for name in self.filing.get(role, ()))
            flat = (item for each in values for item in (each if type(each) is list else [each]))
            return "\n".join(text_of(each) for each in flat if type(each) is not dict).strip()

        similar = cell("similar")
        between = _BETWEEN_WORDINGS if _BETWEEN_WORDINGS.search(similar) else _BETWEEN_QUESTIONS
        wordings = map(str.strip, between.split(similar))
        unfit = {
            "disabled": _is_off(cell("enabled"), "no", "yes")
            or _is_off(cell("disabled"), "yes", "no")
            or cell("state").lower() in names_for("off", "no"),  # a state may be of anything else
            "exam_question": any(record[name] for name in self.filing.get("options", ())),
            "labelled_wrong": cell("label").lower() in names_for("no", "wrong"),
        }
        return Filing(
            tuple(each for each in wordings if each and each.lower() not in names_for("nothing")),
            cell("key"),
            cell("category"),
            next((reason for reason, holds in unfit.items() if holds), None),
            cell("corrects").lower() in names_for("yes"),
        )


def join_question(parts: Sequence[str]) -> str:
    """Join a title and a body, unless one already holds the other."""
    question = ""
    for part in parts:
        if part.lower() in names_for("nothing") or part in question:
            continue
        if question.rstrip("？?。！!") in part:
            question = part
        else:
            question += (
                "" if question[-1] in "？。！，" else " " if question.isascii() else "，"
            ) + part
    return question


def _one_answer(record: Mapping[str, Any], name: str) -> str:
    value = record[name]
    if isinstance(value, list) and sum(isinstance(each, str) for each in value) > 1:
        raise BadRecord(f"its {name} has several texts; if all are right, call that key answers")
    return text_of(value)


def _is_off(switch: str, off: str, on: str) -> bool:
    """An empty cell leaves its row on."""
    if switch and switch.lower() not in names_for(off, "off", on, "on"):
        raise BadRecord(f"its switch says {switch!r:.30}; write 启用 or 停用")
    return switch.lower() in names_for(off, "off")
