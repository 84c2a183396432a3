"""Which first aid an emergency plainly calls for. Wrong steps are worse than none."""

from functools import cache
from pathlib import Path

from app.matching.terms import Scores, Texts, idf_of
from app.patterns import patterns_of
from app.safety.labelled import built_in_files, read_with_aid
from app.safety.script import simplified
from data_preprocess.ngrams import weighted_rows

_PATTERNS = Path(__file__).with_name("first_aid.tsv")


def aid_for(message: str) -> str | None:
    """The kind, such as `stroke`, if there is exactly one. No breathing comes before all others."""
    text = simplified(message).lower()
    fits: dict[str, bool] = {}
    for name, pattern in patterns_of(_PATTERNS).items():
        kind, part = name.split()
        fits[kind] = fits.get(kind, True) and bool(pattern.search(text)) != (part == "not")
    kinds = [kind for kind, fit in fits.items() if fit]
    kinds = ["cpr"] if "cpr" in kinds else kinds
    return kinds[0] if len(kinds) == 1 and kinds[0] == _likeliest_kind(text) else None


def _likeliest_kind(text: str) -> str:
    """A second opinion: the kind whose built-in emergencies are most like this one."""
    kinds, idf, texts = _examples()
    return kinds[int(texts.cosine(weighted_rows([text], idf)).argmax())]


@cache
def _examples() -> tuple[list[str], Scores, Texts]:
    lines = [(aid, simplified(line.text)) for line, aid in read_with_aid(built_in_files()) if aid]
    kinds = sorted({aid for aid, _ in lines})
    idf = idf_of([text for _, text in lines])
    pooled = [" ".join(text for aid, text in lines if aid == kind) for kind in kinds]
    return kinds, idf, Texts(pooled, idf)
