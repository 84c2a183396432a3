"""Who says what: speakers' names, marked lines, and lines into alternating turns."""

import re
from collections.abc import Iterable

PATIENT, DOCTOR, NOBODY = 0, 1, 2

SPEAKERS = {
    **dict.fromkeys(
        ("患者", "病人", "用户", "家属", "求助者", "来访者", "问", "问题", "提问"), PATIENT
    ),
    **dict.fromkeys(
        ("patient", "patients", "client", "seeker", "user", "human", "q", "question"), PATIENT
    ),
    **dict.fromkeys(
        ("医生", "大夫", "医师", "助手", "咨询师", "支持者", "答", "回答", "答案", "回复"), DOCTOR
    ),
    **dict.fromkeys(
        (
            "doctor",
            "counselor",
            "supporter",
            "assistant",
            "gpt",
            "chatgpt",
            "bot",
            "model",
            "a",
            "answer",
        ),
        DOCTOR,
    ),
    **dict.fromkeys(
        ("system", "developer", "tool", "function", "function_call", "observation"), NOBODY
    ),
}
_MARK = re.compile(r"\A\s*[【\[]?([^\W\d]{1,9}) ?\d{0,5}(?:[】\]] ?[:：]?|\s?[:：])\s*")

Line = tuple[int | None, str]


def marked(line: str) -> Line:
    """A line's speaker, if it starts with one, and the rest of it."""
    mark = _MARK.match(line)
    if mark and (speaker := SPEAKERS.get(mark[1].lower())) in (PATIENT, DOCTOR):
        return speaker, line[mark.end() :]
    return None, line


def turns_of_lines(lines: list[str], opening: str = "") -> list[str]:
    """Marked lines go to their speakers. Unless both have marks, an unmarked line is a turn."""
    spoken = [marked(line) for line in lines]
    speakers = [speaker for speaker, _ in spoken]
    if DOCTOR in speakers and (opening or PATIENT in speakers):
        return turns_of(spoken, opening)
    alternating: list[Line] = []
    last = DOCTOR
    for speaker, text in spoken:
        alternating.append((last := 1 - last if speaker is None else speaker, text))
    return turns_of(alternating, opening)


def turns_of(lines: Iterable[Line], opening: str = "") -> list[str]:
    """One speaker's lines in a row are one turn. What precedes the patient's first is no turn."""
    turns: list[list[str]] = [[opening]] if opening else []
    for speaker, text in lines:
        if speaker == len(turns) % 2:
            turns.append([text])
        elif turns and speaker != NOBODY:
            turns[-1].append(text)
    if opening and any(opening in each for each in turns[0][1:]):
        del turns[0][0]
    return ["\n".join(turn) for turn in turns]
