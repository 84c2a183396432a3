"""No pattern takes more than linear time, whatever is repeated in its text."""

import importlib
import pkgutil
import random
import re
import time
from pathlib import Path

from app.matching import ranges
from app.patterns import patterns_of
from config.word_lists import lists_of
from data_preprocess import particulars, privacy
from data_preprocess.readers import names

TABLES = ["matching/cues", "matching/forum", "matching/answers"]
TABLES += ["safety/signs", "safety/rules", "safety/first_aid"]
SHORT, LONG = 1_000, 8_000  # characters: the time may grow 8 times, and a square's grows 64
parse = (getattr(re, "_parser", None) or re.sre_parse).parse  # renamed in Python 3.11


def every_pattern():
    found = [particulars._finders()[0], *(pattern for _, pattern in privacy._masks())]
    found += map(names.pattern_for, lists_of(names.PATTERNS))
    for name in TABLES:
        found += patterns_of(Path(ranges.__file__).parents[1] / f"{name}.tsv").values()
    for package in map(importlib.import_module, ("app", "config", "data_preprocess", "vocab")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            values = vars(importlib.import_module(module.name)).values()
            found += [each for each in values if isinstance(each, re.Pattern)]
    texts = {each for each in found if isinstance(each.pattern, str)}
    return sorted(texts, key=lambda each: each.pattern)


def seconds(pattern, text):
    def once():
        start = time.process_time()
        pattern.sub("", text)
        return time.process_time() - start

    first = once()
    return first if not 0.01 < first < 1 else min(first, once())


def grows_too_fast(pattern, before, pump):
    """Times are of this process alone, and only their ratio counts."""
    short, long = (before + pump * (size // len(pump)) + "\1" for size in (SHORT, LONG))
    spent = seconds(pattern, long)
    return spent > 0.01 and spent > 28 * seconds(pattern, short)


def test_the_check_can_fail():
    assert grows_too_fast(re.compile(r"\s+x"), "", " ")


def traps(nodes, before, chance):
    """Returns a text that fits. Yields what leads to each endless repeat, and what it takes."""
    text = ""
    for kind, value in nodes:
        kind = str(kind)
        if kind in ("LITERAL", "RANGE"):
            text += chr(value if kind == "LITERAL" else value[0])
        elif kind == "IN" and str(value[0][0]) != "NEGATE":
            text += yield from traps([chance.choice(value)], "", chance)
        elif kind == "CATEGORY":
            text += {"DIGIT": "1", "SPACE": " ", "NOT_WORD": "-"}.get(str(value)[9:], "a")
        elif kind in ("IN", "ANY", "NOT_LITERAL"):
            text += chance.choice("a1 一")
        elif kind == "BRANCH":
            options = []
            for each in value[1]:
                options.append((yield from traps(each, before + text, chance)))
            text += chance.choice(options)
        elif kind == "SUBPATTERN":
            text += yield from traps(value[-1], before + text, chance)
        elif kind.startswith("ASSERT"):
            yield from traps(value[-1], before + text, chance)
        elif kind.endswith("_REPEAT"):
            least, most, body = value
            once = yield from traps(body, before + text, chance)
            if most > LONG and once:
                yield from [(before + text, once), ("", before + text + once)]
            text += once * max(least, chance.randrange(2))
    return text


def test_time_is_linear():
    chance, slow, tried = random.Random(0), set(), 0
    for pattern in every_pattern():
        tree = parse(pattern.pattern, pattern.flags)
        drawn = {trap for _ in range(6) for trap in traps(tree, "", chance)}
        tried += len(drawn)
        if found := next((each for each in sorted(drawn) if grows_too_fast(pattern, *each)), None):
            slow.add((pattern.pattern[:80], found))
    assert slow == set() and tried > 100
