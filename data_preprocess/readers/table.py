"""Tables: CSV, TSV and workbooks. The header is the first row to name question and answer."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from python_calamine import CalamineWorkbook

from config.errors import UserError
from config.preprocessing import Columns
from config.storage import reading
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.fields import BadRecord, Layout
from data_preprocess.readers.source import MAX_LINE, Source

_DELIMITERS = ",\t;|"
_ROWS_ABOVE_HEADER = 50

Row = tuple[int, Sequence[Any]]  # its first line's number, and its cells


class Header(NamedTuple):
    line: int
    names: list[str]
    layout: Layout
    delimiter: str


def read_delimited(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    lines = source.lines()
    return read_below(delimited_header(lines, columns), lines, source, columns, ledger)


def read_below(
    header: Header, lines: list[str], source: Source, columns: Columns, ledger: Ledger
) -> Iterator[Dialogue]:
    return _dialogues(header, _rows(lines, header, source, ledger), source, columns, ledger)


def read_workbook(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    with reading(source.path):
        book = CalamineWorkbook.from_path(source.path)
        sheets = {name: book.get_sheet_by_name(name).to_python(False) for name in book.sheet_names}
    headers = {
        name: _best_header(((row, "") for row in _top(rows)), columns)
        for name, rows in sheets.items()
        if any(map(any, rows))
    }
    if not headers:
        raise UserError(f"{source.name}: is empty")
    any_table = any(header.layout.complete for header in headers.values())
    for name, header in headers.items():
        sheet = Source(source.path, f"{source.name}[{name}]") if len(headers) > 1 else source
        if any_table and not header.layout.complete:
            ledger.skip_file(sheet.name)
        else:
            rows = islice(enumerate(sheets[name], 1), header.line, None)
            yield from _dialogues(header, rows, sheet, columns, ledger)


def delimited_header(lines: list[str], columns: Columns) -> Header:
    """The likeliest header under any delimiter. Its layout says whether it will do."""
    csv.field_size_limit(MAX_LINE)
    candidates = (
        (
            (number, next(csv.reader([line[:5000]], delimiter=delimiter, skipinitialspace=True))),
            delimiter,
        )
        for number, line in _top(lines)
        for delimiter in _DELIMITERS
    )
    return _best_header(candidates, columns)


def _top(rows: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    filled = ((number, row) for number, row in enumerate(rows, 1) if any(row))
    return islice(filled, _ROWS_ABOVE_HEADER)


def _best_header(candidates: Iterable[tuple[Row, str]], columns: Columns) -> Header:
    headers = []
    for (line, cells), delimiter in candidates:
        names = [str(cell).strip() for cell in cells]
        headers.append(header := Header(line, names, Layout.of(names, columns), delimiter))
        if header.layout.complete and sum(map(bool, names)) > 1:
            return header

    def likeness(header: Header) -> tuple[bool, int, bool]:
        known = sum(map(len, vars(header.layout).values()))
        return header.layout.complete, known, sum(map(bool, header.names)) > 1

    return max(headers, key=likeness)


def _rows(lines: list[str], header: Header, source: Source, ledger: Ledger) -> Iterator[Row]:
    start = header.line
    while start < len(lines):
        offset = start
        rest = (lines[index] + "\n" for index in range(offset, len(lines)))
        reader = csv.reader(rest, delimiter=header.delimiter, strict=True, skipinitialspace=True)
        try:
            for cells in reader:
                yield start + 1, cells
                start = offset + reader.line_num
        except csv.Error as error:
            # An open quote swallows the rows below it, so read on from the very next line.
            detail = f"its quotes don't match ({error})"
            ledger.unreadable(source.origin(start + 1), "broken_quotes", lines[start], detail)
            start += 1


def _dialogues(
    header: Header, rows: Iterable[Row], source: Source, columns: Columns, ledger: Ledger
) -> Iterator[Dialogue]:
    if fault := header.layout.fault(header.names, columns):
        raise UserError(f"{source.name}: {fault}")
    width = max(place for place, name in enumerate(header.names, 1) if name)
    for line, cells in rows:
        if not any(str(cell).strip() for cell in cells) or cells == header.names:
            continue
        origin = source.origin(line)
        if len(cells) < width or any(str(cell).strip() for cell in cells[len(header.names) :]):
            detail = f"it has {len(cells)} cells under a header of {len(header.names)}"
            ledger.unreadable(origin, "ragged_row", ",".join(map(str, cells)), detail)
            continue
        try:
            yield header.layout.dialogue(dict(zip(header.names, cells, strict=False)), origin)
        except BadRecord as error:
            ledger.unreadable(origin, "bad_record", ",".join(map(str, cells)), str(error))
