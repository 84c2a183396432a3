"""Nested records to dialogues: the one way in which JSON and Parquet are flattened."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.fields import BadRecord, Layout
from data_preprocess.readers.messages import is_conversation
from data_preprocess.readers.names import bare, names_for
from data_preprocess.readers.source import Source

Record = Mapping[str, Any]
Records = Iterator[tuple[int, Any]]  # each with the number of its first line, or of its row


def dialogues_of(
    records: Records, source: Source, columns: Columns, ledger: Ledger
) -> Iterator[Dialogue]:
    first_fault, any_read = None, False
    for line, record in records:
        origin = source.origin(line)
        try:
            for each in flattened(record, columns):
                layout, fault = _layout(tuple(each), columns)
                if fault:
                    raise BadRecord(fault)
                yield layout.dialogue(each, origin)
            any_read = True
        except BadRecord as error:
            # While nothing has been read, the fault may be the whole file's, to be told once.
            first_fault = first_fault or f"{origin}: {error}"
            text = json.dumps(record, ensure_ascii=False, default=str)
            ledger.unreadable(origin, "bad_record", text, str(error), tell=any_read)
    if not any_read:
        raise UserError(first_fault or f"{source.name}: {ledger.reasons() or 'holds no record'}")


def flattened(value: Any, columns: Columns) -> list[Record]:
    """The records in a value, each with one answer or conversation."""
    if isinstance(value, list):
        return [{"conversation": value}]
    if not isinstance(value, dict):
        raise BadRecord("it is not an object")
    layout = _layout(tuple(value), columns)[0]
    if layout.question and layout.answer:
        return _each_answer(_with_one_question(value, layout), layout)
    if spoken := [name for name, own in value.items() if is_conversation(own)]:
        name = next((each for each in layout.conversation if each in spoken), spoken[0])
        others = {key: each for key, each in value.items() if key not in layout.conversation}
        return [others | {"conversation": value[name]}]
    if layout.complete:
        return [value]
    inner = [each for own in value.values() for each in _objects(own)]
    # With nothing found, the fault to name is that of the deeper keys.
    faulty: list[Record] = (
        inner[:1] if inner and not (layout.question or layout.answer) else [value]
    )
    return _complete_among(inner, value, columns) or faulty


def _with_one_question(record: Record, layout: Layout) -> Record:
    """A list of questions is one question, and its other wordings."""
    value = record[name := layout.question[0]]
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not (isinstance(value, list) and value and all(isinstance(each, str) for each in value)):
        return record
    return {**record, name: value[0], "similar": value[1:]}


def _each_answer(record: Record, layout: Layout) -> list[Record]:
    for name in layout.answer:
        if is_conversation(value := record[name]):
            return [{"input": record[layout.question[0]], "conversation": value}]
        # The parts of an OpenAI message have a type, and make one answer together.
        if (answers := _objects(value)) and "type" not in answers[0]:
            return [_answered(record, name, each) for each in answers]
        if value and isinstance(value, list) and bare(name).endswith("s"):
            return [{**record, name: each} for each in value]
    return [record]


def is_record(value: Any, columns: Columns) -> bool:
    """Whether it is one dialogue as it stands, and no wrapping around others."""
    if isinstance(value, dict):
        return _layout(tuple(value), columns)[0].complete or not any(map(_objects, value.values()))
    return is_conversation(value)


def _complete_among(inner: list[Record], outer: Record, columns: Columns) -> list[Record]:
    """An inner record takes what the outer says of the case, and its question if it has none."""
    around = _layout(tuple(outer), columns)[0]
    found = []
    for each in inner:
        own = _layout(tuple(each), columns)[0]
        asks = own.question or own.conversation
        shared = [*(around.opening if asks else around.question), *around.department]
        found += flattened({name: outer[name] for name in shared} | dict(each), columns)
    return [each for each in found if _layout(tuple(each), columns)[0].complete]


def _answered(record: Record, name: str, answer: Record) -> Record:
    """The record with one of its answers as text, and with that answer's label."""
    own = _layout(tuple(answer), Columns())[0]
    texts = own.answer or [key for key in answer if bare(key) in names_for("text")]
    if not texts:
        raise BadRecord(f"its {name} has no text among {', '.join(list(answer)[:12])}")
    labels = {key: answer[key] for key in own.filing.get("label", ())}
    return {**record, **labels, name: answer[texts[0]]}


def _objects(value: Any) -> list[Record]:
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is dict]


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...], columns: Columns) -> tuple[Layout, str | None]:
    layout = Layout.of(keys, columns)
    return layout, layout.fault(keys, columns)
