"""A conversation as a record holds it: lines, pairs, or messages that name their speaker."""

import json
from typing import Any

from data_preprocess.readers.names import bare, names_for
from data_preprocess.readers.speakers import SPEAKERS, Line, marked, turns_of, turns_of_lines


class BadRecord(Exception):
    """One record is not shaped as its keys promise."""


def conversation_turns(value: Any, opening: str = "") -> list[str]:
    """`opening` is what the patient wrote before the conversation began."""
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
        return turns_of_lines(value, opening)
    return turns_of((line for item in value for line in _lines(item)), opening)


def is_conversation(value: Any) -> bool:
    """Whether a list says who speaks, whatever its key is called."""
    first = value[0] if isinstance(value, list) and len(value) > 1 else None
    if isinstance(first, dict):
        return _speaker(first) is not None
    return isinstance(first, str) and marked(first)[0] is not None


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if isinstance(value, dict):
        if "text" not in value and "type" not in value:
            raise BadRecord(f"an object of {', '.join(list(value)[:12])} stands where text should")
        return text_of(value.get("text"))  # a part of an OpenAI message
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _lines(item: Any) -> list[Line]:
    if isinstance(item, list) and len(item) == 2:
        return list(enumerate(map(text_of, item)))
    if not isinstance(item, dict):
        raise BadRecord("a turn is neither a pair nor a message")
    if (speaker := _speaker(item)) is not None:
        return [(speaker, _said(item, "text"))]
    if (question := _said(item, "title", "question", "input")) and _values(item, "answer"):
        return [(0, question), (1, _said(item, "answer"))]
    if roles := _values(item, "speaker"):
        raise BadRecord(f"its speaker {roles[0]!r:.30} is unknown")
    raise BadRecord(f"a message names no speaker among {', '.join(list(item)[:12])}")


def _speaker(message: dict[str, Any]) -> int | None:
    roles = (str(each).strip().lower() for each in _values(message, "speaker"))
    return next((SPEAKERS[each] for each in roles if each in SPEAKERS), None)


def _said(message: dict[str, Any], *roles: str) -> str:
    return "\n".join(dict.fromkeys(filter(None, map(text_of, _values(message, *roles)))))


def _values(message: dict[str, Any], *roles: str) -> list[Any]:
    return [value for key, value in message.items() if bare(key) in names_for(*roles)]
