"""One source of answers: it searches its entries, and weighs each against a question."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from app.matching.entry import Candidate, Entry, Retriever, wording_key
from app.matching.evidence import Evidence, evidence_of, is_medical, objection_to
from app.matching.gate import Gate, built_in_gate
from app.matching.lexicon import Lexicon
from app.matching.look_alikes import LookAlikeRetriever
from app.matching.passage_evidence import objection_to_case, passage_evidence
from app.matching.passages import Passage, passage_of
from app.matching.reading import Reading
from app.matching.record_retriever import RecordRetriever
from data_preprocess.index import Index, Record

Basis = Literal["knowledge", "handbook", "corpus", "model"]

STORED = 0.99  # the confidence in a stored question, typed as it is


@dataclass(frozen=True)
class Option:
    entry: Entry
    record: Record  # the stored question to show with the answer
    passage: Passage
    evidence: Evidence
    objection: str | None
    stored: bool = False  # it has the question's very words
    logit: float = -math.inf
    confidence: float = 0.0


@dataclass(frozen=True)
class Shelf:
    basis: Basis
    retriever: Retriever
    gate: Gate
    lexicon: Lexicon
    forum: bool = False  # its records are other people's cases, and not FAQs
    entries: Sequence[Entry] = ()  # if it holds them all in memory

    def options(self, question: Reading) -> list[Option]:
        """The likeliest first."""
        found = [self._option(question, each) for each in self.retriever.search(question)]
        allowed = [each for each in found if not each.objection]
        logits = self.gate.logits([each.evidence for each in allowed])
        chances = self.gate.confidences(logits).tolist()
        ranked = [
            replace(each, logit=logit, confidence=self._capped(chance, each))
            for each, logit, chance in zip(allowed, logits.tolist(), chances, strict=True)
        ]
        ranked.sort(key=lambda each: (-each.confidence, not each.stored, -each.logit))
        return ranked + [each for each in found if each.objection]

    def _capped(self, chance: float, option: Option) -> float:
        """Advice that overlooks a child or a pregnancy may be offered, but is never sure."""
        if option.stored:
            return STORED
        overlooks = option.evidence["patient_missing"] and is_medical(option.entry, self.lexicon)
        return min(chance, 0.9 * self.gate.threshold if overlooks else STORED)

    def _option(self, question: Reading, candidate: Candidate) -> Option:
        entry, key = candidate.entry, wording_key(question.typed)
        stored = next((each for each in entry.records if wording_key(each.question) == key), None)
        evidence = evidence_of(question, candidate, self.lexicon)
        objection = candidate.objection or objection_to(question, entry, self.lexicon)
        passage = Passage.whole(entry.answer.typed)
        if not self.entries:
            general = passage_of(entry, question, self.lexicon)
            evidence |= passage_evidence(general, entry, question, self.lexicon)
            passage = general if self.forum else passage
            objection = objection or objection_to_case(evidence)
        if stored:
            objection = None
        if not passage.text:
            stored, objection = None, "too little of it can be said to someone else"
        record = stored or entry.row_nearest(question)
        return Option(entry, record, passage, evidence, objection, bool(stored))


def faq_shelf(
    basis: Basis, entries: Sequence[Entry], lexicon: Lexicon, encoder: str | None
) -> Shelf:
    retriever = LookAlikeRetriever(entries, lexicon)
    if encoder is None:
        return Shelf(basis, retriever, built_in_gate("faq"), lexicon, entries=entries)
    from app.matching.dense import DenseFaqRetriever  # torch takes seconds to import

    dense = DenseFaqRetriever(retriever, encoder)
    return Shelf(basis, dense, built_in_gate("faq_dense"), lexicon, entries=entries)


def record_shelf(
    index: Index, held_out: Sequence[Record], lexicon: Lexicon, forum: bool, encoder: str | None
) -> Shelf:
    retriever = RecordRetriever(index, lexicon, held_out)
    if encoder is None:
        return Shelf("corpus", retriever, built_in_gate("forum"), lexicon, forum)
    from app.matching.dense import DenseReranker

    gate = built_in_gate("forum_dense")
    return Shelf("corpus", DenseReranker(retriever, encoder), gate, lexicon, forum)
