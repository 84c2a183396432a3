"""An operator's questions and answers, by the corpus readers, with nothing cleaned or dropped."""

import re
from collections.abc import Sequence
from dataclasses import replace

from app.knowledge.rows import Row
from app.matching.entry import wording_key
from app.matching.reading import cue
from config.chat import MAX_MESSAGE
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue, Filing
from data_preprocess.ledger import Ledger
from data_preprocess.plain import without_controls
from data_preprocess.readers import read_all
from data_preprocess.readers.source import Source
from data_preprocess.readers.speakers import DOCTOR, PATIENT, marked
from data_preprocess.readers.table import delimited_header

MAX_ANSWER = 10_000  # characters
_MOST = 0.8  # of a text's blocks, that make it a list of questions


def rows_in(sources: Sequence[Source], ledger: Ledger) -> list[Row]:
    """The ledger gets the rows that can't be used."""
    rows: list[Row] = []
    follows = ""  # the place just below the last row that was kept
    for dialogue in read_all(sources, Columns(), ledger):
        row = _row(dialogue)
        if rows and row.wordings and not any(dialogue.turns) and row.place == follows:
            # Some tools give each similar question a line of its own.
            rows[-1] = replace(rows[-1], wordings=rows[-1].wordings + row.wordings)
        elif fault := _fault(row, dialogue):
            ledger.unreadable(row.place, fault[0], "", fault[1], tell=fault[0] != "no_answer")
            continue
        else:
            rows.append(row)
        file, _, line = row.place.rpartition(":")
        follows = f"{file}:{int(line) + 1}"
    return rows


def holds_questions(source: Source) -> bool:
    """Whether a `.txt` file is a list of FAQs, and not a leaflet."""
    lines = source.lines()
    layout = delimited_header(lines, Columns()).layout
    filled = [line.strip() for line in lines if line.strip()]
    blocks = [each.strip().split("\n") for each in re.split(r"\n\s*\n", "\n".join(lines).strip())]
    pairs = sum(len(each) == 2 and cue("asks", each[0]) for each in blocks)
    return (
        bool(layout.question and layout.answer)
        or sum(marked(line)[0] == DOCTOR for line in filled) >= len(blocks) / 2
        or sum(marked(line)[0] == PATIENT for line in filled) >= len(blocks) / 2
        or sum("\t" in line or line.startswith("{") for line in filled) > len(filled) / 2
        or pairs >= _MOST * len(blocks)
    )


def _row(dialogue: Dialogue) -> Row:
    filing = dialogue.filing or Filing()
    question, answer, *_ = (*map(_tidied, dialogue.turns), "", "")
    wordings = (" ".join(each.split()) for each in (question, *map(_tidied, filing.similar)))
    return Row(
        tuple(each for each in wordings if wording_key(each)),
        answer,
        dialogue.origin,
        dialogue.origin,
        "" if dialogue.department == filing.category else _tidied(dialogue.department),
        filing.key,
        _tidied(filing.category),
        filing.corrects,
    )


def _tidied(text: str) -> str:
    return without_controls(text).strip()


def _fault(row: Row, dialogue: Dialogue) -> tuple[str, str] | None:
    if not row.answer:
        return "no_answer", "it has no answer"
    if not row.wordings:
        return "no_question", "it has no question"
    if len(dialogue.turns) > 2:
        return "several_turns", "it has several turns; give each question a row of its own"
    if max(map(len, row.wordings)) > MAX_MESSAGE or len(row.answer) > MAX_ANSWER:
        limits = f"{MAX_MESSAGE:,} characters for a question and {MAX_ANSWER:,} for an answer"
        return "too_long", f"it is past the limits of {limits}"
    return None
