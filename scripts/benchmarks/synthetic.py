"""Made-up rows with the lengths of the Toyhom corpus and a language's skew of words."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_WORDS, _CHARACTERS = 60_000, 4000
# Of the log-normal numbers of words in a question and an answer. A word has two characters.
_MEANS, _SIGMAS = (3.4, 4.26), (0.6, 0.5)
_AT_ONCE = 10_000


def rows(count: int, seed: int = 0) -> Iterator[tuple[str, str]]:
    """Questions and answers. Every seed speaks the same language."""
    language, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    spellings = _zipf(language, _CHARACTERS, (_WORDS, 3), 20) + 0x4E00
    lengths = language.choice([1, 2, 2, 2, 3], _WORDS)
    words = np.array(
        ["".join(map(chr, each[:length])) for each, length in zip(spellings, lengths, strict=True)],
        object,
    )
    words[:3] = "，", "，", "。"
    for done in range(0, count, _AT_ONCE):
        sizes = random.lognormal(_MEANS, _SIGMAS, (min(_AT_ONCE, count - done), 2))
        ends = sizes.clip(6, 400).astype(int).cumsum()
        texts = map("".join, np.split(words[_zipf(random, _WORDS, (ends[-1],), 2)], ends[:-1]))
        yield from zip(texts, texts, strict=True)


def write_corpus(path: Path, count: int) -> None:
    with path.open("w", encoding="gb18030", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["department", "ask", "answer"])
        writer.writerows((f"科室{number % 50}", *row) for number, row in enumerate(rows(count)))


def _zipf(random: np.random.Generator, kinds: int, size: tuple[int, ...], shift: int) -> np.ndarray:
    odds = 1 / (np.arange(kinds) + shift)
    return random.choice(kinds, size, p=odds / odds.sum())
