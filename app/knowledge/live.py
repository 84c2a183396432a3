"""Knowledge that follows its files. A reply in progress keeps the version that it began with."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path

from app.knowledge.entries import entries_from
from app.knowledge.folder import (
    Contents,
    Stamps,
    check_whole,
    contents_of,
    sources_under,
    stamps_of,
)
from app.knowledge.rows import without_clashes
from app.knowledge.words import lexicon_with
from app.matching.shelf import Shelf, faq_shelf
from config.errors import UserError, cause_of
from data_preprocess.readers.source import Source

log = logging.getLogger("xiaoyi")

MAX_ROWS = 50_000
POLL_SECONDS = 0.5  # and a file must then stay as it is for as long


class Knowledge:
    def __init__(self, paths: Sequence[Path], encoder: str | None = None) -> None:
        self._paths, self._encoder = paths, encoder
        sources, skipped = sources_under(paths)
        for name in skipped:
            log.info("skipped %s: its format is not read", name)
        self._stamps = stamps_of(sources)
        self._contents = {each: self._read(each, Contents()) for each in sources}
        self.shelf = self._built(self._contents)
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="knowledge", daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()

    def _watch(self) -> None:
        seen, told = self._stamps, ""
        while not self._closed.wait(POLL_SECONDS):
            try:
                before, seen = seen, stamps_of(sources_under(self._paths)[0])
                if seen == before != self._stamps:
                    self._reload(seen)
                told = ""
            except Exception as error:  # whatever it is, the next edit must still be seen
                cause = cause_of(error) if isinstance(error, UserError | OSError) else repr(error)
                if cause != told:
                    log.warning("%s; the last good knowledge still serves", told := cause)

    def _reload(self, stamps: Stamps) -> None:
        contents = {each: self._contents.get(each, Contents()) for each in stamps}
        for source in stamps:
            if stamps[source] != self._stamps.get(source):
                contents[source] = self._read(source, contents[source])
        self._stamps = stamps
        if contents != self._contents:
            self.shelf, self._contents = self._built(contents), contents

    @staticmethod
    def _read(source: Source, old: Contents) -> Contents:
        """One bad file must not take the others down, at a restart any more than while serving."""
        try:
            new = contents_of(source)
            if old.rows:
                check_whole(source, new, old)
        except UserError as error:
            fate = "its last good version still serves" if old.rows else "the file is left out"
            log.warning("%s (%s)", error, fate)
            return old
        return new

    def _built(self, contents: dict[Source, Contents]) -> Shelf:
        rows = [row for each in contents.values() for row in each.rows]
        where = ", ".join(map(str, self._paths))
        if not rows:
            raise UserError(f"{where}: holds no question with an answer, and no leaflet")
        if len(rows) > MAX_ROWS:
            raise UserError(f"{where}: holds {len(rows):,} answers, past the limit of {MAX_ROWS:,}")
        words = {word: names for each in contents.values() for word, names in each.words.items()}
        rows, lexicon = without_clashes(rows), lexicon_with(words)
        shelf = faq_shelf("knowledge", entries_from(rows, lexicon), lexicon, self._encoder)
        passages = sum(each.passage for each in rows)
        log.info(
            "knowledge: %d answers, %d passages of leaflets, %d own words",
            *(len(rows) - passages, passages, len(words)),
        )
        return shelf
