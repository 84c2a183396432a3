"""Concepts and their everyday names, and finding them in a text by longest match.

The built-in concepts are the model-written `.tsv` files beside this one (see docs/matching.md).
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, MatchKind

from app.safety.script import normalised
from config.word_lists import rows_of
from data_preprocess.particulars import DRUGS

# Kinds of concept. A subject is a thing that a question can be about by itself.
COMPLAINTS = frozenset({"condition", "symptom"})
SUBJECTS = COMPLAINTS | {"drug", "vaccine", "test", "procedure", "service"}
THINGS = SUBJECTS | {"food", "activity", "part"}
_REWRITTEN = frozenset({"word", "part", "filler"})
_LATIN = re.compile(r"(?:(?<! ) +)?([a-z]+) *")


class Concept(NamedTuple):
    name: str
    kind: str
    broader: str = ""
    names: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()  # how people describe it without naming it

    @property
    def formal(self) -> str:
        return "" if self.kind == "filler" else _folded_name(self.name)


Piece = tuple[str, Concept | None]  # a stretch of text, and the concept that it names


def folded(text: str) -> str:
    """One script, width and case. Spaces around a Latin word keep `ct` out of `doctor`."""
    return _LATIN.sub(r" \1 ", normalised(text))


_folded_name = cache(folded)


class _Finder:
    def __init__(self, names: Mapping[str, Concept]) -> None:
        self._concepts = list(names.values())
        self._automaton = AhoCorasick(names, MatchKind.LeftmostLongest)

    def pieces(self, text: str) -> Iterator[Piece]:
        done = 0
        for which, start, end in self._automaton.find_matches_as_indexes(text):
            if done < start:
                yield text[done:start], None
            yield text[start:end], self._concepts[which]
            done = end
        if done < len(text):
            yield text[done:], None

    def rewritten(self, text: str) -> str:
        """General words in their formal wording, and no fillers: 脑袋老是疼 becomes 头痛."""
        return "".join(
            concept.formal if concept and concept.kind in _REWRITTEN else words
            for words, concept in self.pieces(text)
        )


class Lexicon:
    def __init__(self, concepts: Iterable[Concept]) -> None:
        """A concept that stands again adds its words to the first. A name keeps its first owner."""
        self.concepts: dict[str, Concept] = {}
        for each in concepts:
            known = self.concepts.get(each.name)
            self.concepts[each.name] = _merged(known, each) if known else each
        owners = [(each.name, each) for each in self.concepts.values()]
        owners += [(name, each) for each in self.concepts.values() for name in each.names]
        names: dict[str, Concept] = {}
        for name, concept in owners:
            names.setdefault(folded(name), concept)
        self._as_typed = _Finder(names)
        words = _Finder({name: each for name, each in names.items() if each.kind in _REWRITTEN})
        formal = {words.rewritten(name): each for name, each in names.items()}
        # A name that loses most of itself to the rewriting would match too much.
        self._formal = _Finder(
            {name: each for name, each in formal.items() if len(name) > 1} | names
        )
        self._families = {name: self._family(name) for name in self.concepts}

    def pieces(self, text: str) -> list[Piece]:
        """Of a `folded` text."""
        return list(self._formal.pieces(self._as_typed.rewritten(text)))

    def kind(self, name: str) -> str:
        return self.concepts[name].kind

    def medicines(self, names: Iterable[str]) -> frozenset[str]:
        """Those that are one medicine, and not a class such as 抗生素."""
        concepts = map(self.concepts.__getitem__, names)
        return frozenset(
            each.name
            for each in concepts
            if each.kind == "drug" and each.descriptions != ("class",)
        )

    def family(self, name: str) -> tuple[str, ...]:
        """The concept, then each broader one."""
        return self._families[name]

    def with_broader(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(each for name in names for each in self._families[name])

    def _family(self, name: str) -> tuple[str, ...]:
        family = [name]
        while (name := self.concepts[name].broader) in self.concepts and name not in family:
            family.append(name)
        return tuple(family)


def _merged(first: Concept, again: Concept) -> Concept:
    descriptions = dict.fromkeys(first.descriptions + again.descriptions)
    return first._replace(names=first.names + again.names, descriptions=tuple(descriptions))


def built_in_files() -> list[Path]:
    return sorted([*Path(__file__).parent.glob("*.tsv"), DRUGS], key=lambda path: path.name)


def built_in_concepts() -> list[Concept]:
    return [
        Concept(name, kind, broader, _listed(names), _listed(descriptions))
        for path in built_in_files()
        for name, kind, broader, names, descriptions in rows_of(path)
    ]


@cache
def built_in_lexicon() -> Lexicon:
    return Lexicon(built_in_concepts())


def _listed(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, cell.split("|")))
