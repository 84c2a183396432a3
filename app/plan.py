"""What is to be said in reply, decided before a word of it is written."""

from dataclasses import dataclass

from app.matching.matcher import Match
from app.matching.shelf import Option, Shelf
from app.reply import Kind


@dataclass(frozen=True)
class Fixed:
    kind: Kind
    message: str  # its name in `Messages`


@dataclass(frozen=True)
class Offer:
    """No source is sure. The match may have suggestions."""

    match: Match | None


@dataclass(frozen=True)
class Say:
    """A source's words: one of these equally good options."""

    match: Match
    shelf: Shelf
    options: list[Option]


@dataclass(frozen=True)
class Compose:
    """The model's own words, leaning on the match if there is one."""

    match: Match | None


Plan = Fixed | Offer | Say | Compose
