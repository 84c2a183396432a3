"""Questions in one table and answers in another, tied by the question's id, as cMedQA has them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.fields import Layout
from data_preprocess.readers.names import bare, names_for
from data_preprocess.readers.source import Source
from data_preprocess.readers.table import Header, delimited_header, records_below


@dataclass(frozen=True)
class Half:
    source: Source
    header: Header
    key: str  # the column of the question's id
    role: str | None  # question or answer. A table of ids alone has none

    def records(self, ledger: Ledger) -> Iterator[tuple[str, str, dict[str, str]]]:
        """Each row's origin, its question's id, and its cells with the text under its role."""
        for origin, record in records_below(self.header, self.source, ledger):
            named = {self.role if bare(k) in names_for("text") else k: v for k, v in record.items()}
            yield origin, record[self.key].strip(), {str(k): v for k, v in named.items()}


def halves_among(sources: Sequence[Source], columns: Columns) -> list[list[Half]]:
    """By folder, since each corpus has ids of its own. A folder needs both halves."""
    tables = [each for each in sources if each.suffix in (".csv", ".tsv", ".txt")]
    folders: dict[tuple[Path, Path], list[Half]] = {}
    for each in tables if len(tables) > 1 else ():
        if half := _half(each, columns):
            place = each.path.parent.resolve(), Path(each.member or "").parent
            folders.setdefault(place, []).append(half)
    return [own for own in folders.values() if {"question", "answer"} <= {e.role for e in own}]


def read_joined(halves: Sequence[Half], columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    questions: dict[str, tuple[str, dict[str, str]]] = {}
    for half in halves:
        for origin, key, record in half.records(ledger) if half.role == "question" else ():
            if (first := questions.setdefault(key, (origin, record)))[1] != record:
                raise UserError(
                    f"{first[0]} and {origin}: different questions have one id; "
                    "put each corpus's two tables in a folder of their own"
                )
    unanswered = dict(questions)
    layouts: dict[tuple[str, ...], Layout] = {}
    for half in halves:
        if half.role is None:
            ledger.skip_file(half.source.name, "it holds only ids")
        for origin, key, answer in half.records(ledger) if half.role == "answer" else ():
            unanswered.pop(key, None)
            record = questions.get(key, ("", {}))[1] | answer
            if (names := tuple(record)) not in layouts:
                layouts[names] = Layout.of(names, columns)
            yield layouts[names].dialogue(record, origin)
    for origin, record in unanswered.values():
        ledger.unreadable(origin, "no_answer", ",".join(record.values()), "", tell=False)


def _half(source: Source, columns: Columns) -> Half | None:
    header = delimited_header(source.stream(), columns)
    names = {bare(name): name for name in header.names}
    key = next((names[each] for each in names_for("question_id") if each in names), None)
    if key is None or header.layout.complete:
        return None
    if not (header.layout.question or header.layout.answer or names.keys() & names_for("text")):
        return Half(source, header, key, None)
    called_so = bare(Path(source.name).stem).startswith(("ans", "回答", "答案"))
    answers = header.layout.answer or called_so or names.keys() & names_for("answer_id")
    return Half(source, header, key, "answer" if answers else "question")
