"""Whether an entry is about the same thing, the same kind of person and the same question."""

import math
from collections.abc import Collection

from app.matching.entry import Candidate, Entry
from app.matching.lexicon import COMPLAINTS, SUBJECTS, Lexicon
from app.matching.reading import ADULT, CHILD, FEMALE, INFANT, MALE, PET, SPECIAL, Reading

Evidence = dict[str, float]

WHAT_TO_DO = "怎么办"
_GROUPS = {
    "condition": {"condition"},
    "symptom": {"symptom"},
    "item": SUBJECTS - COMPLAINTS,
    "habit": {"food", "activity"},
    "part": {"part"},
}
_OF_THE_DESK = frozenset(
    {"价格", "报销", "时间", "地点", "电话", "预约", "取消", "改期", "退费", "材料"}
)
_CORE = 0.5  # the share of an entry's wordings that name what it is about


def evidence_of(question: Reading, candidate: Candidate, lexicon: Lexicon) -> Evidence:
    entry = candidate.entry
    variety = math.log(len(entry.wordings))
    return {
        **candidate.likeness,
        **_things(question, entry, lexicon),
        **_asked(question, entry, lexicon),
        **_patient(question, entry),
        # Among many wordings, one is near by chance.
        "wordings": variety,
        "follows": question.added is not None,
        "answer_length": math.log(1 + len(entry.answer.typed)),
        "known": 1 - len(question.unknown) / max(1, len(question.formal)),
        "length": math.log(1 + len(question.formal)),
    }


def objection_to(question: Reading, entry: Entry, lexicon: Lexicon) -> str | None:
    """Why this entry must not be the answer, however alike it is."""
    if PET in question.who - entry.mentioned:
        return "it is not about animals"
    if _clash(question.who, entry.who, CHILD, ADULT):
        return "it is about another kind of patient"
    things = question.things | entry.answer.things
    if overlooks_patient(question, entry) and any(lexicon.kind(each) == "drug" for each in things):
        return "its advice on medicine is not for this kind of patient"
    return None


def overlooks_patient(question: Reading, entry: Entry) -> bool:
    """It is asked for a child, or in pregnancy, and the entry never speaks of that."""
    return bool(question.who & SPECIAL - entry.mentioned - {INFANT})


def is_medical(entry: Entry, lexicon: Lexicon) -> bool:
    """Hours, fees and parking are the same for every patient."""
    things = {*entry.about} or entry.answer.things
    at_the_desk = {*entry.asked} & _OF_THE_DESK or "service" in map(lexicon.kind, things)
    return not at_the_desk or any(lexicon.kind(each) != "service" for each in things)


def _things(question: Reading, entry: Entry, lexicon: Lexicon) -> Evidence:
    named = lexicon.with_broader(question.things)
    about = lexicon.with_broader(entry.about)
    core = [name for name, share in entry.about.items() if share >= _CORE]
    evidence: Evidence = {"narrower_asked": 0, "broader_asked": 0, "sibling": 0}
    for group, kinds in _GROUPS.items():
        own = [each for each in question.things if lexicon.kind(each) in kinds]
        families = list(map(lexicon.family, own))
        shared = [max(entry.about.get(name, 0) for name in each) for each in families]
        missing = [each for each in families if not _any_in(each, entry.about)]
        unasked = [
            each
            for each in core
            if lexicon.kind(each) in kinds and not _any_in(lexicon.family(each), named)
        ]
        evidence |= {
            f"{group}_shared": max(shared, default=0) ** 0.5,
            f"{group}_mentioned": min(2, sum(each[0] in entry.mentioned for each in missing)),
            f"{group}_missing": min(2, sum(each[0] not in entry.mentioned for each in missing)),
            f"{group}_unasked": min(2, len(unasked)),
            f"{group}_clash": bool(unasked and missing and not any(shared)),
        }
        if kinds <= SUBJECTS:
            for thing, *broader in families:
                if thing in entry.mentioned:
                    evidence["broader_asked"] += thing in about and thing not in entry.about
                elif _any_in(broader, about):
                    # 九价 beside 四价 is a sibling, though both are HPV疫苗.
                    sibling = any(
                        each not in named and _any_in(lexicon.family(each), broader)
                        for each in core
                    )
                    evidence["sibling" if sibling else "narrower_asked"] = 1
    return evidence


def _asked(question: Reading, entry: Entry, lexicon: Lexicon) -> Evidence:
    asked = lexicon.with_broader(question.asked)
    particular = question.asked - {WHAT_TO_DO}
    core = {name for name, share in entry.asked.items() if share >= _CORE} - {WHAT_TO_DO}
    shared = max((entry.asked.get(each, 0) for each in particular), default=0) ** 0.5
    return {
        "asked_shared": shared,
        "asked_missing": bool(particular - entry.mentioned),
        "asked_unasked": bool(core - asked),
        "asked_clash": bool(particular and core and not shared),
        "both_general": not particular and not core,
    }


def _patient(question: Reading, entry: Entry) -> Evidence:
    special = question.who & SPECIAL
    return {
        "patient_shared": bool(special & entry.who),
        "patient_missing": overlooks_patient(question, entry),
        "other_sex": _clash(question.who, entry.who, MALE, FEMALE),
        "infant_missing": INFANT in special - entry.mentioned,
        "patient_unasked": bool(entry.who & SPECIAL - {INFANT} - question.who),
    }


def _clash(asking: frozenset[str], stored: frozenset[str], first: str, second: str) -> bool:
    """One names only the first kind, and the other only the second."""
    pair = {first, second}
    return len(asking & pair) == len(stored & pair) == 1 and asking & pair != stored & pair


def _any_in(names: Collection[str], known: Collection[str]) -> bool:
    return any(each in known for each in names)
