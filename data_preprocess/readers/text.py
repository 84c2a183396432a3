"""Text files: blocks of lines between blank lines, or a tab between question and answer."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.consultations import START, read_consultations
from data_preprocess.readers.json_records import read_json
from data_preprocess.readers.source import MAX_LINE, MAX_TURNS, Source
from data_preprocess.readers.speakers import DOCTOR, PATIENT, marked, turns_of_lines
from data_preprocess.readers.table import delimited_header, read_below

_LINES_SAMPLED = 1000
_ALIKE = 0.9  # of the lines, in their number of tabs
_LONGEST_HEADING = 20  # characters
_JSON = re.compile(r'\A[\[{]\s?(?:[\[{"]|\Z)')
_NUMBERED = re.compile(r"\A(?:\d{1,5}[.、．)）](?!\d)|[(（]\d{1,5}[)）]) ?")
_FAQ_QUESTION = re.compile(r"\A[【\[]?(?:问|问题|q|question) ?(\d{0,5})\W", re.IGNORECASE)
_ANSWER_WITHIN = re.compile(r"(?<=[\s？?])(?=(?:答|回答|答案|A|Answer)\d{0,5} ?[:：])")


def read_text(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    with source.characters() as file:  # JSON may be all on one line, which `stream` would refuse
        if _JSON.match(file.read(100).lstrip("\ufeff \n")[:3].strip()):
            return read_json(source, columns, ledger)
    header = delimited_header(top := list(islice(source.stream(), _LINES_SAMPLED)), columns)
    if header.layout.question and header.layout.answer:  # a spreadsheet saved as text
        return read_below(header, source.stream(), source, columns, ledger)
    filled = list(filter(None, top := [line.strip() for line in top]))
    if filled and START.match(filled[0]):
        return read_consultations(source)
    if sum("\t" in marked(line)[1] for line in filled) > len(filled) / 2:
        _refuse_a_table(filled, source)
        return _tabbed(source, ledger)
    return _blocks(source, has_gaps="\n\n" in "\n".join(top).strip())


def _refuse_a_table(lines: list[str], source: Source) -> None:
    """Consultations differ in length. The same number of parts in most lines are columns."""
    ((width, count),) = Counter(line.count("\t") + 1 for line in lines).most_common(1)
    if count >= _ALIKE * len(lines) and width > 2 and marked(lines[0])[0] is None:
        raise UserError(
            f"{source.name}: has {width} columns between tabs, and no header says which is "
            "the question; add a first line that names each, with 问题 and 回答 among the names, "
            "and label for a column of 0 and 1"
        )


def _tabbed(source: Source, ledger: Ledger) -> Iterator[Dialogue]:
    for number, line in enumerate(source.stream(), 1):
        cells = [cell for cell in line.split("\t") if cell.strip()]
        if len(cells) > 2 and len(cells) % 2:
            detail = f"it has {len(cells)} parts, and no header says which is the question"
            ledger.unreadable(source.origin(number), "ragged_row", line, detail)
        elif cells:
            yield Dialogue(turns_of_lines(cells), "", source.origin(number))


def _blocks(source: Source, has_gaps: bool) -> Iterator[Dialogue]:
    block: list[str] = []
    first, size, after_gap = 0, 0, False
    for number, line in enumerate(map(str.strip, source.stream()), 1):
        if not line:
            after_gap = True
            continue
        if block and (_opens_faq(line, has_gaps) or (after_gap and not _goes_on(line, block))):
            yield _dialogue(block, source.origin(first))
            block = []
        if not block:
            first, size = number, 0
        block += _parts(line)
        if (size := size + len(line)) > MAX_LINE:
            raise _too_long(source.origin(first))
        after_gap = False
    yield _dialogue(block, source.origin(first))


def _parts(line: str) -> list[str]:
    """A marked question loses its number, and an answer on its line gets a line of its own."""
    if marked(unnumbered := _NUMBERED.sub("", line))[0] != PATIENT:
        return [line]
    return [each.strip() for each in _ANSWER_WITHIN.split(unnumbered, maxsplit=1)]


def _opens_faq(line: str, has_gaps: bool) -> bool:
    """A list of FAQs needs no blank lines between them."""
    parts = _parts(line)
    asked = marked(parts[0])[0] == PATIENT and _FAQ_QUESTION.match(parts[0])
    return bool(asked and (not has_gaps or parts != [line] or asked[1]))


def _goes_on(line: str, block: list[str]) -> bool:
    """Across a blank line, a marked question gets its answer, and that its next paragraph."""
    if marked(block[0])[0] != PATIENT:
        return False
    if (speaker := marked(_parts(line)[0])[0]) is not None:
        return speaker == DOCTOR
    heading = len(line) <= _LONGEST_HEADING and line[-1] not in "。！；.!"
    return not heading or (bool(_NUMBERED.match(line)) and line[-1] not in "？?")


def _dialogue(block: list[str], origin: str) -> Dialogue:
    turns = turns_of_lines(block)
    if len(turns) > MAX_TURNS:
        raise _too_long(origin)
    if len(turns) > 1 and _NUMBERED.match(turns[0]):  # a numbered question, and all of its answer
        turns = [_NUMBERED.sub("", turns[0]), "\n".join(turns[1:])]
    if turns:
        turns[0] = turns[0].removesuffix(",无")  # Toyhom's "title,question" with no question
    return Dialogue(turns, "", origin)


def _too_long(origin: str) -> UserError:
    return UserError(
        f"{origin}: starts a block past the limit of {MAX_TURNS:,} turns or {MAX_LINE:,} "
        "characters; put a blank line between dialogues, or give --documents for running text"
    )
