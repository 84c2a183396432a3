"""Excel workbooks: each visible sheet is a table."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.archives import MAX_OFFICE_BYTES, check_size
from data_preprocess.readers.source import Source
from data_preprocess.readers.table import dialogues_below, header_of_rows

MAX_CELLS = 16_000_000  # of all sheets, each counted out to its farthest one

_FILLED_CELL = re.compile(
    rb"""[<:]c (?:[^<>]{0,99} )?r=["']([A-Z]{1,3})(\d{1,9})[^<>]{0,99}(?<!/)>"""
)


def read_sheets(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    with source.binary() as file:
        check_size(source.path, len(data := file.read(MAX_OFFICE_BYTES + 1)), MAX_OFFICE_BYTES)
        _check_limits(io.BytesIO(data), source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [e.name for e in book.sheets_metadata if e.visible == SheetVisibleEnum.Visible]
        sheets = {name: _rows(book.get_sheet_by_name(name)) for name in shown}
    for name in book.sheet_names:
        if name not in shown:
            ledger.skip_file(f"{source.name}[{name}]", "it is hidden")
    headers = {name: header_of_rows(rows, columns) for name, rows in sheets.items() if rows}
    if not headers:
        raise UserError(f"{source.name}: is empty")
    any_table = any(header.layout.complete for header in headers.values())
    for name, header in headers.items():
        sheet = Source(source.path, f"{source.name}[{name}]") if len(headers) > 1 else source
        if any_table and not header.layout.complete:
            ledger.skip_file(sheet.name, header.layout.fault(header.names, columns) or "")
        else:
            rows = islice(enumerate(sheets[name], 1), header.line, None)
            yield from dialogues_below(header, rows, sheet, columns, ledger)


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A merged cell stands in each of its rows."""
    rows: list[list[Any]] = sheet.to_python(False)
    for row in rows:
        row[:] = map(_as_shown, row)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows if any(map(any, rows)) else []


def _as_shown(cell: Any) -> Any:
    whole_minute = isinstance(cell, datetime.time) and not cell.second
    return cell.isoformat("minutes") if whole_minute else cell


def _check_limits(file: IO[bytes], source: Source) -> None:
    """calamine makes room for every cell up to the farthest. An `.xls` can't reach far."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as book:
        check_size(source.path, sum(each.file_size for each in book.infolist()), MAX_OFFICE_BYTES)
        cells = 0
        for part in book.infolist():
            with book.open(part) as xml:
                letters, rows = _extent(xml)
            if (cells := cells + rows * _column_number(letters)) > MAX_CELLS:
                raise UserError(
                    f"{source.name}: a sheet reaches to column {letters} and row {rows:,}, past "
                    f"the limit of {MAX_CELLS:,} cells; delete any stray cell, or save it as CSV"
                )


def _extent(xml: IO[bytes]) -> tuple[str, int]:
    letters, last_row, chunk = {""}, 0, b""
    while more := xml.read(1 << 22):
        cells = _FILLED_CELL.findall(chunk := chunk[-256:] + more)
        letters.update(map(bytes.decode, {column for column, _ in cells}))
        last_row = max([last_row, *(int(row) for _, row in cells)])
    return max(letters, key=_column_number), last_row


def _column_number(letters: str) -> int:
    return sum((ord(each) - ord("A") + 1) * 26**at for at, each in enumerate(letters[::-1]))
