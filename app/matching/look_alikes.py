"""Searching a list of FAQs whose entries may differ in one word, or be passages of leaflets."""

from collections.abc import Sequence

import numpy as np

from app.matching.details import Details
from app.matching.entry import Entry
from app.matching.faq_retriever import ROUGH, FaqRetriever
from app.matching.lexicon import COMPLAINTS, SUBJECTS, Lexicon
from app.matching.passages import sentences_of
from app.matching.reading import Reading, beside_things
from app.matching.requests import Requests
from app.matching.terms import Scores, Texts, idf_of
from data_preprocess.ngrams import weighted_rows


class LookAlikeRetriever(FaqRetriever):
    rough = ROUGH | {"request": 0.5}

    def __init__(self, entries: Sequence[Entry], lexicon: Lexicon) -> None:
        super().__init__(entries, lexicon)
        self._passages = np.array([each.passage for each in entries], np.float32)
        self._mentioned = frozenset().union(*(each.mentioned for each in entries))
        asks = [" ".join(map(beside_things, each.wordings)) for each in entries]
        self._ask_idf = idf_of(asks)
        self._asks = Texts(asks, self._ask_idf)
        sentences = [sentences_of(each.answer.formal) or [""] for each in entries]
        self._sentences = Texts([each for own in sentences for each in own], self._idf)
        self._first_sentences = np.cumsum([0, *map(len, sentences[:-1])])
        self._details, self._requests = Details(entries), Requests(entries, lexicon)

    def likeness(self, question: Reading) -> dict[str, Scores]:
        query = weighted_rows([question.formal], self._idf)
        ask = weighted_rows([beside := beside_things(question)], self._ask_idf)
        nowhere = set(map(self._lexicon.kind, question.things - self._mentioned))
        return {
            **super().likeness(question),
            **self._details.likeness(question),
            **self._requests.likeness(question),
            "passage": self._passages,
            "ask": self._asks.cosine(ask),
            "ask_coverage": self._asks.coverage(ask),
            "ask_answered": self._answers.coverage(weighted_rows([beside], self._idf)),
            "sentence": self._best_sentence(self._sentences.cosine(query)),
            "sentence_coverage": self._best_sentence(self._sentences.coverage(query)),
            "item_nowhere": np.full_like(self._passages, bool(nowhere & SUBJECTS - COMPLAINTS)),
        }

    def _best_sentence(self, scores: Scores) -> Scores:
        return np.maximum.reduceat(scores, self._first_sentences)
