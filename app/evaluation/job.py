"""The whole of `xiaoyi evaluate`: which kind of file it was given, and what to write."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from app.assistant import Assistant
from app.evaluation.blind import LABELS, key_of, write_blind_sheet
from app.evaluation.chats import (
    ChatScores,
    ExpectedChat,
    chats_in_table,
    read_chats,
    score_chats,
    stored_chats,
)
from app.evaluation.evaluate import Evaluation, evaluate, read_cases
from app.evaluation.topics import Topics
from app.spreadsheet import check_sheet_name, write_sheet
from config.chat import EvaluationSettings, ReplySettings
from config.errors import UserError
from config.preprocessing import Columns


class Result(Protocol):
    def to_json(self) -> dict[str, Any]: ...

    def table(self) -> str: ...


@dataclass(frozen=True)
class WrittenSheet:
    path: Path
    rows: int

    def to_json(self) -> dict[str, Any]:
        return {"sheet": str(self.path), "key": str(key_of(self.path)), "rows": self.rows}

    def table(self) -> str:
        return (
            f"{self.path}: {self.rows} replies. Label each {' or '.join(LABELS)} without opening "
            f"{key_of(self.path).name}, then run: xiaoyi evaluate --labels {self.path}"
        )


def evaluate_file(
    assistant: Assistant,
    file: Path | None,
    columns: Columns,
    job: EvaluationSettings,
    settings: ReplySettings,
) -> Result:
    for path in filter(None, (job.sheet, job.rows)):
        check_sheet_name(path)
    result: Evaluation | ChatScores
    if chats := _expected_chats(assistant, file, columns, job):
        if file and len(chats) > job.limit:
            chats = random.Random(0).sample(chats, job.limit)
        if job.sheet:
            return _sheet(assistant, [each.turns for each in chats], settings, job.sheet)
        topics = Topics.of(assistant.matcher.entries(), job.topics, file.parent if file else Path())
        result = score_chats(assistant, chats, topics, settings)
    else:
        cases = read_cases(file, file or assistant.checkpoint.folder, columns, job.limit)
        if job.sheet:
            questions = [each[:1] for each in cases]
            return _sheet(assistant.without_held_out(), questions, settings, job.sheet)
        result = evaluate(assistant, cases, settings)
    if job.rows:
        write_sheet(job.rows, list(result.by_question[0]), result.by_question)
    return result


def _expected_chats(
    assistant: Assistant, file: Path | None, columns: Columns, job: EvaluationSettings
) -> list[ExpectedChat] | None:
    """None if the replies are to be scored by their overlap with references."""
    if file is None:
        if assistant.knowledge is None and job.min_score is not None:
            raise UserError("--min-score needs a FILE of expected answers, or --knowledge")
        return stored_chats(assistant.knowledge.shelf.entries) if assistant.knowledge else None
    chats = read_chats(file, job.sheet is not None)
    replayed = assistant.knowledge or not assistant.model or job.min_score is not None
    return chats_in_table(file, columns) if replayed and not chats else chats


def _sheet(
    assistant: Assistant, chats: list[list[str]], settings: ReplySettings, path: Path
) -> WrittenSheet:
    return WrittenSheet(path, write_blind_sheet(assistant, chats, settings, path))
