"""The settings of `xiaoyi preprocess`."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator
from pydantic.dataclasses import dataclass

from config.settings import CHECKED


def _known_encoding(name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise ValueError("it is no encoding; try utf-8, gb18030, big5 or cp1252") from None
    return name


@dataclass(frozen=True, config=CHECKED)
class Columns:
    """What the user says of a file: its encoding, and columns that aren't found by name."""

    question_column: str | None = Field(
        default=None, description="The column or key of the question."
    )
    answer_column: str | None = Field(default=None, description="The column or key of the answer.")
    department_column: str | None = Field(
        default=None, description="The column or key of the department."
    )
    encoding: Annotated[str | None, AfterValidator(_known_encoding)] = Field(
        default=None, kw_only=True, description="Such as big5 or cp1252. [default: detected]"
    )


@dataclass(frozen=True, config=CHECKED)
class PreprocessSettings(Columns):
    valid: Path | None = Field(
        default=None, description="Your own validation file, instead of a split."
    )
    valid_share: float = Field(
        default=0.03, gt=0, lt=1, description="The share held out for validation."
    )
    max_valid: int = Field(default=2000, ge=1, description="The most dialogues held out.")
    vocab: str | None = Field(
        default=None,
        description="A BERT vocab.txt, or a model whose tokenizer to use, instead of a new one.",
    )
    vocab_size: int | None = Field(
        default=None,
        ge=300,
        le=200_000,
        description="Tokens to learn. [default: by the corpus's size]",
    )
    min_question: int = Field(
        default=2, ge=1, description="Characters in the shortest first question."
    )
    max_question: int = Field(default=1000, ge=1, description="Characters in the longest question.")
    min_answer: int = Field(default=4, ge=1, description="Characters in the shortest answer.")
    max_answer: int = Field(default=3000, ge=1, description="Characters in the longest answer.")
    keep_stock_phrases: bool = Field(
        default=False, description="Keep answers' hellos and good wishes."
    )
    documents: bool = Field(
        default=False, description="Cut running text into windows, for pretraining."
    )
    window: int = Field(default=200, ge=2, description="Tokens in a window of --documents.")
    step: int = Field(default=200, ge=1, description="Tokens from one window's start to the next.")
    seed: int = Field(default=0, ge=0, description="Seeds the split.")
    handbook: bool = Field(default=False, description="Add the built-in handbook to the corpus.")
    no_repair: bool = Field(
        default=False, description="Leave reworded records, advertisements and miracle cures."
    )
    repairs: Path | None = Field(
        default=None, description="Your own rows of found, meant and kind, to add to the repairs."
    )
    keep_contacts: bool = Field(
        default=False, description="Keep phone numbers, addresses and handles in answers."
    )
    trust_shape: bool = Field(
        default=False, description="Go on even if rows don't look like questions and answers."
    )

    @model_validator(mode="after")
    def _consistent(self) -> "PreprocessSettings":
        if self.min_question > self.max_question or self.min_answer > self.max_answer:
            raise ValueError("a --min-… length is above its --max-… length, so nothing would stay")
        if self.no_repair and self.repairs:
            raise ValueError("--no-repair would ignore --repairs; leave one out")
        if self.handbook and self.documents:
            raise ValueError("--handbook holds questions and answers; leave out --documents")
        if self.vocab is not None and self.vocab_size is not None:
            raise ValueError("--vocab brings its own size; leave out --vocab-size")
        return self
