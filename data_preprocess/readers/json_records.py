"""JSON: a record a line, an array of records, or an object around one such array."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.fields import BadRecord, Layout, conversation_turns
from data_preprocess.readers.source import MAX_NESTING, Source

_BETWEEN_ITEMS = re.compile(r"[\s,]*")

Records = Iterator[tuple[int, Any]]  # each with its first line's number


def read_json(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    first_fault, any_read = None, False
    for line, record in _records(source, columns, ledger):
        origin = source.origin(line)
        try:
            if isinstance(record, list):
                yield Dialogue(conversation_turns(record), "", origin)
            elif not isinstance(record, dict):
                raise BadRecord("it is not an object")
            else:
                layout, fault = _layout(tuple(record), columns)
                if fault:
                    first_fault = first_fault or f"{origin}: {fault}"
                    raise BadRecord(fault)
                yield layout.dialogue(record, origin)
            any_read = True
        except BadRecord as error:
            # While nothing has been read, the fault may be the whole file's, to be told once.
            text = json.dumps(record, ensure_ascii=False)
            ledger.unreadable(origin, "bad_record", text, str(error), tell=any_read)
    if first_fault and not any_read:
        raise UserError(first_fault)


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...], columns: Columns) -> tuple[Layout, str | None]:
    layout = Layout.of(keys, columns)
    return layout, layout.fault(keys, columns)


def _records(source: Source, columns: Columns, ledger: Ledger) -> Records:
    text = source.text()
    try:
        whole = json.loads(text, strict=False)
    except RecursionError:
        raise _too_deep(source.name) from None
    except ValueError as error:
        if source.path.suffix.lower() != ".json" or "Extra data" in str(error):
            return _by_line(source.lines(text), source, ledger)
        raise UserError(
            f"{source.origin(getattr(error, 'lineno', 1))}: broken JSON ({error})"
        ) from None
    if isinstance(whole, list):
        return _items(text, text.index("[") + 1, source)
    if isinstance(whole, dict) and not _layout(tuple(whole), columns)[0].complete:
        arrays = [
            key
            for key, value in whole.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(arrays) > 1:
            raise UserError(
                f"{source.name}: holds several arrays ({', '.join(arrays[:5])}); "
                "save each as its own file"
            )
        if arrays and (opening := re.search(rf'"{re.escape(arrays[0])}"\s*:\s*\[', text)):
            return _items(text, opening.end(), source)
    return iter([(1, _within_limits(whole, text, source, 1))])


def _by_line(lines: list[str], source: Source, ledger: Ledger) -> Records:
    decoder = json.JSONDecoder(strict=False)
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().removeprefix("\ufeff")):
            continue
        try:
            record = decoder.decode(line)
        except RecursionError:
            raise _too_deep(source.origin(number)) from None
        except ValueError as error:
            detail = f"broken JSON ({getattr(error, 'msg', error)})"
            ledger.unreadable(source.origin(number), "broken_json", line, detail)
        else:
            yield number, _within_limits(record, line, source, number)


def _items(text: str, position: int, source: Source) -> Records:
    """Decode a sound array's items one by one, to learn on which line each starts."""
    decoder = json.JSONDecoder(strict=False)
    line, counted = 1, 0
    while (gap := _BETWEEN_ITEMS.match(text, position)) and text[start := gap.end()] != "]":
        line, counted = line + text.count("\n", counted, start), start
        record, position = decoder.raw_decode(text, start)
        yield line, _within_limits(record, text[start:position], source, line)


def _within_limits(record: Any, text: str, source: Source, line: int) -> Any:
    source.check_size(len(text), line)
    if isinstance(record, dict | list) and text.count("[") + text.count("{") > MAX_NESTING:
        level = [record]
        for _ in range(MAX_NESTING):
            level = [
                child
                for parent in level
                for child in (parent.values() if isinstance(parent, dict) else parent)
                if isinstance(child, dict | list)
            ]
        if level:
            raise _too_deep(source.origin(line))
    return record


def _too_deep(where: str) -> UserError:
    return UserError(f"{where}: JSON is nested past the limit of {MAX_NESTING} levels")
