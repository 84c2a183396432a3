"""What the assistant gives back."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from data_preprocess.index import Record

Kind = Literal["answer", "unsure", "emergency", "crisis", "off_topic", "greeting"]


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

    def to_json(self) -> dict[str, Any]:
        shown = ("question", "answer", "kind", "department", "sources", "confidence", "notices")
        fields = asdict(self)
        return {name: fields[name] for name in shown}


def whole(stream: Iterable[str | Reply]) -> Reply:
    """The reply that ends a stream of pieces."""
    return next(each for each in stream if isinstance(each, Reply))
