"""Text files: blocks of lines between blank lines, or a tab between question and answer."""

from collections.abc import Iterator

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.source import MAX_TURNS, Source
from data_preprocess.readers.speakers import DOCTOR, PATIENT, marked, turns_of_lines
from data_preprocess.readers.table import delimited_header, read_below

_LINES_SAMPLED = 1000


def read_text(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    lines = source.lines()
    header = delimited_header(lines, columns)
    if header.layout.question and header.layout.answer:  # a spreadsheet saved as text
        return read_below(header, lines, source, columns, ledger)
    sample = [marked(line)[1].strip() for line in lines[:_LINES_SAMPLED] if line.strip()]
    if sum("\t" in line for line in sample) > len(sample) / 2:
        return _tabbed(lines, source, ledger)
    return _blocks(lines, source)


def _tabbed(lines: list[str], source: Source, ledger: Ledger) -> Iterator[Dialogue]:
    for number, line in enumerate(lines, 1):
        cells = [cell for cell in line.split("\t") if cell.strip()]
        if len(cells) > 2 and len(cells) % 2:
            detail = f"it has {len(cells)} parts, and no header says which is the question"
            ledger.unreadable(source.origin(number), "ragged_row", line, detail)
        elif cells:
            yield Dialogue(turns_of_lines(cells), "", source.origin(number))


def _blocks(lines: list[str], source: Source) -> Iterator[Dialogue]:
    block: list[str] = []
    first, after_gap = 0, False
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            after_gap = True
            continue
        if block and after_gap and not _answers(line, block):
            yield _dialogue(block, source.origin(first))
            block = []
        if not block:
            first = number
        block.append(line)
        after_gap = False
    yield _dialogue(block, source.origin(first))


def _answers(line: str, block: list[str]) -> bool:
    """A marked answer belongs to the marked question above it, even across a blank line."""
    return marked(line)[0] == DOCTOR and marked(block[-1])[0] == PATIENT


def _dialogue(block: list[str], origin: str) -> Dialogue:
    turns = turns_of_lines(block)
    if len(turns) > MAX_TURNS:
        raise UserError(
            f"{origin}: starts a block of {len(turns):,} turns, past the limit of {MAX_TURNS:,}; "
            "put a blank line between dialogues, or give --documents for running text"
        )
    if turns:
        turns[0] = turns[0].removesuffix(",无")  # Toyhom's "title,question" with no question
    return Dialogue(turns, "", origin)
