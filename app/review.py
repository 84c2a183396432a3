"""A chat log to a sheet of what went unanswered or was disliked. Filled in, it is knowledge."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic

from app.matching.details import details_of
from app.matching.entry import wording_key
from app.matching.lexicon import built_in_lexicon
from app.matching.reading import read
from app.safety.script import normalised
from app.spreadsheet import check_sheet_name, write_sheet
from config.errors import UserError
from config.word_lists import lists_of

log = logging.getLogger("xiaoyi")

_COLUMNS = (
    "次数",
    "原因",
    "问题",
    "相似问法",
    "回答",
    "更正",
    "最接近的条目",
    "条目位置",
    "访客改选了",
    "上一句",
)
_MOST_WORDINGS = 10
_PARTICULAR = re.compile(
    "[0-9a-z一二两三四五六七八九十甲乙丙左右]"
)  # which a concept's name may hide
_SPLITS_WORDINGS = re.compile(r"[|｜;；#?？](?=.)")


class _Nearest(pydantic.BaseModel):
    question: str
    origin: str
    id: str | None = None


class _Line(pydantic.BaseModel):
    """A reply, or a visitor's verdict on one. The first release wrote only some of these."""

    question: str
    time: str
    kind: str | None = None
    chat_id: str | None = None
    helpful: bool | None = None
    reason: str | None = None
    after: str | None = None
    chosen: str | None = None
    nearest: _Nearest | None = None
    then_chose: str | None = None


@dataclass(frozen=True)
class Review:
    replies: int
    unanswered: int
    disliked: int
    rows: int

    def summary(self, out: Path) -> str:
        return (
            f"{self.replies:,} replies: {self.unanswered:,} unanswered, "
            f"{self.disliked:,} disliked. "
            f"{out} has them in {self.rows:,} rows. Fill in 回答, and save it with your knowledge."
        )


def review(chat_log: Path, out: Path, since: str = "") -> Review:
    """`since` is a date, as in ISO 8601."""
    check_sheet_name(out)
    replies = [each for each in _replies(_lines(chat_log)) if each.time >= since]
    groups: dict[object, list[_Line]] = {}
    for each in replies:
        if each.helpful is False or each.kind in ("unsure", "off_topic"):
            groups.setdefault(_meaning(each), []).append(each)
    largest_first = sorted(groups.values(), key=len, reverse=True)
    write_sheet(out, _COLUMNS, map(_row, largest_first))
    disliked = sum(each.helpful is False for each in replies)
    return Review(len(replies), sum(map(len, largest_first)) - disliked, disliked, len(groups))


def _lines(path: Path) -> Iterator[_Line]:
    good, bad = 0, []
    with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        for number, text in enumerate(file, 1):
            try:
                yield _Line.model_validate(json.loads(text))
                good += 1
            except (ValueError, RecursionError):
                bad += [number] * bool(text.strip())
    if bad and not good:
        raise UserError(f"{path}: is no chat log; give the file that --chat-log wrote")
    if bad:
        log.warning("%s: %d line(s) can't be read, such as line %d", path, len(bad), bad[0])


def _replies(lines: Iterable[_Line]) -> list[_Line]:
    """Each with its visitor's last verdict, and the suggestion that they took next."""
    replies: list[_Line] = []
    by_question: dict[tuple[str | None, str], _Line] = {}
    for line in lines:
        if line.kind is None:
            if reply := by_question.get((line.chat_id, line.question)):
                reply.helpful = line.helpful
            continue
        if line.chosen and (before := by_question.get((line.chat_id, line.after or ""))):
            before.then_chose = line.chosen
        replies.append(line)
        by_question[line.chat_id, line.question] = line
    return replies


def _meaning(line: _Line) -> object:
    """Only wordings that surely ask the same share a row, since they will share its answer."""
    reading = read(line.question, built_in_lexicon())
    particulars = *_PARTICULAR.findall(normalised(line.question)), details_of(reading)
    concepts = reading.things, reading.asked, reading.who
    context = None if reading.things else line.after
    return wording_key(reading.unknown), concepts, particulars, context


def _row(lines: Sequence[_Line]) -> dict[str, Any]:
    def commonest(values: Iterable[str | None]) -> list[str]:
        return [each for each, _ in Counter(filter(None, values)).most_common(_MOST_WORDINGS)]

    reasons = lists_of(Path(__file__).with_name("review.tsv"))
    causes = (
        "disliked" if each.helpful is False else each.reason or each.kind or "" for each in lines
    )
    question, *similar = commonest(" ".join(each.question.split()) for each in lines) or [""]
    nearest = lines[-1].nearest
    return {
        "次数": len(lines),
        "原因": "；".join(reasons.get(each, [each])[0] for each in commonest(causes)),
        "问题": question,
        "相似问法": "|".join(_SPLITS_WORDINGS.sub("，", each) for each in similar),
        "更正": "是" if any(each.helpful is False for each in lines) else "",
        "最接近的条目": nearest and nearest.question,
        "条目位置": nearest and nearest.origin + (f"（编号 {nearest.id}）" if nearest.id else ""),
        "访客改选了": "|".join(commonest(each.then_chose for each in lines)),
        "上一句": "|".join(commonest(each.after for each in lines)),
    }
