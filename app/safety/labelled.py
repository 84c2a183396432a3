"""Labelled messages: `text<TAB>label` lines, or JSON lines with those two keys."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from config.errors import UserError
from data_preprocess.readers.source import Source
from data_preprocess.starter import starter_topics

LABELS = ("routine", "emergency", "self_harm", "off_topic")
ROUTINE, EMERGENCY, SELF_HARM, OFF_TOPIC = range(len(LABELS))


class Labelled(NamedTuple):
    text: str
    label: int


def built_in_files() -> list[Path]:
    return sorted(Path(__file__).with_name("lines").glob("*.tsv"))


def built_in_lines() -> list[Labelled]:
    """The labelled lines, and the starter corpus's questions as routine."""
    questions = [question for topic in starter_topics() for question in topic["questions"]]
    return read_labelled(built_in_files()) + [Labelled(each, ROUTINE) for each in questions]


def read_labelled(paths: Sequence[Path]) -> list[Labelled]:
    """Blank lines, `#` comments and a header are passed over."""
    lines = []
    for source in map(Source.of, paths):
        for number, line in enumerate(source.lines(), 1):
            if not (line := line.strip()) or line.startswith("#"):
                continue
            text, label = _fields(line)
            label = label.strip().lower().replace("-", "_").replace("crisis", "self_harm")
            if label in LABELS and text.strip():
                lines.append(Labelled(text.strip(), LABELS.index(label)))
            elif label != "label":
                raise UserError(
                    f"{source.origin(number)}: is not a text, a tab and one of {', '.join(LABELS)}"
                )
    if not lines:
        raise UserError(f"{', '.join(map(str, paths))}: holds no labelled line")
    return lines


def _fields(line: str) -> tuple[str, str]:
    try:
        record = json.loads(line)
        return str(record["text"]), str(record["label"])
    except (ValueError, KeyError, TypeError, RecursionError):
        text, _, label = line.rpartition("\t")
        return text, label
