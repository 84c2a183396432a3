"""The files of `--knowledge`: finding them, and keeping the last good reading of each."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from app.knowledge.blocks import FORMATS
from app.knowledge.leaflets import passages_in
from app.knowledge.rows import Row
from app.knowledge.tables import holds_questions, rows_in
from app.knowledge.words import Words, holds_words, words_in
from config.errors import UserError
from config.storage import reading
from data_preprocess.ledger import Ledger
from data_preprocess.readers import READERS, files_under, named_sources, unpacked
from data_preprocess.readers.archives import is_packed
from data_preprocess.readers.source import Source

log = logging.getLogger("xiaoyi")

MAX_FILE_BYTES = 100 << 20
_SUFFIXES = tuple(dict.fromkeys([*READERS, *FORMATS]))
_NO_KNOWLEDGE = ("readme", "license", "licence", "~")  # Word and Excel keep ~$… beside an open file
_TYPED = (".csv", ".tsv", ".txt", ".md", ".jsonl", ".ndjson")  # may be cut anywhere and still read
_OUR_OWN = re.compile(
    rb'"(?:must_say|topics|entries|notices)"\s*:'
)  # expected chats, or a chat log
_NO_FAULTS = ("disabled", "no_answer", "labelled_wrong")

Stamps = dict[Source, tuple[int, ...]]


@dataclass(frozen=True)
class Contents:
    """Of one file."""

    rows: list[Row] = field(default_factory=list)
    words: Words = field(default_factory=dict)
    unreadable: int = 0  # rows
    ends_in_line_break: bool = True
    skipped: tuple[str, ...] = ()  # sheets that hold no table


def sources_under(paths: Sequence[Path]) -> tuple[list[Source], list[Path]]:
    """The files to read, and those of other formats."""
    found, skipped = [], []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path}: no such file or folder")
        if not path.is_dir() and path.suffix.lower() not in _SUFFIXES and not is_packed(path):
            raise UserError(
                f"{path}: its format is unknown; the name must end in {', '.join(_SUFFIXES)}"
            )
        inside = files_under(path) if path.is_dir() else [(path, Path(path.name))]
        for file, relative in inside:
            if file == path or not file.name.lower().startswith(_NO_KNOWLEDGE):
                known = file.suffix.lower() in _SUFFIXES or is_packed(file)
                found += [(file, relative)] * known
                skipped += [relative] * (not known)
    return named_sources(dict(found).items()), skipped


def stamps_of(sources: Sequence[Source]) -> Stamps:
    stats = {each: each.path.stat() for each in sources}
    return {
        source: (each.st_mtime_ns, each.st_ctime_ns, each.st_size) for source, each in stats.items()
    }


def contents_of(source: Source) -> Contents:
    suffix, ledger = source.suffix, Ledger(told=None)
    with reading(source.name):
        if source.path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{source.name}: is past the limit of {MAX_FILE_BYTES >> 20} MiB")
        data = source.path.read_bytes() if suffix in _TYPED else b"\n"
    whole = data.rstrip(b"\0").endswith((b"\n", b"\r"))
    if suffix in (".jsonl", ".ndjson") and _OUR_OWN.search(data):
        log.info("skipped %s: it holds chats, not answers", source.name)
        return Contents()
    if holds_words(source) and suffix in READERS:
        return Contents(words=words_in(source, ledger), ends_in_line_break=whole)
    if suffix in FORMATS and not (suffix in READERS and holds_questions(source)):
        return Contents(passages_in(source), ends_in_line_break=whole)
    rows = rows_in(list(unpacked(source, READERS, ledger)), ledger)
    if blank := ledger.dropped["no_answer"]:
        places = ", ".join(str(each["origin"]) for each in ledger.samples["no_answer"])
        log.info("%d row(s) with no answer are left out, such as %s", blank, places)
    for row in rows if suffix in (".xlsx", ".xls") else ():
        if re.fullmatch(r"\d{1,9}\.\d+|\d+", row.answer):
            log.warning(
                "%s: is said as %s, with no unit or %% of its format", row.place, row.answer
            )
    for reason in ledger.dropped.keys() & {"exam_question", "labelled_wrong"}:
        log.warning("%s: %d row(s) are left out as %s", source.name, ledger.dropped[reason], reason)
    unreadable = sum(count for why, count in ledger.dropped.items() if why not in _NO_FAULTS)
    return Contents(rows, {}, unreadable, whole, tuple(ledger.skipped_files))


def check_whole(source: Source, new: Contents, old: Contents) -> None:
    """Refuse a version that may be half saved, where there is a good one to keep."""
    if not (new.rows or new.ends_in_line_break) or new.unreadable > old.unreadable:
        raise UserError(f"{source.name}: has rows that can't be read")
    if lost := {row.place.rpartition(":")[0] for row in old.rows} & {*new.skipped}:
        raise UserError(f"{min(lost)}: no longer has a 问题 and a 回答 column")
    if new.ends_in_line_break:
        return
    last, before = new.rows[-1].answer, {row.answer for row in old.rows}
    changed = last not in before
    cut = changed and any(each.startswith(last) for each in before)
    unfinished = len(new.rows) < len(old.rows) or (changed and last[-1] not in "。！？.!?")
    if cut or (unfinished and old.ends_in_line_break):
        raise UserError(f"{source.name}: seems cut short; if it is whole, end it with a line break")
