"""JSON as a stream of records: one a line, or those in arrays and objects around them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.records import Records, dialogues_of, is_record
from data_preprocess.readers.source import MAX_LINE, MAX_NESTING, Source

_GAP = re.compile(r"[\s,:\ufeff]*")
_LINES_LOOKED_AT = 3


def read_json(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    records = _by_line(source, ledger) if _has_one_a_line(source) else _whole(source, columns)
    return dialogues_of(records, source, columns, ledger)


def _has_one_a_line(source: Source) -> bool:
    with source.characters() as file:
        filled = filter(
            None, (e.strip("\ufeff \n") for e in iter(partial(file.readline, MAX_LINE), ""))
        )
        top = [next(filled, "") for _ in range(_LINES_LOOKED_AT)]
    opens = top[0] in ("[", "{") or top[0].endswith(("[", ",")) or len(top[0]) >= MAX_LINE - 1
    return bool(top[1]) and not opens and any(map(_is_whole, top))


def _is_whole(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line, strict=False), dict | list)
    return False


def _by_line(source: Source, ledger: Ledger) -> Records:
    decoder = json.JSONDecoder(strict=False)
    for number, line in enumerate(source.stream(), 1):
        if not (line := line.strip()):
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


def _whole(source: Source, columns: Columns) -> Records:
    with source.characters() as file:
        scanner = _Scanner(file, source, columns)
        if not scanner.next_character():
            raise UserError(f"{source.name}: is empty")
        while scanner.next_character():
            yield from scanner.records(0)


class _Scanner:
    """Steps through what wraps the records, so that few are in memory, and each has its line."""

    def __init__(self, file: IO[str], source: Source, columns: Columns) -> None:
        self._file, self._source, self._columns = file, source, columns
        self._decoder = json.JSONDecoder(strict=False)
        self._text, self._at, self._line = "", 0, 1

    def next_character(self) -> str:
        """After any gap, with more than the longest record in view behind it."""
        while True:
            self._move(gap.end() if (gap := _GAP.match(self._text, self._at)) else self._at)
            if len(self._text) - self._at > MAX_LINE or not (more := self._file.read(4 * MAX_LINE)):
                return self._text[self._at : self._at + 1]
            self._text, self._at = self._text[self._at :] + more, 0

    def records(self, depth: int) -> Records:
        """Those of the next value, which is one itself or wraps some."""
        line, opening = self._line, self._text[self._at]
        if depth > MAX_NESTING:
            raise _too_deep(self._source.origin(line))
        with suppress(UserError):  # what is long or broken shows its fault further in
            value, end = self._decoded()
            if is_record(value, self._columns) or (depth and opening == "{"):
                yield line, self._taken(value, end)
                return
        if opening not in "[{":
            self._move(self._decoded()[1])  # a key, or a remark such as a version
            return
        self._move(self._at + 1)
        while (following := self.next_character()) not in ("]", "}"):
            if opening == "[" or not following:
                yield self._line, self._taken(*self._decoded())
            else:
                yield from self.records(depth + 1)
        self._move(self._at + 1)

    def _decoded(self) -> tuple[Any, int]:
        try:
            value, end = self._decoder.raw_decode(self._text, self._at)
        except RecursionError:
            raise _too_deep(self._source.origin(self._line)) from None
        except ValueError as error:
            cause, place = getattr(error, "msg", str(error)), getattr(error, "pos", self._at)
            reached = len(self._text) if cause.startswith("Unterminated") else place
            self._source.check_size(reached - self._at, self._line)
            line = self._line + self._text.count("\n", self._at, place)
            raise UserError(f"{self._source.origin(line)}: broken JSON ({cause})") from None
        self._source.check_size(end - self._at, self._line)
        return _within_limits(value, self._text[self._at : end], self._source, self._line), end

    def _taken(self, value: Any, end: int) -> Any:
        self._move(end)
        return value

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to


def _within_limits(record: Any, text: str, source: Source, line: int) -> Any:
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
