"""Word lists whose items are regular expressions."""

import re
from functools import cache
from pathlib import Path

from app.numerals import NUMBER
from config.word_lists import lists_of


@cache
def patterns_of(path: Path) -> dict[str, re.Pattern[str]]:
    """Rows of one name are alternatives. NUMBER stands for a number, in digits or in Chinese."""
    return {
        name: re.compile("|".join(each).replace("NUMBER", NUMBER))
        for name, each in lists_of(path).items()
    }
