"""What clinics are commonly asked, as a bridge from a patient's words to an administrator's.

The model-written `.tsv` files beside this one word each request in both ways, and hold no answers.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import special

from app.matching.entry import Entry
from app.matching.lexicon import Lexicon
from app.matching.reading import Reading, read
from app.matching.terms import Scores, idf_of
from config.word_lists import rows_of
from data_preprocess.ngrams import weighted_rows

_SHARPNESS = 12  # of the softmax over requests; chosen on the tuning clinics
_AT_ONCE = 256  # texts


class _Bank:
    def __init__(self, lexicon: Lexicon) -> None:
        rows = [
            row for path in sorted(Path(__file__).parent.glob("*.tsv")) for row in rows_of(path)
        ]
        wordings = [
            [read(each, lexicon).formal for each in "|".join(row).split("|")] for row in rows
        ]
        wholes = list(map(" ".join, wordings))
        self._idf = idf_of(wholes)
        every = wholes + [each for own in wordings for each in own]
        self._texts = weighted_rows(every, self._idf).T.tocsr()
        self._starts = np.cumsum([0, *map(len, wordings[:-1])])

    def likeness(self, texts: Sequence[str]) -> Scores:
        """A row a text, and a column a request."""
        parts = []
        for start in range(0, len(texts), _AT_ONCE):
            cosines = (
                weighted_rows(texts[start : start + _AT_ONCE], self._idf) @ self._texts
            ).toarray()
            wholes, wordings = np.split(cosines, [len(self._starts)], 1)
            parts.append((wholes + np.maximum.reduceat(wordings, self._starts, 1)) / 2)
        return np.concatenate(parts)


_bank_of = lru_cache(maxsize=1)(_Bank)


class Requests:
    def __init__(self, entries: Sequence[Entry], lexicon: Lexicon) -> None:
        self._bank = _bank_of(lexicon)
        self._entries = self._bank.likeness(
            [" ".join(each.formal for each in entry.wordings) for entry in entries]
        )
        self._shares = special.softmax(_SHARPNESS * self._entries, 1)
        self._own = self._entries.argmax(1)

    def likeness(self, question: Reading) -> dict[str, Scores]:
        asked = self._bank.likeness([question.formal])[0]
        shares = special.softmax(_SHARPNESS * asked)
        return {
            "request": np.sqrt(self._shares) @ np.sqrt(shares),
            "request_asked": self._shares @ asked,
            "request_answered": self._entries @ shares,
            "request_behind": asked.max() - asked[self._own],
            "request_known": self._entries.max(1),
        }
