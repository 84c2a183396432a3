"""What a text says, in the lexicon's terms: which things, for whom, and what is asked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from app.matching.lexicon import COMPLAINTS, THINGS, Lexicon, folded
from app.numerals import NUMBER, value_of
from app.patterns import patterns_of

CHILD, INFANT, ADULT, ELDER, PET = "儿童", "婴儿", "成人", "老人", "动物"
MALE, FEMALE, PREGNANT, NURSING = "男性", "女性", "孕妇", "哺乳期"
# Advice for anyone else may not hold for these.
SPECIAL = frozenset({CHILD, INFANT, PREGNANT, NURSING})
_CUES = Path(__file__).with_name("cues.tsv")
_YEARS = re.compile(rf"({NUMBER})[多来]?周?岁")
_BABY = "(?:宝宝|[男女]宝|婴儿|孩子|小孩|娃|儿子|女儿|闺女)"
_MONTHS = re.compile(
    rf"{_BABY}(?:现在|才|刚|快|满)?({NUMBER})个多?月|({NUMBER})个多?月[大的]{{0,2}}{_BABY}"
)
_WEEKS_PREGNANT = re.compile(rf"[孕怀]了?{NUMBER}[多个]{{0,2}}(?:周|月|\+)")
_DAYS_OLD = re.compile(rf"出生[第才]?{NUMBER}多?天")
_AGES = ((1, INFANT), (16, CHILD), (65, ADULT), (130, ELDER))  # each below this many years


@dataclass(frozen=True)
class Reading:
    typed: str
    formal: str  # every concept by its standard name, and no fillers
    told: str  # the same, without what is asked
    things: frozenset[str]
    asked: frozenset[str]
    who: frozenset[str]  # with the broader kinds: an infant is a child too
    unknown: str  # the characters that name no concept
    added: str | None = None  # of a follow-up: its own part of `told`

    @property
    def unexplained(self) -> int:
        """How many letters and characters the lexicon doesn't know."""
        return sum(map(str.isalpha, self.unknown))


def cue(name: str, text: str) -> bool:
    return patterns_of(_CUES)[name].search(text) is not None


def without(name: str, text: str) -> str:
    return patterns_of(_CUES)[name].sub("", text)


def read(text: str, lexicon: Lexicon) -> Reading:
    formal, told, unknown, plain = "", "", "", folded(text)
    things: set[str] = set()
    asked: set[str] = set()
    who = set(_by_age(plain))
    for words, concept in lexicon.pieces(plain):
        kind = concept.kind if concept else None
        if kind == "symptom" and cue("denial", formal[-4:]):
            continue
        if concept is None:
            unknown += words
        else:
            who.update(each for each in (INFANT, CHILD) if kind in COMPLAINTS and cue(each, words))
            words = concept.formal
            if kind in THINGS:
                things.add(concept.name)
            elif kind in ("asked", "who"):
                (asked if kind == "asked" else who).add(concept.name)
        formal += words
        told += " " if kind == "asked" else words
    if cue("pet_is_cause", plain):
        who.discard(PET)
    patients = lexicon.with_broader(who)
    return Reading(text, formal, told, frozenset(things), frozenset(asked), patients, unknown)


def beside_things(reading: Reading) -> str:
    """What is said beside the names of things. Of a follow-up, all of its own words."""
    if reading.added is not None:
        return " ".join([reading.added, *sorted(reading.asked)])
    text = reading.formal
    for name in sorted(reading.things, key=lambda each: (-len(each), each)):
        text = text.replace(folded(name), " ")
    return text


def _by_age(text: str) -> Iterator[str]:
    years = [value_of(each) for each in _YEARS.findall(text)]
    years += [value_of(before or after) / 12 for before, after in _MONTHS.findall(text)]
    for age in years[:1]:
        yield from [kind for limit, kind in _AGES if age < limit][:1]
    if _DAYS_OLD.search(text):
        yield INFANT
    if _WEEKS_PREGNANT.search(text):
        yield PREGNANT
