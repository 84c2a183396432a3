"""What a chat's `topics` name: stored questions, ids, or rows of a table with a topic column."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from app.matching.entry import Entry
from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.index import Record
from data_preprocess.ledger import Ledger
from data_preprocess.readers import find_sources, read_all

_TOPIC_COLUMNS = ("主题", "topic")


@dataclass(frozen=True)
class Topics:
    answers: dict[str, set[str]]  # of each topic

    @classmethod
    def of(cls, entries: Iterable[Entry], table: Path | None, beside: Path) -> "Topics":
        """With no table, those that the entries came from are looked for in the folder `beside`."""
        records: list[Record] = []
        answers: dict[str, set[str]] = {}
        for entry in entries:
            records += entry.records
            for name in (*entry.keys, *(each.question for each in entry.records)):
                answers.setdefault(name, set()).add(entry.records[0].answer)
        stored = dict(answers)
        own = {beside / each.origin.rpartition(":")[0] for each in records}
        for path in [table] if table else sorted(filter(Path.is_file, own)):
            for topic, question, answer in _rows(path, required=table is not None):
                answers.setdefault(topic, set()).update(stored.get(question, ()), [answer])
        return cls(answers)

    def check(self, topics: Collection[str]) -> None:
        if unknown := sorted(set(topics) - self.answers.keys()):
            raise UserError(
                f"the topic {unknown[0]!r} is no stored question, and no table has it; "
                f"give --topics a table with the columns {_TOPIC_COLUMNS[0]}, 问题 and 回答"
            )

    def holds(self, topic: str, record: Record) -> bool:
        return record.answer in self.answers[topic]


def _rows(path: Path, required: bool) -> list[tuple[str, str, str]]:
    sources = find_sources([path], ledger := Ledger())
    for name in _TOPIC_COLUMNS:
        with suppress(UserError):
            rows = read_all(sources, Columns(department_column=name), ledger)
            return [(each.department, each.turns[0], each.turns[-1]) for each in rows]
    if required:
        raise UserError(f"{path}: needs a question, an answer and a {_TOPIC_COLUMNS[0]} column")
    return []
