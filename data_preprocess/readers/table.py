"""CSV, TSV and the rows of a sheet. The header is the first row to name question and answer."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.fields import BadRecord, Layout
from data_preprocess.readers.source import MAX_LINE, Source

_DELIMITERS = ",\t;|"
_ROWS_ABOVE_HEADER = 50

Row = tuple[int, Sequence[Any]]  # its first line's number, and its cells
Located = tuple[str, dict[str, Any]]  # a row's origin, and its cells by their columns


class Header(NamedTuple):
    line: int
    names: list[str]
    layout: Layout
    delimiter: str


def read_delimited(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    header = delimited_header(source.stream(), columns)
    return read_below(header, source.stream(), source, columns, ledger)


def read_below(
    header: Header, lines: Iterable[str], source: Source, columns: Columns, ledger: Ledger
) -> Iterator[Dialogue]:
    return dialogues_below(header, _rows(lines, header, source, ledger), source, columns, ledger)


def read_workbook(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    """The first release's name for `workbook.read_sheets`."""
    from data_preprocess.readers.workbook import read_sheets

    return read_sheets(source, columns, ledger)


def records_below(header: Header, source: Source, ledger: Ledger) -> Iterator[Located]:
    return _records(header, _rows(source.stream(), header, source, ledger), source, ledger)


def header_of_rows(rows: Iterable[Sequence[Any]], columns: Columns) -> Header:
    return _best_header(((row, "") for row in _top(rows)), columns)


def delimited_header(lines: Iterable[str], columns: Columns) -> Header:
    """The likeliest header under any delimiter. Its layout says whether it will do."""
    candidates = (
        ((number, next(_reader([line[:5000]], delimiter))), delimiter)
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


def _rows(lines: Iterable[str], header: Header, source: Source, ledger: Ledger) -> Iterator[Row]:
    start, rest = header.line + 1, islice(lines, header.line, None)
    again: list[str] = []  # lines to read before the rest, the next one last
    held: list[str] = []  # those of the row being read

    def fed() -> Iterator[str]:
        while (line := again.pop() if again else next(rest, None)) is not None:
            held.append(line)
            yield line + "\n"

    while True:
        try:
            for cells in _reader(fed(), header.delimiter, strict=True):
                yield start, cells
                start += len(held)
                held.clear()
            return
        except csv.Error as error:
            if sum(map(len, held)) + len(held) > MAX_LINE:
                raise UserError(
                    f"{source.origin(start)}: is past the limit of {MAX_LINE:,} characters for a "
                    "cell, or opens a quote that never closes"
                ) from None
            # An open quote swallows the rows below it, so read on from the very next line.
            detail = f"its quotes don't match ({error})"
            ledger.unreadable(source.origin(start), "broken_quotes", held[0], detail)
            again += held[:0:-1]
            start += 1
            held.clear()


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_LINE)
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)


def dialogues_below(
    header: Header, rows: Iterable[Row], source: Source, columns: Columns, ledger: Ledger
) -> Iterator[Dialogue]:
    if fault := header.layout.fault(header.names, columns):
        raise UserError(f"{source.name}: {fault}")
    for origin, record in _records(header, rows, source, ledger):
        try:
            yield header.layout.dialogue(record, origin)
        except BadRecord as error:
            ledger.unreadable(origin, "bad_record", ",".join(map(str, record.values())), str(error))


def _records(
    header: Header, rows: Iterable[Row], source: Source, ledger: Ledger
) -> Iterator[Located]:
    width = max(place for place, name in enumerate(header.names, 1) if name)
    for line, cells in rows:
        if not any(str(cell).strip() for cell in cells) or cells == header.names:
            continue
        origin = source.origin(line)
        if len(cells) < width or any(str(cell).strip() for cell in cells[len(header.names) :]):
            detail = f"it has {len(cells)} cells under a header of {len(header.names)}"
            ledger.unreadable(origin, "ragged_row", ",".join(map(str, cells)), detail)
        else:
            yield origin, dict(zip(header.names, cells, strict=False))
