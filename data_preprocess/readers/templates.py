"""What a fine-tuning set wraps around its text: prompt templates, instructions and reasoning."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from data_preprocess.dialogue import Dialogue
from data_preprocess.readers.names import pattern_for
from data_preprocess.readers.speakers import DOCTOR, PATIENT, marked, turns_of

_SAMPLE = 500  # dialogues
_SHARED, _STILL_SHARED = 0.02, 0.8  # of the questions; of those that open with the first clause
_LONGEST_INSTRUCTION = 1000  # characters
_CLAUSE_END = re.compile(r"[。！!：:，\n]|[.,] ")
_AS_MARK = {"asker": "\n问：", "answerer": "\n答：", "token": ""}


def without_templates(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """Of one file."""
    rest = map(_unwrapped, dialogues)
    head = list(islice(rest, _SAMPLE))
    instructions = _instructions({each.turns[0] for each in head if each.turns})
    for dialogue in chain(head, rest):
        if instructions and dialogue.turns:
            dialogue.turns[::2] = [_after(instructions, each) for each in dialogue.turns[::2]]
        yield dialogue


def _unwrapped(dialogue: Dialogue) -> Dialogue:
    turns: list[str] = []
    for place, turn in enumerate(dialogue.turns):
        turns += [_final_answer(turn)] if place % 2 else _inner_turns(turn)
    dialogue.turns = turns
    return dialogue


def _final_answer(answer: str) -> str:
    """Reasoning that never ends leaves no answer."""
    if "<" not in answer and "#" not in answer:
        return answer
    last = pattern_for("thought_ends").split(answer)[-1]
    return pattern_for("token").sub("", pattern_for("thought_starts").split(last)[0]).strip()


def _inner_turns(question: str) -> list[str]:
    """A question may be a whole prompt, with the earlier turns in it."""
    if "<" in question or "[" in question or "#" in question:
        for name, mark in _AS_MARK.items():
            question = pattern_for(name).sub(mark, question)
    if "：" not in question and ":" not in question:
        return [question.strip()]
    lines = [marked(line) for line in question.strip().split("\n")]
    speakers = [speaker for speaker, _ in lines]
    if PATIENT not in speakers or (speakers[0] != PATIENT and DOCTOR not in speakers):
        return [question.strip()]
    preface = "\n".join(text for _, text in lines[: speakers.index(PATIENT)])
    turns = [each.strip() for each in turns_of(lines, preface)]
    if len(turns) % 2 == 0 and not turns[-1]:  # the prompt ends where the answer begins
        turns.pop()
    return turns if len(turns) % 2 else [question.strip()]


def _instructions(questions: set[str]) -> tuple[str, ...]:
    """The openings that many questions share and that speak to a model, the longest first."""
    openings = [
        [each[: end.end()] for end in _CLAUSE_END.finditer(each[:-1], 0, _LONGEST_INSTRUCTION)]
        for each in questions
    ]
    uses = Counter(chain.from_iterable(openings))
    found = set()
    for own in filter(None, openings):
        least = max(2, _SHARED * len(questions))
        shared = [each for each in own if uses[each] >= least]
        if orders := [each for each in shared if pattern_for("instruction").search(each)]:
            found.add([e for e in orders if uses[e] >= _STILL_SHARED * uses[orders[0]]][-1])
    return tuple(sorted(found, key=lambda each: (-len(each), each)))


def _after(instructions: tuple[str, ...], question: str) -> str:
    opening = next(filter(question.startswith, instructions), "")
    return question[len(opening) :].strip()
