"""Undoing mechanical rewording (救治 for 治疗), and finding records that can't be trusted.

The tables beside this file say what each kind of row means.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, MatchKind

from config.errors import UserError
from config.preprocessing import Columns
from config.word_lists import rows_of
from data_preprocess.ledger import Ledger
from data_preprocess.readers.source import Source
from data_preprocess.readers.table import delimited_header, records_below

_MARKS_OF_REWORDING = 2  # different ones in a record
_COLUMNS, _KINDS = ("found", "meant", "kind"), ("mark", "swap", "keep", "doubt")


class Swap(NamedTuple):
    found: str
    meant: str
    kind: str


class Repaired(NamedTuple):
    turns: list[str]
    fault: str | None = None  # the reason to drop it
    words: str = ""  # that show the fault


class Repairer:
    def __init__(self, own: Path | None = None) -> None:
        """The user's `own` rows replace built-in ones that find the same words."""
        folder = Path(__file__).parent
        rows = [*(Swap(*row) for row in rows_of(folder / "swaps.tsv")), *_own_rows(own)]
        self._swaps = list({each.found: each for each in rows}.values())
        self._swap_finder = _finder(each.found for each in self._swaps)
        self._untrusted = {words: reason for reason, words in rows_of(folder / "untrusted.tsv")}
        self._untrusted_finder = _finder(self._untrusted)

    def repaired(self, turns: Sequence[str]) -> Repaired:
        text = "".join(each.replace("\0", "") + "\0" for each in turns)
        places = self._swap_finder.find_matches_as_indexes(text)
        found = [self._swaps[which] for which, _, _ in places]
        after = list(turns)
        if len({each for each in found if each.kind == "mark"}) >= _MARKS_OF_REWORDING:
            if doubts := [each.found for each in found if each.kind == "doubt"]:
                return Repaired(after, "meaning_in_doubt", doubts[0])
            parts: list[str] = []
            done = 0
            for swap, (_, start, end) in zip(found, places, strict=True):
                if swap.meant:
                    parts += text[done:start], swap.meant
                    done = end
            after = "".join([*parts, text[done:]]).split("\0")[:-1]
        return Repaired(after, *self._distrust("\0".join([*{*turns[1::2], *after[1::2]}, ""])))

    def _distrust(self, answers: str) -> tuple[str | None, str]:
        phrases = sorted(self._untrusted_finder.find_matches_as_strings(answers))
        reasons = {self._untrusted[each]: each for each in phrases}
        if reasons.pop("warning", None):
            reasons.pop("miracle_cure", None)
        return min(reasons.items(), default=(None, ""))


def _finder(words: Iterable[str]) -> AhoCorasick:
    return AhoCorasick(list(words), MatchKind.LeftmostLongest)


def _own_rows(path: Path | None) -> Iterable[Swap]:
    if path is None:
        return
    source, ledger = Source.of(path), Ledger()
    header = delimited_header(source.stream(), Columns(*_COLUMNS[:2]))
    if not header.layout.complete:
        raise UserError(f"{path}: needs a header of {', '.join(_COLUMNS)}")
    for origin, record in records_below(header, source, ledger):
        cells = {name.lower(): cell.strip() for name, cell in record.items()}
        swap = Swap(cells["found"], cells["meant"], cells.get("kind", "").lower() or "swap")
        if not swap.found or swap.kind not in _KINDS:
            raise UserError(f"{origin}: needs words to find, and a kind of {', '.join(_KINDS)}")
        yield swap._replace(meant="") if swap.kind == "keep" else swap
