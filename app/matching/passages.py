"""What may be said of a forum's answer: its sentences that hold for someone else too."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from app.grounding.doses import has_unsupported_dose
from app.matching.entry import Entry
from app.matching.lexicon import Lexicon
from app.matching.reading import ADULT, Reading, read
from app.patterns import patterns_of
from app.safety.script import simplified

_MARKS = Path(__file__).with_name("forum.tsv")
_SENTENCE = re.compile(r"(?:[^。！？!?\n.]|\.(?=\w)(?<=[\dA-Za-z]\.))+[。！？!?\n.]*[”’）)]?\s*")
_LABEL = re.compile(r"(?:意见建议|指导意见|病情分析|问题分析|健康指导)[：:]?")
_FIGURE = re.compile(r"\d+(?:\.\d+)?|[一两二三四五六七八九十]{1,3}(?:岁|个月)")
_SHORTEST, _ENOUGH = 15, 50  # characters; between the two, half of the answer must be left
_ALWAYS_SAID = 2  # sentences


@dataclass(frozen=True)
class Sentence:
    text: str
    withheld: str | None = None  # why
    optional: bool = False
    reading: Reading | None = None


@dataclass(frozen=True)
class Passage:
    sentences: tuple[Sentence, ...]

    @classmethod
    def whole(cls, answer: str) -> "Passage":
        return cls((Sentence(answer),))

    @property
    def text(self) -> str:
        return "".join(each.text for each in self.sentences if not each.withheld).strip()


def sentences_of(text: str) -> list[str]:
    """A form's label, such as 指导意见：, ends a sentence too, and is no part of the next."""
    return [each for part in _LABEL.split(text) for each in _SENTENCE.findall(part) if each.strip()]


def marks(name: str, text: str) -> int:
    return len(patterns_of(_MARKS)[name].findall(text))


def passage_of(entry: Entry, question: Reading, lexicon: Lexicon) -> Passage:
    """It has no text if too little is left."""
    sentences: list[Sentence] = []
    said, reworded = 0, marks("reworded", simplified(entry.answer.typed))
    for text in sentences_of(entry.answer.typed):
        sentence = read(simplified(text), lexicon)
        why = _fault(sentence, entry.wordings[0], question, lexicon)
        if not why and reworded and marks("comparison", sentence.typed):
            why = "garbled"
        if not why and sentences and sentences[-1].withheld and marks("dependent", sentence.typed):
            why = "dependent"
        aside = not (marks("warning", sentence.typed) or sentence.things & question.things)
        sentences.append(
            Sentence(_closed(text), why, optional=aside and said >= _ALWAYS_SAID, reading=sentence)
        )
        said += not why
    passage = Passage(tuple(sentences))
    # Comfort must not be left standing where the warning that went with it is gone.
    unwarned = any(each.withheld and marks("alarm", each.text) for each in sentences)
    least = max(_SHORTEST, min(_ENOUGH, len(entry.answer.typed) // 2))
    if len(passage.text) < least or (unwarned and not marks("referral", passage.text)):
        why = "too little is left"
        return Passage(tuple(replace(each, withheld=each.withheld or why) for each in sentences))
    return passage


def _closed(sentence: str) -> str:
    """One that a label ended has no stop, and would run into the next."""
    return f"{sentence} " if sentence[-1].isalnum() else sentence


def _fault(sentence: Reading, theirs: Reading, ours: Reading, lexicon: Lexicon) -> str | None:
    text = sentence.typed
    drugs = {each for each in sentence.things if lexicon.kind(each) == "drug"}
    advised = drugs and marks("advised", text)
    if advised or lexicon.medicines(drugs - ours.things) or has_unsupported_dose(text, ()):
        return "prescription"
    for name in (
        "prescription",
        "particular",
        "reassurance",
        "advertisement",
        "garbled",
        "padding",
    ):
        if marks(name, text):
            return name
    only_theirs = theirs.things - lexicon.with_broader(ours.things)
    figures = {*_FIGURE.findall(theirs.typed)} - {*_FIGURE.findall(ours.typed)}
    if (
        figures & {*_FIGURE.findall(re.sub(r"\d[.、）)](?!\d)", "", text))}
        or (sentence.who & theirs.who) - ours.who - {ADULT}
        or (marks("address", text) and sentence.things & only_theirs)
    ):
        return "particular"
    return None
