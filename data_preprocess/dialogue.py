"""A dialogue as text, and the JSON lines that store it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from config.storage import reading


class Filing(NamedTuple):
    """What a file says of a row, beside its question and answer."""

    similar: tuple[str, ...] = ()  # other wordings of the question
    key: str = ""
    category: str = ""
    unfit: str | None = None  # the reason to drop it
    corrects: bool = False  # it replaces any other row with its question


@dataclass(slots=True)
class Dialogue:
    """Turns alternate, the patient's first. A window of a document is a single turn."""

    turns: list[str]
    department: str
    origin: str
    filing: Filing | None = None  # as it was read; it is not stored

    def to_json(self) -> str:
        fields = {"turns": self.turns, "department": self.department, "origin": self.origin}
        return json.dumps(fields, ensure_ascii=False)


def write_dialogues(path: Path, dialogues: Iterable[Dialogue]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(dialogue.to_json() + "\n" for dialogue in dialogues)


def read_dialogues(path: Path) -> list[Dialogue]:
    with reading(path), path.open("rb") as file:
        return [Dialogue(**json.loads(line)) for line in file]
