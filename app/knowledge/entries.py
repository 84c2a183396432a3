"""An operator's rows as entries to match against."""

from collections.abc import Sequence
from dataclasses import replace

from app.knowledge.rows import Row
from app.matching.entry import Entry, entries_of
from app.matching.lexicon import Lexicon
from data_preprocess.index import Record


def entries_from(rows: Sequence[Row], lexicon: Lexicon) -> list[Entry]:
    row_of = {
        Record(wording, row.answer, row.department, row.origin): row
        for row in rows
        for wording in row.wordings
    }
    return [
        replace(
            each,
            keys=tuple(dict.fromkeys(filter(None, (row_of[one].key for one in each.records)))),
            passage=row_of[each.records[0]].passage,
        )
        for each in entries_of(row_of, lexicon)
    ]
