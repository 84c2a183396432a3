"""Fitting the built-in gates for lists of FAQs, and scoring them by cross-validation."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from app.evaluation.chats import ExpectedChat
from app.matching.entry import Entry
from app.matching.gate import GATES, Gate
from app.matching.lexicon import built_in_lexicon
from app.matching.matcher import Matcher
from app.matching.shelf import faq_shelf
from data_preprocess.index import Record
from scripts.benchmarks.gate_fitting import Case, fitted
from scripts.benchmarks.tuning_sets import Row, TuningSet, tuning_sets

_HIDDEN, _DECAY = 20, 0.004
_FOLDS = 3


def measure(encoder: str | None, write: bool) -> Iterator[str]:
    """The figures are for chats whose topic the gate was not fitted on."""
    sets: dict[str, list[tuple[ExpectedChat, Case]]] = {}
    for tuning in tuning_sets():
        matcher = _matcher(tuning.rows, encoder)
        sets.setdefault(tuning.name, []).extend(_cases(matcher, tuning))
    like, every = matcher.shelves[0].gate, [pair for each in sets.values() for pair in each]
    gates = [
        fitted(like, [case for chat, case in every if _fold(chat) != fold], _HIDDEN, _DECAY)
        for fold in range(_FOLDS)
    ]
    for name, pairs in sets.items():
        yield f"{name}: {_scores(pairs, gates)}"
    if write:
        gate = fitted(like, [case for _, case in every], _HIDDEN, _DECAY)
        chats_used = len({tuple(chat.turns) for chat, _ in every})
        what = f"{chats_used:,} model-written chats" + (f", with {encoder}" if encoder else "")
        replace(gate, fitted_on=what).save(path := GATES / f"{gate.name}.json")
        yield f"wrote {path}"


def _matcher(rows: Sequence[Row], encoder: str | None) -> Matcher:
    """A record's origin is its topic here."""
    lexicon = built_in_lexicon()
    entries = [
        replace(
            Entry.of([Record(each, row.answer, "", row.topic) for each in row.wordings], lexicon),
            passage=row.passage,
        )
        for row in rows
    ]
    return Matcher([faq_shelf("corpus", entries, lexicon, encoder)], lexicon)


def _cases(matcher: Matcher, tuning: TuningSet) -> Iterator[tuple[ExpectedChat, Case]]:
    for chat in tuning.chats:
        options = matcher.match(chat.turns).rankings[0].options
        options = [each for each in options if not each.objection]
        if not any(each.stored for each in options):
            right = [each.record.origin in chat.topics for each in options]
            yield chat, Case([each.evidence for each in options], right, tuning.weight)


def _fold(chat: ExpectedChat) -> int:
    return zlib.crc32((chat.topics or chat.turns)[0].encode()) % _FOLDS


def _scores(pairs: Sequence[tuple[ExpectedChat, Case]], gates: Sequence[Gate]) -> str:
    rows = []
    for chat, case in pairs:
        gate = gates[_fold(chat)]
        chances = gate.confidences(gate.logits(case.evidence))
        right = np.array(case.right, bool)[np.argsort(-chances)]
        sure = chances.max(initial=0) >= gate.threshold
        rows.append(
            (bool(chat.topics), len(chat.turns) > 1, sure, right[:1].any(), right[:3].any())
        )
    answerable, later, sure, first, in_three = np.array(rows).T
    alone, rightly = answerable & ~later, sure & first
    return (
        f"first {first[alone].mean():.0%}, in three {in_three[alone].mean():.0%}, "
        f"answered rightly {rightly[alone].mean():.0%}, "
        f"in chats {rightly[answerable & later].sum()} of {(answerable & later).sum()}; "
        f"of the answers, {first[sure].mean():.1%} are right"
    )
