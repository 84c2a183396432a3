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
        self._dropped_file = dropped_file

    def drop(self, origin: str, reason: str, turns: Sequence[str], detail: str = "") -> None:
        self.dropped[reason] += 1
        # Cut loosely, mask, then cut: a number split by the cut would escape its mask.
        excerpts = [mask_private(turn[: 2 * EXCERPT])[0][:EXCERPT] for turn in turns[:4]]
        entry: dict[str, object] = {"origin": origin, "reason": reason, "turns": excerpts}
        if detail:
            entry["detail"] = detail
        if len(self.samples[reason]) < SAMPLES_A_REASON:
            self.samples[reason].append(entry)
        if self._dropped_file is not None:
            self._dropped_file.write(json.dumps(entry, ensure_ascii=False) + "\n")

    def unreadable(
        self, origin: str, reason: str, text: str, detail: str, tell: bool = True
    ) -> None:
        """Drop a row that never became a dialogue. The first few are also told at once."""
        self.read += 1
        self.drop(origin, reason, [text], detail)
        if tell and (self._told is None or self.dropped[reason] <= self._told):
            log.warning("%s: skipped, %s", origin, detail)

    def skip_file(self, name: str) -> None:
        self.skipped_files.append(name)
        log.info("skipped %s: no corpus file", name)

    def reasons(self) -> str:
        """The commonest reasons for dropping, each with a place to look."""
        return "; ".join(
            f"{count} {reason}, as at {self.samples[reason][0]['origin']}"
            for reason, count in self.dropped.most_common(3)
        )
