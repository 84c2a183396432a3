"""The few words that make alike texts say different things: 不, 两片, 布洛芬, 孕妇."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ahocorasick_rs import AhoCorasick, MatchKind

from config.word_lists import rows_of

DRUGS = Path(__file__).with_name("drugs.tsv")  # a part of `app`'s lexicon too


def particulars(turns: Sequence[str]) -> tuple[str, ...]:
    """In the order in which they stand."""
    text = unicodedata.normalize("NFKC", "\n".join(turns)).lower()
    pattern, drugs = _finders()
    return *pattern.findall(text), *drugs.find_matches_as_strings(text)


@cache
def _finders() -> tuple[re.Pattern[str], AhoCorasick]:
    patterns = (pattern for _, pattern in rows_of(Path(__file__).with_suffix(".tsv")))
    names = {name.lower() for row in rows_of(DRUGS) for name in (row[0], *row[3].split("|"))}
    return re.compile("|".join(patterns)), AhoCorasick(names - {""}, MatchKind.LeftmostLongest)
