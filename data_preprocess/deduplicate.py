"""Removing exact and near duplicates. The first of each kind stays."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.minhash import PERMUTATIONS, signatures, similarity
from data_preprocess.particulars import particulars

# Both sides must be alike: one answer to two ways of asking teaches something.
SAME_QUESTION = 0.6
SAME_ANSWER = 0.8
_BANDS = PERMUTATIONS // 3


def without_copies(dialogues: Iterable[Dialogue], ledger: Ledger) -> list[Dialogue]:
    first: dict[tuple[str, ...], Dialogue] = {}
    for dialogue in dialogues:
        original = first.setdefault(tuple(dialogue.turns), dialogue)
        if original is not dialogue:
            _drop(dialogue, original, "duplicate", ledger)
    return list(first.values())


def deduplicate(dialogues: Iterable[Dialogue], ledger: Ledger) -> list[Dialogue]:
    distinct = without_copies(dialogues, ledger)
    questions = signatures(["\n".join(each.turns[::2]) for each in distinct])
    answers = signatures(["\n".join(each.turns[1::2]) for each in distinct])
    rows = np.arange(len(distinct))
    originals = rows.copy()
    for band in range(_BANDS):
        # Rows that share one question hash and three answer hashes are worth comparing.
        keys = np.column_stack([questions[:, band], answers[:, 3 * band : 3 * band + 3]])
        _, firsts, buckets = np.unique(keys.view(np.uint64).ravel(), True, True)
        later = np.flatnonzero((firsts[buckets] < rows) & (originals == rows))
        earlier = firsts[buckets[later]]
        alike = similarity(questions[later], questions[earlier]) >= SAME_QUESTION
        alike &= similarity(answers[later], answers[earlier]) >= SAME_ANSWER
        originals[later[alike]] = earlier[alike]
    # Alike rows are copies only if they agree in each particular.
    first: dict[tuple[int, tuple[str, ...]], Dialogue] = {}
    kept = np.ones(len(distinct), bool)
    for row in np.union1d(originals[originals != rows], rows[originals != rows]):
        originals[row] = originals[originals[row]]
        dialogue = distinct[row]
        original = first.setdefault((int(originals[row]), particulars(dialogue.turns)), dialogue)
        if original is not dialogue:
            _drop(dialogue, original, "near_duplicate", ledger)
            kept[row] = False
    return list(compress(distinct, kept))


def _drop(copy: Dialogue, original: Dialogue, reason: str, ledger: Ledger) -> None:
    if not original.department:
        original.department = copy.department
    ledger.drop(copy.origin, reason, copy.turns, f"it repeats {original.origin}", original.turns)
