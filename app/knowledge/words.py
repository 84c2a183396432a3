"""An operator's own words, on top of the built-in lexicon: a standard word and its other names."""

import re
from collections.abc import Mapping, Sequence

from app.matching.lexicon import (
    THINGS,
    Concept,
    Lexicon,
    built_in_concepts,
    built_in_lexicon,
    folded,
)
from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.ledger import Ledger
from data_preprocess.readers import read_all
from data_preprocess.readers.source import Source

Words = Mapping[str, Sequence[str]]

_FILES = ("词表", "words")
_HEADERS = (("标准词", "其他叫法"), ("word", "names"))


def holds_words(source: Source) -> bool:
    return source.path.stem.lower() in _FILES


def words_in(source: Source, ledger: Ledger) -> Words:
    word, names = _HEADERS[_FILES.index(source.path.stem.lower())]
    try:
        rows = list(read_all([source], Columns(word, names), ledger))
    except UserError as error:
        cause = str(error).partition(";")[0]
        raise UserError(f"{cause}; a list of words is a table of {word} and {names}") from None
    words: dict[str, list[str]] = {}
    for each in rows:
        if each.turns[0]:
            listed = map(str.strip, re.split(r"[|｜、,，;；\n]", each.turns[1]))
            words.setdefault(each.turns[0], []).extend(filter(None, listed))
    return words


def lexicon_with(words: Words) -> Lexicon:
    """The operator has the last word on a name, even on a built-in concept's own."""
    known = built_in_lexicon()
    if not words:
        return known
    own = [_concept(word, names, known) for word, names in words.items()]
    taken = {folded(name): concept for concept in own for name in concept.names}
    # A concept that the operator calls another name of theirs hands its names over.
    others = [
        taken[folded(each.name)]._replace(names=each.names) if folded(each.name) in taken else each
        for each in built_in_concepts()
    ]
    return Lexicon([*own, *others])


def _concept(word: str, names: Sequence[str], known: Lexicon) -> Concept:
    """A new word is a thing of the kind that it ends in: 金卡体检套餐 is a 体检套餐."""
    *before, (_, last) = known.pieces(folded(word)) or [("", None)]
    if last and not before:
        return last._replace(names=(word, *names))
    if last and last.kind in THINGS:
        return Concept(word, last.kind, last.name, tuple(names))
    return Concept(word, "service", "", tuple(names))
