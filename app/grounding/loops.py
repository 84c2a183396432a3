"""Telling when a reply repeats itself."""

import re
from collections import Counter

_UNIT = re.compile(r"[A-Za-z0-9]+|[^\W_]")
_STUTTER = re.compile(r"(\S)\1{7}|(\S.{1,29}?)\2{2}", re.DOTALL)
_ECHO = re.compile(r"([\u4e00-\u9fff]{2,10})[，、,和及是的]?\1|([\u4e00-\u9fff])\2\2|[，。、,]{2}")
_PHRASE = 10  # characters, or words of an alphabet


def echoes(text: str) -> list[str]:
    """Words said twice in a row, as a small model does. A person may too: 检查检查."""
    return [each[0] for each in _ECHO.finditer(text)]


def loops(text: str, times: int = 3) -> bool:
    """Whether something stands three times in a row, or a long phrase stands `times` times."""
    if any(
        len(set(each[0])) > 1 or each[1]
        for each in _STUTTER.finditer(text)
        if not each[0].isdigit()
    ):
        return True
    units = _UNIT.findall(text)
    phrases = Counter(zip(*(units[start:] for start in range(_PHRASE)), strict=False))
    return max(phrases.values(), default=0) >= times
