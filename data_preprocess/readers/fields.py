"""A row or JSON record to a dialogue. Its fields are found by name, never by position."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.readers.speakers import SPEAKERS, Line, turns_of, turns_of_lines

# A question is its title, its body and its input, joined in this order.
_TITLE = "title 标题 问题标题 questiontitle instruction instruct 指令"
_QUESTION = (
    "ask question questions query prompt q patient user human src "
    "问 问题 提问 问句 咨询 患者 病人 患者问题 患者提问 用户问题 问题内容 咨询内容"
)
_INPUT = "input 输入 问题描述 病情描述 问题详情 questioncontent"
_ANSWER = (
    "answer answers output response reply completion target tgt a doctor assistant "
    "答 答案 回答 回复 答复 解答 输出 医生 医生回答 医生回复 回答内容"
)
_DEPARTMENT = "department dept 科室 科别 所属科室 科室名称 cate1 specialty category 分类"
_CONVERSATION = "conversations conversation messages dialog dialogue turns utterances 对话"
_HISTORY = "history 历史"
_SPEAKER_KEYS = ("role", "from", "speaker")
_TEXT_KEYS = ("content", "value", "text", "utterance", "sentence")
_NO_TEXT = frozenset(("无", "暂无", "nan", "null", "none", "n/a"))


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

    @classmethod
    def of(cls, names: Sequence[str], columns: Columns) -> "Layout":
        def named(known: str, chosen: str | None = None) -> list[str]:
            wanted = known.split() if chosen is None else [_folded(chosen)]
            return [name for each in wanted for name in names if _folded(name) == each]

        answer = named(_ANSWER, columns.answer_column)
        question = named(f"{_TITLE} {_QUESTION} {_INPUT}", columns.question_column)
        question = [name for name in question if name not in answer]
        answer = [name for name in answer if name not in question]
        department = named(_DEPARTMENT, columns.department_column)
        pair = bool(question and answer)
        return cls(
            question, answer, department, [] if pair else named(_CONVERSATION), named(_HISTORY)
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
                    "name them with --question-column and --answer-column"
                )
            return f"no {role} column among {among}; name one with --{role}-column"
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
        return Dialogue([*earlier, question, answers[0] if answers else ""], department, origin)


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
    message = {_folded(key): value for key, value in item.items()}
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


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
