"""Parts of a long message, judged apart so that the rest does not drown one sentence."""

import re

SHORT = 30  # characters of a message that is only judged whole
_PART, _SHORTEST_ENDING, _MOST_ENDINGS = 40, 8, 6
_CLAUSE = re.compile(r"[^，。！？；,.!?;\n]{1,30}[，。！？；,.!?;\n]*")


def endings(message: str) -> list[str]:
    """The last clauses, where people say what is happening now. The longest comes first."""
    clauses = _clauses(message)[1:][-_MOST_ENDINGS:]
    joined = ("".join(clauses[start:]) for start in range(len(clauses)))
    return [each for each in joined if _SHORTEST_ENDING <= len(each) <= _PART + SHORT]


def middles(message: str) -> list[str]:
    """Overlapping runs of the clauses before the last."""
    clauses = _clauses(message)[:-1]
    runs, covered = [], len(clauses)
    for end in range(len(clauses), 0, -1):
        if end <= covered:
            start = end - 1
            while start and sum(map(len, clauses[start - 1 : end])) <= _PART:
                start -= 1
            runs.append("".join(clauses[start:end]))
            covered = (start + end + 1) // 2 if start else 0
    return runs


def _clauses(message: str) -> list[str]:
    return _CLAUSE.findall(message) if len(message) > SHORT else []
