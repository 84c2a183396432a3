"""Lists of FAQs of many sizes, with chats whose right entries are known. All are model-written."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from app.evaluation.chats import ExpectedChat, read_chats
from app.knowledge.leaflets import passages_in
from data_preprocess.handbook import articles_in, handbook_files
from data_preprocess.readers.source import Source
from data_preprocess.starter import starter_topics

TUNING = Path(__file__).with_name("tuning")


class Row(NamedTuple):
    topic: str
    wordings: list[str]
    answer: str
    passage: bool = False


class TuningSet(NamedTuple):
    name: str  # sets of one name are scored together
    rows: list[Row]
    chats: list[ExpectedChat]
    weight: float = 1.0


def tuning_sets() -> Iterator[TuningSet]:
    chance = random.Random(0)
    for path in sorted(TUNING.glob("*/chats.jsonl")):
        chats = read_chats(path) or []
        if (table := path.with_name("faq.csv")).exists():
            rows = [Row(each.subject, each.wordings, each.answer) for each in articles_in(table)]
            rows += (passages := list(_passages(path.with_name("leaflets"))))
            chats = [_with_passages(each, passages) for each in chats]
            yield TuningSet("clinics", rows, chats, 1.5)
            yield _part("parts of clinics", rows, chats, chance.choice([8, 16, 32]), chance)
            continue
        rows = [Row(each["topic"], each["questions"], each["answer"]) for each in starter_topics()]
        # People also just name their complaint.
        chats += [
            ExpectedChat(
                turns=[chance.choice(["{}", "{}怎么办", "有{}咋整"]).format(row.topic)],
                topics=[row.topic],
            )
            for row in rows
        ]
        for most in (1, 10):
            yield TuningSet(f"topics, {most} wordings", _first(rows, most), chats)
        yield _part("parts of topics", _first(rows, 3), chats, 160, chance)
        for size in (5, 10, 10, 20, 20, 40):
            yield _part("parts of topics", _first(rows, chance.choice([1, 2])), chats, size, chance)
    for path in handbook_files():
        rows = [Row(each.wordings[0], each.wordings, each.answer) for each in articles_in(path)]
        chats = [ExpectedChat(turns=row.wordings[-1:], topics=[row.topic]) for row in rows]
        stored = _first(rows, chance.choice([1, 1, 3]))
        yield _part("parts of the handbook", stored, chats, len(rows) * 3 // 4, chance, 0.4)


def _passages(folder: Path) -> Iterator[Row]:
    for path in sorted(folder.glob("*")):
        for each in passages_in(Source.of(path)):
            yield Row(each.wordings[-1], list(each.wordings), each.answer, True)


def _with_passages(chat: ExpectedChat, passages: Sequence[Row]) -> ExpectedChat:
    right = [row.topic for row in passages if any(each in row.answer for each in chat.must_say)]
    return chat.model_copy(update={"topics": chat.topics + right})


def _first(rows: Sequence[Row], most: int) -> list[Row]:
    return [row._replace(wordings=row.wordings[:most]) for row in rows]


def _part(
    name: str,
    rows: list[Row],
    chats: Sequence[ExpectedChat],
    size: int,
    chance: random.Random,
    weight: float = 1.0,
) -> TuningSet:
    """Some of the rows, the chats that they answer, and as many that they don't."""
    kept = chance.sample(rows, size)
    topics = {row.topic for row in kept}
    left = [each.model_copy(update={"topics": sorted(topics & {*each.topics})}) for each in chats]
    inside, outside = ([each for each in left if bool(each.topics) == own] for own in (True, False))
    return TuningSet(
        name, kept, inside + chance.sample(outside, min(len(outside), len(inside))), weight
    )
