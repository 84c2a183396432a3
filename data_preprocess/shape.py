"""For shapes that no reader knows: does what was kept look like questions and answers?"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from config.errors import UserError
from data_preprocess.dialogue import Dialogue
from data_preprocess.readers.names import pattern_for

_SAMPLE = 300  # dialogues of a file
_MUCH, _MOST = 0.3, 0.6  # of them
_SHORT = 12  # characters of a label, such as a department
_ENOUGH, _OFTEN = 20, 5  # dialogues in which to look for labels; uses of one
_SHOWN, _EXCERPT = 3, 80


def check_shape(dialogues: Sequence[Dialogue]) -> None:
    for file, group in groupby(dialogues, lambda each: each.origin.rpartition(":")[0]):
        own = list(group)
        sample = own[:: len(own) // _SAMPLE + 1]
        for what, share, holds in _oddities(sample):
            odd = [each for each in sample if holds(*each.turns[:2])]
            if len(odd) >= max(2, share * len(sample)):
                rows = "".join(map(_shown, odd[:_SHOWN]))
                raise UserError(
                    f"{file}: doesn't look like questions and answers: in "
                    f"{len(odd) / len(sample):.0%} of what was kept, {what}.{rows}\n"
                    "Mend that, or give --trust-shape if these rows are right."
                )


def _oddities(sample: Sequence[Dialogue]) -> Iterator[tuple[str, float, Callable[..., bool]]]:
    def either(name: str) -> Callable[..., bool]:
        return lambda *turns: any(map(pattern_for(name).search, turns))

    def asks(turn: str) -> bool:
        return pattern_for("asks").search(turn[-1:]) is not None

    yield "a turn is an address or a file's name", _MUCH, either("address")
    yield "a turn is an id or code", _MUCH, either("code")
    yield "the characters are garbled, as by a wrong --encoding", _MUCH, either("garbled")
    if all(len(each.turns) == 2 for each in sample):  # in a consultation the doctor asks too
        yield "the answer is a question", _MOST, lambda _, answer: asks(answer)
    if len(sample) >= _ENOUGH:
        for place, side in enumerate(("question", "answer")):
            uses = Counter(each.turns[place] for each in sample)
            labels = {e for e in uses if uses[e] >= _OFTEN and len(e) <= _SHORT and not asks(e)}
            yield (
                f"the {side} is one of a few labels, so another column may be the {side}",
                _MOST,
                lambda *turns, place=place, labels=labels: turns[place] in labels,
            )


def _shown(dialogue: Dialogue) -> str:
    question, answer = (" ".join(each[:_EXCERPT].split()) for each in dialogue.turns[:2])
    return f"\n  {dialogue.origin}\n    question: {question}\n    answer:   {answer}"
