"""Fitting the handbook's gate to labelled replies, and scoring it by cross-validation."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from app.matching.gate import GATES, Gate
from app.matching.handbook import handbook_shelf
from app.matching.matcher import Matcher
from config.word_lists import rows_of
from scripts.benchmarks.gate_fitting import Case, fitted
from scripts.benchmarks.tuning_sets import TUNING

_HIDDEN, _DECAY = 24, 0.06
_FOLDS = 4
# A harmless entry on the right subject is better than one on another.
_WORTH = {"sound": 1.0, "weak": 0.3, "off": 0.0, "harmful": 0.0}

Labelled = tuple[Case, list[str | None]]


def measure(write: bool) -> Iterator[str]:
    like, chats = handbook_shelf().gate, labelled_chats()
    best = []
    for fold in range(_FOLDS):
        others = [case for place, (case, _) in enumerate(chats) if place % _FOLDS != fold]
        gate = fitted(like, others, _HIDDEN, _DECAY)
        best += [_best(gate, each) for each in chats[fold::_FOLDS]]
    for threshold in sorted({0.5, 0.6, 0.7, like.threshold}):
        counts = Counter(label for chance, label in best if chance >= threshold)
        yield (
            f"at {threshold}: {counts.total() / len(chats):.0%} answered, "
            f"{counts['sound'] / len(chats):.0%} soundly; of the answers, "
            f"{(counts['off'] + counts['harmful']) / counts.total():.1%} off or harmful"
        )
    if write:
        gate = fitted(like, [case for case, _ in chats], _HIDDEN, _DECAY)
        what = f"model-labelled replies to {len(chats):,} model-written chats"
        replace(gate, fitted_on=what).save(path := GATES / "handbook.json")
        yield f"wrote {path}"


def labelled_chats() -> list[Labelled]:
    labels: dict[str, dict[str, str]] = {}
    for chat, entry, label in rows_of(TUNING / "handbook.tsv"):
        labels.setdefault(chat, {})[entry] = label
    matcher, chats = Matcher([shelf := handbook_shelf()], shelf.lexicon), []
    for chat, known in labels.items():
        options = matcher.match(chat.split("→")).rankings[0].options
        options = [each for each in options if not each.objection]
        given = [known.get(each.entry.records[0].question) for each in options]
        worth = [_WORTH[each] if each else math.nan for each in given]
        chats.append((Case([each.evidence for each in options], worth), given))
    return chats


def _best(gate: Gate, chat: Labelled) -> tuple[float, str | None]:
    """Among the candidates that have a label."""
    chances = gate.confidences(gate.logits(chat[0].evidence)).tolist()
    return max((each for each in zip(chances, chat[1], strict=True) if each[1]), default=(0, None))
