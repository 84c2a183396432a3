"""What columns and keys are called: the roles in `names.tsv`, and `patterns.tsv`."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from config.word_lists import lists_of

PATTERNS = Path(__file__).with_name("patterns.tsv")
_REMARK = re.compile(r"(?<=\w)\s?\([^()]{0,200}\)\W{0,9}$")  # 问题（必填）


@cache
def names_for(*roles: str) -> tuple[str, ...]:
    lists = lists_of(Path(__file__).with_name("names.tsv"))
    return tuple(name for role in roles for row in lists[role] for name in row.split())


@cache
def pattern_for(name: str) -> re.Pattern[str]:
    return re.compile("|".join(lists_of(PATTERNS)[name]), re.I)


def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).lower()


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """Folded, without a remark in brackets."""
    return folded(_REMARK.sub("", unicodedata.normalize("NFKC", name)))
