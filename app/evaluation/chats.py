"""Scoring chats whose right replies are known."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pydantic
from tqdm import tqdm

from app.assistant import Assistant
from app.evaluation.scores import Ratios, in_percent
from app.evaluation.topics import Topics
from app.matching.entry import Entry
from app.reply import Exchange, Reply
from config.chat import ReplySettings
from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.ledger import Ledger
from data_preprocess.plain import without_controls
from data_preprocess.readers import find_sources, read_all
from data_preprocess.readers.source import Source

RIGHT, OFFERED, MISSED, WRONG, SILENT = OUTCOMES = ("right", "offered", "missed", "wrong", "silent")
_KEY = re.compile(r'"(turns|topics|entries|must_say|origin)"\s*:')


def _listed(value: Any) -> Any:
    return list(filter(None, value if isinstance(value, list) else [value]))


class ExpectedChat(pydantic.BaseModel):
    """With no `topics` and no `must_say`, no answer is the right reply."""

    turns: list[str] = pydantic.Field(min_length=1)  # the visitor's
    kind: str = "all"
    topics: list[Annotated[str, pydantic.Field(coerce_numbers_to_str=True)]] = pydantic.Field(
        default=[], validation_alias=pydantic.AliasChoices("topics", "entries")
    )
    must_say: Annotated[list[str], pydantic.BeforeValidator(_listed)] = []  # all of these

    @property
    def answerable(self) -> bool:
        return bool(self.topics or self.must_say)


@dataclass(frozen=True)
class Scored:
    chat: ExpectedChat
    reply: Reply
    outcome: str

    def row(self) -> dict[str, Any]:
        reply = self.reply
        return {
            "kind": self.chat.kind,
            "turns": " → ".join(self.chat.turns),
            "expected": "|".join(self.chat.topics or self.chat.must_say),
            "outcome": self.outcome,
            "reply_kind": reply.kind,
            "confidence": reply.confidence,
            "stored_question": reply.sources[0].question if reply.sources else "",
            "answer": reply.answer,
            "suggestions": "|".join(reply.suggestions),
        }


@dataclass(frozen=True)
class ChatScores:
    chats: list[Scored]

    def counts(self) -> dict[str, Counter[str]]:
        kinds: dict[str, Counter[str]] = {}
        for each in self.chats:
            kinds.setdefault(each.chat.kind, Counter())[each.outcome] += 1
        return kinds | {
            "answerable": Counter(each.outcome for each in self.chats if each.chat.answerable),
            "all": Counter(each.outcome for each in self.chats),
        }

    @property
    def score(self) -> float:
        """The percent of chats that got the right answer, or rightly got none."""
        return 100 * sum(each.outcome in (RIGHT, SILENT) for each in self.chats) / len(self.chats)

    @property
    def ratios(self) -> Ratios:
        return {
            name: in_percent([e.outcome == name for e in self.chats]) for name in (RIGHT, WRONG)
        }

    @property
    def failures(self) -> list[Scored]:
        """Wrong answers first."""
        failed = (WRONG, MISSED, OFFERED)
        return [each for outcome in failed for each in self.chats if each.outcome == outcome]

    @property
    def by_question(self) -> list[dict[str, Any]]:
        return [each.row() for each in self.chats]

    def to_json(self) -> dict[str, Any]:
        return {
            "chats": len(self.chats),
            "score": round(self.score, 1),
            "kinds": {
                kind: {name: counts[name] for name in OUTCOMES} | _shares(counts)
                for kind, counts in self.counts().items()
            },
            "failures": [each.row() for each in self.failures],
        }

    def table(self) -> str:
        failures = [
            "{outcome}: {turns} (expected {0:.60}; got {1:.100})".format(
                row["expected"] or "no answer",
                f"{row['stored_question']} → {' '.join(row['answer'].split())}"
                if row["stored_question"]
                else row["reply_kind"],
                **row,
            )
            for row in map(Scored.row, self.failures)
        ]
        names = [*OUTCOMES, *_shares(Counter())]
        table = [f"{'':12}{'  '.join(names)}"]
        for kind, scores in self.to_json()["kinds"].items():
            cells = (
                f"{'-' if scores[name] is None else scores[name]:>{len(name)}}" for name in names
            )
            table.append(f"{kind:12}{'  '.join(cells)}")
        return without_controls(
            "\n".join([*failures, *table, f"score {self.score:.1f} (right or silent, in percent)"])
        )


def read_chats(path: Path, unlabelled_too: bool = False) -> list[ExpectedChat] | None:
    """None if the file is of another kind. A corpus's dialogues may have `turns` too."""
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson") or not path.is_file():
        return None
    source = Source.of(path)
    keys = set(_KEY.findall(text := source.text()))
    labelled = keys & {"topics", "entries", "must_say"}
    if "turns" not in keys or not (labelled or (unlabelled_too and "origin" not in keys)):
        return None
    chats = []
    for number, line in enumerate(source.lines(text), 1):
        if not line.strip():
            continue
        try:
            chats.append(ExpectedChat.model_validate_json(line))
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"])) or "each line must be one chat"
            raise UserError(f"{source.origin(number)}: {where}: {fault['msg']}") from None
    return chats


