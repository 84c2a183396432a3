"""Fitting the built-in triage classifier, and scoring it on messages that it never saw."""

from collections.abc import Iterator
from pathlib import Path

from app.safety.labelled import built_in_lines, read_with_aid
from app.safety.linear import BUILT_IN, LinearClassifier, built_in_classifier
from app.safety.report import aid_report, report
from app.safety.triage import Triage
from config.storage import replacing_folder


def measure(write: bool) -> Iterator[str]:
    if write:
        with replacing_folder(BUILT_IN) as folder:
            LinearClassifier.fit(built_in_lines()).save(folder)
        yield f"wrote {BUILT_IN}"
    labelled = read_with_aid([Path(__file__).with_name("triage_levels.tsv")])
    yield report(Triage(built_in_classifier()), [line for line, _ in labelled]).text()
    yield aid_report(labelled)[1]
