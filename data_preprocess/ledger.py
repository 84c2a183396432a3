"""The account of a preprocessing run: every row read is either kept or dropped for a reason."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TextIO

from data_preprocess.privacy import mask_private

log = logging.getLogger("xiaoyi")

SAMPLES_A_REASON = 5
EXCERPT = 400  # characters kept of each turn of a dropped row


class Ledger:
    def __init__(
        self, dropped_file: TextIO | None = None, told: int | None = SAMPLES_A_REASON
    ) -> None:
        """`told` is how many unreadable rows of each kind are logged. None is all of them."""
        self._told = told
        self.read = 0
        self.dropped: Counter[str] = Counter()
        self.changes: Counter[str] = Counter()
        self.skipped_files: list[str] = []
        self.samples: defaultdict[str, list[dict[str, object]]] = defaultdict(list)
        self.repairs: list[tuple[str, list[str], list[str]]] = []  # origin, before and after
        self._dropped_file = dropped_file

    def drop(
        self,
        origin: str,
        reason: str,
        turns: Sequence[str],
        detail: str = "",
        original: Sequence[str] = (),
    ) -> None:
        """`original` is what a duplicate repeats."""
        self.dropped[reason] += 1
        entry: dict[str, object] = {"origin": origin, "reason": reason, "turns": _excerpts(turns)}
        if detail:
            entry["detail"] = detail
        if len(self.samples[reason]) < SAMPLES_A_REASON:
            self.samples[reason].append(entry | {"original": _excerpts(original)})
        if self._dropped_file is not None:
            self._dropped_file.write(json.dumps(entry, ensure_ascii=False) + "\n")

    def repaired(self, origin: str, before: Sequence[str], after: Sequence[str]) -> None:
        self.changes["rewording_undone"] += 1
        if len(self.repairs) < SAMPLES_A_REASON:
            self.repairs.append((origin, _excerpts(before), _excerpts(after)))

    def unreadable(
        self, origin: str, reason: str, text: str, detail: str, tell: bool = True
    ) -> None:
        """Drop a row that never became a dialogue. The first few are also told at once."""
        self.read += 1
        self.drop(origin, reason, [text], detail)
        if tell and (self._told is None or self.dropped[reason] <= self._told):
            log.warning("%s: skipped, %s", origin, detail)

    def skip_file(self, name: str, why: str = "no corpus file") -> None:
        self.skipped_files.append(name)
        log.info("skipped %s: %s", name, why)

    def reasons(self) -> str:
        """The commonest reasons for dropping, each with a place to look."""
        firsts = [(why, count, self.samples[why][0]) for why, count in self.dropped.most_common(3)]
        return "; ".join(
            f"{count} {why}, as at {first['origin']}"
            + (f", where {first['detail']}" if "detail" in first else "")
            for why, count, first in firsts
        )


def _excerpts(turns: Sequence[str]) -> list[str]:
    # Cut loosely, mask, then cut: a number split by the cut would escape its mask.
    return [mask_private(turn[: 2 * EXCERPT])[0][:EXCERPT] for turn in turns[:4]]
