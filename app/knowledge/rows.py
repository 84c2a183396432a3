"""One answer of an operator's, as a table or a leaflet gives it, and rows that clash."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from app.matching.entry import wording_key

log = logging.getLogger("xiaoyi")


@dataclass(frozen=True)
class Row:
    wordings: tuple[str, ...]  # the main one first
    answer: str
    origin: str  # as a reply's source gives it
    place: str  # where the operator finds it
    department: str = ""
    key: str = ""
    category: str = ""
    corrects: bool = False
    passage: bool = False


def without_clashes(rows: Sequence[Row]) -> list[Row]:
    """A wording belongs to one answer. A correction's comes first, then a main question."""
    _name_shared_keys(rows)
    rows = list(_told_apart(rows))
    claims = [(row, place, each) for row in rows for place, each in enumerate(row.wordings)]
    owners: dict[str, Row] = {}
    for row, _, wording in sorted(claims, key=lambda claim: (not claim[0].corrects, claim[1] > 0)):
        owner = owners.setdefault(wording_key(wording), row)
        if owner.answer == row.answer:
            continue
        if row.corrects or not owner.corrects:
            log.warning(
                "%s and %s give different answers to %r; the first is used, so mend or disable one",
                *(owner.place, row.place, wording),
            )
        elif wording == row.wordings[0]:
            log.warning(
                "%s overrules %s; edits of the latter have no effect", owner.place, row.place
            )
        else:
            log.warning(
                "%s corrects only the wording %r; %s still gives its old answer to its others",
                *(owner.place, wording, row.place),
            )
    left = [
        (
            row,
            tuple(each for each in row.wordings if owners[wording_key(each)].answer == row.answer),
        )
        for row in rows
    ]
    # A row that lost its main question is overruled, and its other wordings go to the winner.
    moved: dict[Row, list[str]] = {}
    for row, own in left:
        winner = row if own[:1] == row.wordings[:1] else owners[wording_key(row.wordings[0])]
        moved.setdefault(winner, []).extend(own)
    return [
        replace(row, wordings=tuple(dict.fromkeys([row.wordings[0], *own])))
        for row, own in moved.items()
    ]


def _told_apart(rows: Sequence[Row]) -> Iterator[Row]:
    """多少钱 under two categories is two questions."""
    uses = Counter(
        question
        for question, _ in {
            (wording_key(row.wordings[0]), row.category) for row in rows if row.category
        }
    )
    for row in rows:
        if row.category and uses[wording_key(row.wordings[0])] > 1:
            main = f"{row.category}：{row.wordings[0]}"
            log.warning(
                "%s: another category has this question too, so it is asked as %r", row.place, main
            )
            row = replace(row, wordings=(main, *row.wordings[1:]))
        yield row


def _name_shared_keys(rows: Sequence[Row]) -> None:
    first: dict[tuple[str, str], Row] = {}
    for row in rows:
        other = first.setdefault((row.place.rpartition(":")[0], row.key), row)
        if row.key and other.answer != row.answer:
            log.warning("%s and %s have the same id, %r", other.place, row.place, row.key)
