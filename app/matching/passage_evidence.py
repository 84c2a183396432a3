"""How much of a forum's answer is left, how clean it is, and whether it answers the question."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from app.matching.entry import Entry
from app.matching.evidence import WHAT_TO_DO, Evidence
from app.matching.lexicon import COMPLAINTS, Lexicon
from app.matching.passages import Passage, marks
from app.matching.reading import Reading, read
from app.patterns import patterns_of

_ANSWERS = Path(__file__).with_name("answers.tsv")
_CLAUSE = re.compile(r"[^，,。；;！!？?\n]+[？?]?")
_OPENING = 50  # characters
_EASY = frozenset({WHAT_TO_DO, "原因", "注意事项"})  # most answers on a subject speak of these


@lru_cache(maxsize=16)  # it is the same for all the candidates
def _focus_of(question: Reading, lexicon: Lexicon) -> Reading:
    """The clauses that ask, without the story around them."""
    asking = [each for each in _CLAUSE.findall(question.typed) if marks("question", each)]
    return read("，".join(asking[-2:]), lexicon) if asking else question


def passage_evidence(
    passage: Passage, entry: Entry, question: Reading, lexicon: Lexicon
) -> Evidence:
    focus = _focus_of(question, lexicon)
    said = [each.reading for each in passage.sentences if each.reading and not each.withheld]
    text, formal = "".join(each.typed for each in said), "".join(each.formal for each in said)
    things = frozenset().union(*(each.things for each in said))
    ours, named = lexicon.with_broader(question.things), lexicon.with_broader(things)
    theirs, patterns = entry.wordings[0], patterns_of(_ANSWERS)
    cues = [patterns[each] for each in focus.asked if each in patterns]
    asked, told = _bigrams(focus.told), _bigrams(formal)
    return {
        "said_length": math.log(1 + min(len(text), 200)),
        "said_share": len(text) / max(1, len(entry.answer.typed)),
        "opening_withheld": any(each.withheld for each in passage.sentences[:1]),
        "reworded": math.log(1 + marks("reworded", text)),
        "addressed": min(2, marks("address", text)),
        "referral": min(2, marks("referral", text)),
        "punctuation": min(0.15, len(_CLAUSE.findall(text)) / max(1, len(text))),
        "things_said": _share([each in named for each in question.things]),
        "complaint_said": any(lexicon.kind(each) in COMPLAINTS for each in question.things & named),
        "other_conditions": math.log(
            1 + sum(lexicon.kind(e) == "condition" for e in things - ours)
        ),
        "their_things_said": math.log(1 + len(things & theirs.things - ours)),
        "things_asked": math.log(1 + len(question.things)),
        "nothing_asked": not focus.asked,
        "no_question": focus == question,
        "easily_answered": bool(focus.asked) and focus.asked <= _EASY,
        "asked_answered": _share([bool(each.search(text)) for each in cues]),
        "asked_unanswered": any(not each.search(text) for each in cues),
        "asked_answered_first": any(each.search(text[:_OPENING]) for each in cues),
        "focus_asked_too": bool(focus.asked & theirs.asked),
        "focus_things_said": _share([each in named for each in focus.things]),
        "focus_things_unsaid": min(2, len(focus.things - named)),
        "focus_said": _share([each in told for each in asked]),
        "focus_unknown": math.log(1 + len(_bigrams(focus.unknown) - told)),
        "figures_asked": min(3, len(re.findall(r"\d+", question.typed))),
        "their_length": math.log(1 + len(theirs.formal)),
    }


def objection_to_case(evidence: Evidence) -> str | None:
    """Signs that a record is about someone else's illness, however alike its words are."""
    if evidence["condition_unasked"] and evidence["their_things_said"]:
        return "it speaks of a condition that only the other asker has"
    if evidence["condition_missing"] and not (
        evidence["condition_shared"] or evidence["condition_mentioned"]
    ):
        return "it never names the condition that was asked about"
    if evidence["things_asked"] and not evidence["things_said"]:
        return "it names nothing that was asked about"
    return None


def _bigrams(text: str) -> set[str]:
    return set(re.findall(r"(?=(\w\w))", text))


def _share(found: Sequence[bool]) -> float:
    return sum(found) / max(1, len(found))
