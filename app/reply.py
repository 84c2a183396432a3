"""What the assistant gives back."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from app.links import Link, links_in
from app.matching.matcher import Match
from app.matching.shelf import Basis
from data_preprocess.index import Record

Kind = Literal["answer", "unsure", "emergency", "crisis", "off_topic", "greeting"]
Alarm = Literal["emergency", "crisis"]
Urgency = Literal["today"]
_SHOWN = (
    *("question", "answer", "kind", "department", "sources", "confidence", "notices"),
    *("basis", "suggestions", "alarm", "urgency"),
)


@dataclass(frozen=True)
class Exchange:
    question: str
    answer: str


@dataclass(frozen=True)
class Reply:
    question: str
    answer: str
    kind: Kind
    notices: list[str]
    department: str | None = None
    sources: list[Record] = field(default_factory=list)
    confidence: float | None = None
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cut_short: bool = False  # by the cap on tokens
    basis: Basis | None = None
    suggestions: list[str] = field(default_factory=list)  # stored questions
    alarm: Alarm | None = None  # the latest anywhere in the chat
    urgency: Urgency | None = None
    match: Match | None = field(default=None, repr=False, compare=False)
    failed_checks: list[str] = field(default_factory=list)  # by drafts that were not shown

    @property
    def links(self) -> list[Link]:
        return own_links(self.answer, self.kind, self.basis)

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SHOWN} | {
            "sources": [asdict(each) | {"label": cited(each)} for each in self.sources],
            "links": list(map(asdict, self.links)),
        }


def own_links(answer: str, kind: Kind, basis: Basis | None) -> list[Link]:
    """Only in an operator's answer or a fixed message: a forum's may lead anywhere."""
    return links_in(answer) if basis == "knowledge" or kind in ("unsure", "greeting") else []


def cited(record: Record) -> str:
    """Where a source is from, for a visitor, to whom a file's name and line say nothing."""
    return "问答资料库" if re.search(r":\d+$", record.origin) else record.origin


def whole(stream: Iterable[str | Reply]) -> Reply:
    """The reply that ends a stream of pieces."""
    return next(each for each in stream if isinstance(each, Reply))
