"""`report.html`: one self-contained page of plots and samples."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import jinja2
import numpy as np

from config.preprocessing import PreprocessSettings
from config.word_lists import lists_of
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.stats import Stats

_SAMPLES = 15
_BINS = 30


def write_report(
    path: Path,
    stats: Stats,
    dialogues: Sequence[Dialogue],
    tokens: Sequence[int],
    ledger: Ledger,
    settings: PreprocessSettings | None = None,
) -> None:
    lengths = {
        "Characters in a question": [len(turn) for each in dialogues for turn in each.turns[::2]],
        "Characters in an answer": [len(turn) for each in dialogues for turn in each.turns[1::2]],
        "Tokens in a dialogue": tokens,
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("data_preprocess", "."), autoescape=True
    )
    page = environment.get_template("report.html.j2").render(
        stats=stats,
        histograms={name: _histogram(values) for name, values in lengths.items() if values},
        kept=random.Random(0).sample(dialogues, min(_SAMPLES, len(dialogues))),
        dropped=ledger.samples,
        repairs=ledger.repairs,
        explained=partial(explained, settings=settings or PreprocessSettings()),
    )
    path.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def explained(reason: str, settings: PreprocessSettings) -> str:
    """A reason for dropping or changing a row, in words, with its limit and its flag."""
    meanings = lists_of(Path(__file__).with_name("reasons.tsv"))
    return meanings.get(reason, [""])[0].format_map(vars(settings))


def _histogram(values: Sequence[int]) -> dict[str, object]:
    median, top = np.percentile(values, [50, 99]).astype(int)
    width = top // _BINS + 1
    counts = np.bincount(np.minimum(np.array(values) // width, _BINS - 1), minlength=_BINS)
    return {"counts": counts.tolist(), "width": width, "median": median, "longest": max(values)}
