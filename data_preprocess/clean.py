"""Cleaning dialogues, and dropping those that teach nothing."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from config.preprocessing import PreprocessSettings
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.plain import plain
from data_preprocess.privacy import mask_private
from data_preprocess.readers.names import pattern_for
from data_preprocess.repair import Repaired, Repairer
from data_preprocess.stock import without_stock_phrases

_WORD = re.compile(r"[^\W\d_]")
# Markup may make a turn some times longer than its text, but not this many.
_MARKUP_ALLOWANCE = 10


def clean(
    dialogues: Iterable[Dialogue], settings: PreprocessSettings, ledger: Ledger
) -> Iterator[Dialogue]:
    longest = _MARKUP_ALLOWANCE * max(settings.max_question, settings.max_answer)
    repairer = None if settings.no_repair else Repairer(settings.repairs)
    department_of = cache(lambda name: mask_private(plain(name))[0])  # one string for each
    for dialogue in _each_wording(dialogues, ledger):
        turns = [
            clean_text(turn, ledger, settings.keep_contacts and place % 2 == 1)
            if len(turn) <= longest
            else turn
            for place, turn in enumerate(dialogue.turns)
        ]
        turns = before = _whole_exchanges(turns, ledger)
        turns, fault, words = repairer.repaired(turns) if repairer else Repaired(turns)
        reworded = turns != before
        if not settings.keep_stock_phrases:
            turns[1::2] = [_trimmed(answer, len(turns) > 2, ledger) for answer in turns[1::2]]
        if fault := fault or _fault(turns, settings):
            ledger.drop(dialogue.origin, fault, dialogue.turns, words and f"it says {words}")
            continue
        if reworded:
            ledger.repaired(dialogue.origin, before, turns)
        yield Dialogue(turns, department_of(dialogue.department), dialogue.origin)


def clean_text(text: str, ledger: Ledger, keep_contacts: bool = False) -> str:
    tidy = plain(text)
    if tidy != text:
        ledger.changes["markup_or_spacing_removed"] += 1
    tidy, masked = mask_private(tidy, keep_contacts)
    if masked:
        ledger.changes["private_details_masked"] += masked
    return tidy


def _each_wording(dialogues: Iterable[Dialogue], ledger: Ledger) -> Iterator[Dialogue]:
    """A similar question counts as a row of its own."""
    for each in dialogues:
        yield each
        for wording in each.filing.similar if each.filing and len(each.turns) == 2 else ():
            ledger.read += 1
            yield Dialogue([wording, each.turns[1]], each.department, each.origin)


def _whole_exchanges(turns: list[str], ledger: Ledger) -> list[str]:
    """Close up around empty turns of a consultation, and leave out a last unanswered one."""
    if len(turns) <= 2:
        return turns
    whole: list[str] = []
    for index, turn in enumerate(turns):
        if turn and index % 2 == len(whole) % 2:
            whole.append(turn)
        elif turn and whole:
            whole[-1] += "\n" + turn
    if len(whole) > 2 and len(whole) % 2:
        ledger.changes["unanswered_last_turn_removed"] += 1
        whole.pop()
    return whole


def _trimmed(answer: str, in_consultation: bool, ledger: Ledger) -> str:
    trimmed = without_stock_phrases(answer)
    if trimmed == answer or (in_consultation and not trimmed):
        return answer
    ledger.changes["stock_phrases_removed"] += 1
    return trimmed


def _is_exam(question: str, answer: str) -> bool:
    """Its answer may be the false one among its options, or only a letter."""
    return bool(
        pattern_for("letters").match(answer)
        or pattern_for("blank").search(question[-10:])
        or ("C" in question and "ABC" in "".join(pattern_for("option").findall(question)))
    )


def _fault(turns: list[str], settings: PreprocessSettings) -> str | None:
    """Lower limits apply to the first question and the best answer: 好的 may be a turn."""
    if not turns or not _WORD.search(turns[0]):
        return "no_question"
    if len(turns) < 2 or not any(map(_WORD.search, turns[1::2])):
        return "no_answer"
    if _is_exam(*turns[:2]):
        return "exam_question"
    longest_answer = max(map(len, turns[1::2]))
    if len(turns[0]) < settings.min_question:
        return "question_too_short"
    if longest_answer < settings.min_answer:
        return "answer_too_short"
    if max(map(len, turns[::2])) > settings.max_question:
        return "question_too_long"
    if longest_answer > settings.max_answer:
        return "answer_too_long"
    if turns[0] == turns[1] and len(turns) == 2:
        return "answer_repeats_question"
    return None
