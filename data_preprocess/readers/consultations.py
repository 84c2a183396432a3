"""Consultations as MedDialog's text files have them: an `id=` line, and then headed sections."""

import re
from collections.abc import Iterable, Iterator

from data_preprocess.dialogue import Dialogue
from data_preprocess.readers.names import bare, names_for
from data_preprocess.readers.source import Source
from data_preprocess.readers.speakers import DOCTOR, marked, turns_of

START = re.compile(r"\Aid=\d{1,12}\Z")
_FIELD = re.compile(r"^([^\n：:，。]{2,12}?)(?:[（(][^\n（(]{0,40}[)）])?[：:]", re.MULTILINE)
_SECTIONS = ("faculty", "case", "conversation", "advice")


def read_consultations(source: Source) -> Iterator[Dialogue]:
    headings = {name: role for role in _SECTIONS for name in names_for(role)}
    sections: dict[str, list[str]] = {}
    first = size = 0
    for number, line in enumerate(map(str.strip, source.stream()), 1):
        if START.match(line):
            if first:
                yield _dialogue(sections, source.origin(first))
            sections, section, first, size = {}, "", number, 0
        elif line.isascii() and bare(line) in headings:
            section = headings[bare(line)]
        elif line:
            source.check_size(size := size + len(line), first)
            sections.setdefault(section, []).append(line)
    yield _dialogue(sections, source.origin(first))


def _dialogue(sections: dict[str, list[str]], origin: str) -> Dialogue:
    lines = [marked(each) for each in sections.get("conversation", ())]
    if advice := _filled_in(sections.get("advice", ())):
        lines.append((DOCTOR, advice))
    turns = turns_of(lines, _filled_in(sections.get("case", ())))
    faculty = " ".join(sections.get("faculty", ())).split()
    return Dialogue([each.strip() for each in turns], faculty[-1] if faculty else "", origin)


def _filled_in(lines: Iterable[str]) -> str:
    """A form's fields that say something. Only a label that tells what its text is stays."""
    opening, *rest = _FIELD.split("\n".join(lines))
    fields = zip(["", *rest[::2]], map(str.strip, [opening, *rest[1::2]]), strict=True)
    return "\n".join(
        f"{label}：{text}" if label and bare(label) not in names_for("plain_field") else text
        for label, text in fields
        if text and text.lower() not in names_for("nothing")
    )