def chats_in_table(path: Path, columns: Columns) -> list[ExpectedChat]:
    """A question a row, and words that its reply must hold. With none, it must get no answer."""
    rows = read_all(find_sources([path], ledger := Ledger()), columns, ledger)
    chats = [
        ExpectedChat(turns=each.turns[::2], must_say=each.turns[1::2][-1:])
        for each in rows
        if each.turns and each.turns[0]
    ]
    if not chats:
        raise UserError(f"{path}: holds no question to ask")
    return chats


def stored_chats(entries: Iterable[Entry]) -> list[ExpectedChat]:
    return [
        ExpectedChat(turns=[record.question], must_say=[record.answer], kind="stored")
        for each in entries
        for record in each.records
    ]


def last_reply(assistant: Assistant, turns: Sequence[str], settings: ReplySettings) -> Reply:
    history: list[Exchange] = []
    for turn in turns:
        reply = assistant.reply(turn, history, settings)
        history.append(Exchange(turn, reply.answer))
    return reply


def score_chats(
    assistant: Assistant, chats: Sequence[ExpectedChat], topics: Topics, settings: ReplySettings
) -> ChatScores:
    topics.check({topic for each in chats if not each.must_say for topic in each.topics})
    scored = []
    for chat in tqdm(chats, "chats", disable=None):
        reply = last_reply(assistant, chat.turns, settings)
        if reply.kind == "answer" or reply.sources:
            outcome = RIGHT if _is_right(reply, chat, topics) else WRONG
        elif not chat.answerable:
            outcome = SILENT
        else:
            chosen = (assistant.reply(each, (), settings) for each in reply.suggestions)
            outcome = OFFERED if any(_is_right(each, chat, topics) for each in chosen) else MISSED
        scored.append(Scored(chat, reply, outcome))
    return ChatScores(scored)


def _is_right(reply: Reply, chat: ExpectedChat, topics: Topics) -> bool:
    if chat.must_say:
        return all(_holds(reply.answer, each) for each in chat.must_say)
    if not reply.sources or not any(topics.holds(each, reply.sources[0]) for each in chat.topics):
        return False
    # Faithful writing can't splice. The model's own words are right only if they are the entry's.
    return reply.basis != "model" or reply.answer == reply.sources[0].answer


def _holds(text: str, words: str) -> bool:
    """Spaces don't count, and 15 doesn't hold 5."""
    bare = "".join(words.split())
    before, after = r"(?<!\d)" * bare[:1].isdigit(), r"(?!\d)" * bare[-1:].isdigit()
    return re.search(before + r"\s*".join(map(re.escape, bare)) + after, text) is not None


def _shares(counts: Counter[str]) -> dict[str, float | None]:
    """In percent."""

    def share(part: int, whole: int) -> float | None:
        return round(100 * part / whole, 1) if whole else None

    return {
        "answered_rightly": share(counts[RIGHT], counts.total() - counts[SILENT]),
        "or_offered": share(counts[RIGHT] + counts[OFFERED], counts.total() - counts[SILENT]),
        "answers_right": share(counts[RIGHT], counts[RIGHT] + counts[WRONG]),
    }
