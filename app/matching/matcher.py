"""A chat to a match: sure, near or nothing. The sources are asked in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from app.matching.entry import Entry
from app.matching.lexicon import Lexicon
from app.matching.reading import SPECIAL, Reading, read, without
from app.matching.shelf import Option, Shelf
from app.matching.subject import in_context

DEPARTMENT = "科室"
SUGGESTIONS = 3
_NEAR, _NEAR_AMONG_RIVALS = 0.2, 0.02  # the least confidence in a suggestion
_LONGEST_SUGGESTION = 60  # characters
_EQUALLY_GOOD = 0.005  # in confidence


@dataclass(frozen=True)
class Ranking:
    shelf: Shelf
    options: list[Option]
    threshold: float

    @property
    def chosen(self) -> list[Option]:
        """The best option if it is sure enough, and with it a forum's equally good ones."""
        sayable = [each for each in self.options if each.passage.text]
        sure = [each for each in sayable if each.confidence >= self.threshold]
        if not (sure and self.shelf.forum):
            return sure[:1]
        return [each for each in sure if each.confidence >= sure[0].confidence - _EQUALLY_GOOD][:3]

    @property
    def near(self) -> list[Option]:
        least = _NEAR_AMONG_RIVALS if self.shelf.gate.rivals else _NEAR
        return [
            each
            for each in self.options
            if each.confidence >= least
            and (self.shelf.basis != "corpus" or len(each.record.question) <= _LONGEST_SUGGESTION)
        ]


@dataclass(frozen=True)
class Match:
    question: Reading  # as it was understood
    rankings: list[Ranking]  # of the sources asked, up to the first that was sure

    @property
    def sure(self) -> Ranking | None:
        return next((each for each in self.rankings if each.chosen), None)

    @property
    def confidence(self) -> float:
        options = self.sure.chosen if self.sure else [o for e in self.rankings for o in e.options]
        return max((each.confidence for each in options), default=0.0)

    @property
    def nearest(self) -> Option | None:
        rankings = [self.sure] if self.sure else self.rankings
        return next((option for each in rankings for option in each.chosen or each.options), None)

    @property
    def likely_knowledge(self) -> list[str]:
        """The operator's questions that may well be meant, though none surely is."""
        own = [
            each for each in self.rankings if each.shelf.basis == "knowledge" and not each.chosen
        ]
        return [o.record.question for each in own for o in each.near if o.confidence >= _NEAR]

    @property
    def suggestions(self) -> list[str]:
        """Near questions, or after an answer the next ones."""
        if self.sure:
            entry = self.sure.chosen[0].entry
            related = () if self.question.who & SPECIAL - entry.who else entry.related
            return [*self.likely_knowledge, *related]
        near = (option.record.question for each in self.rankings for option in each.near)
        return list(dict.fromkeys(near))[:SUGGESTIONS]


@dataclass(frozen=True)
class Matcher:
    shelves: Sequence[Shelf]
    lexicon: Lexicon
    then: "Matcher | None" = None  # is asked next, and reads by a lexicon of its own

    def entries(self) -> list[Entry]:
        """Those that are held in memory. A forum's are not."""
        own = [entry for shelf in self.shelves for entry in shelf.entries]
        return own + (self.then.entries() if self.then else [])

    def match(self, messages: Sequence[str], min_confidence: float | None = None) -> Match:
        """For the last of a visitor's messages, in the light of those before it."""
        own = self._own_match(messages, min_confidence)
        if own.sure or not (self.then and self.then.shelves):
            return own
        later = self.then.match(messages, min_confidence)
        return Match(later.question, own.rankings + later.rankings)

    def stored(self, question: str) -> Option | None:
        """The first shelf's answer to these very words."""
        found = self.shelves[0].options(read(question, self.lexicon))
        return next((each for each in found if each.stored), None)

    def _own_match(self, messages: Sequence[str], min_confidence: float | None) -> Match:
        @cache
        def options(place: int, question: Reading) -> list[Option]:
            return self.shelves[place].options(question)

        def matched(question: Reading, threshold: float | None = None) -> Match:
            rankings: list[Ranking] = []
            for place, shelf in enumerate(self.shelves):
                bar = shelf.gate.threshold if threshold is None else threshold
                rankings.append(Ranking(shelf, options(place, _of_the_subject(question)), bar))
                if rankings[-1].chosen:
                    break
            return Match(question, rankings)

        question = in_context(messages, self.lexicon, lambda turn: bool(matched(turn).sure))
        alone = read(messages[-1], self.lexicon)
        # A stored question gets its own answer, unless the chat has made it another question:
        # 退烧药怎么吃 after 我怀孕了. One that was just suggested always does.
        bare = question.added is not None and not (alone.things or alone.unexplained)
        leans = bare or bool(question.who & SPECIAL - alone.who)
        for place, shelf in enumerate(self.shelves):
            found = options(place, _of_the_subject(alone))
            if any(each.stored for each in found[:1]) and (
                not leans
                or found[0].record.question in self.match(messages[:-1], min_confidence).suggestions
            ):
                bar = shelf.gate.threshold if min_confidence is None else min_confidence
                return Match(alone, [Ranking(shelf, found, bar)])
        return matched(question, min_confidence)


def _of_the_subject(question: Reading) -> Reading:
    """Any entry on a subject knows its department, so 挂什么科 is no part of the search."""
    if question.asked != {DEPARTMENT}:
        return question
    told, unknown = (without("ought", each) for each in (question.told, question.unknown))
    return replace(question, formal=told, told=told, unknown=unknown, asked=frozenset(), added=None)
