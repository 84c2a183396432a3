"""Who says what: speakers' names, marked lines, and lines into alternating turns."""

import re
from collections.abc import Iterable

PATIENT, DOCTOR, NOBODY = 0, 1, 2

SPEAKERS = {
    **dict.fromkeys(("患者", "病人", "用户", "家属", "问", "问题", "提问"), PATIENT),
    **dict.fromkeys(("patient", "user", "human", "q", "question"), PATIENT),
    **dict.fromkeys(("医生", "大夫", "医师", "助手", "答", "回答", "答案", "回复"), DOCTOR),
    **dict.fromkeys(
        ("doctor", "assistant", "gpt", "chatgpt", "bot", "model", "a", "answer"), DOCTOR
    ),
    **dict.fromkeys(
        ("system", "developer", "tool", "function", "function_call", "observation"), NOBODY
    ),
}
_MARK = re.compile(r"\s*(\w{1,9})\s?[:：]\s*")

Line = tuple[int | None, str]


def marked(line: str) -> Line:
    """A line's speaker, if it starts with one, and the rest of it."""
    mark = _MARK.match(line)
    if mark and (speaker := SPEAKERS.get(mark[1].lower())) in (PATIENT, DOCTOR):
        return speaker, line[mark.end() :]
    return None, line


def turns_of_lines(lines: list[str]) -> list[str]:
    """Marked lines go to their speakers. Without a patient's mark, a line is a turn."""
    spoken = [marked(line) for line in lines]
    speakers = [speaker for speaker, _ in spoken]
    if PATIENT in speakers and DOCTOR in speakers:
        return turns_of(spoken)
    return [
        text if speaker == row % 2 else lines[row] for row, (speaker, text) in enumerate(spoken)
    ]


def turns_of(lines: Iterable[Line]) -> list[str]:
    """One speaker's lines in a row are one turn. What precedes the patient's first is no turn."""
    turns: list[list[str]] = []
    for speaker, text in lines:
        if speaker == len(turns) % 2:
            turns.append([text])
        elif turns and speaker != NOBODY:
            turns[-1].append(text)
    return ["\n".join(turn) for turn in turns]
