"""Finding corpus files, and reading each with the reader for its format."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.plain import without_controls
from data_preprocess.readers.json_records import read_json
from data_preprocess.readers.source import Source
from data_preprocess.readers.table import read_delimited, read_workbook
from data_preprocess.readers.text import read_text

Reader = Callable[[Source, Columns, Ledger], Iterator[Dialogue]]
Located = tuple[Path, Path]  # a file, and its path from the folder that was named

READERS: dict[str, Reader] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_workbook,
    ".xls": read_workbook,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".txt": read_text,
}
DOCUMENT_SUFFIXES = (".txt", ".md")
_NO_CORPUS = ("readme", "license", "licence", "copying", "notice", "requirements", "~$")


def find_sources(
    inputs: Sequence[Path], ledger: Ledger, documents: bool = False, leave_out: Sequence[Path] = ()
) -> list[Source]:
    """The files named, and the corpus files under the folders named, in a fixed order."""
    suffixes = DOCUMENT_SUFFIXES if documents else tuple(READERS)
    found: list[Located] = []
    for path in inputs:
        if path.is_dir():
            inside = list(_walk(path, suffixes, ledger, leave_out))
            if not inside:
                raise UserError(f"{path}: holds no corpus file ({', '.join(suffixes)})")
            found += inside
        elif not path.exists():
            raise UserError(f"{path}: no such file or folder")
        elif path.suffix.lower() not in suffixes:
            raise UserError(
                f"{path}: its format is unknown; the name must end in {', '.join(suffixes)}"
            )
        else:
            found.append((path, Path(path.name)))
    return named_sources(found)


def files_under(folder: Path) -> Iterator[Located]:
    """But for hidden ones."""
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        hidden = any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)
        if not hidden and not path.is_dir():
            yield path, relative


def named_sources(files: Collection[Located]) -> list[Source]:
    """Each by its short name, unless another has that too."""
    uses = Counter(short for _, short in files)
    return [Source(path, _shown(path if uses[short] > 1 else short)) for path, short in files]


def read_all(sources: Iterable[Source], columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    for source in sources:
        for dialogue in READERS[source.path.suffix.lower()](source, columns, ledger):
            ledger.read += 1
            if dialogue.filing and dialogue.filing.disabled:
                ledger.drop(dialogue.origin, "disabled", dialogue.turns)
            else:
                yield dialogue


def _walk(
    folder: Path, suffixes: tuple[str, ...], ledger: Ledger, leave_out: Sequence[Path]
) -> Iterator[Located]:
    unwanted = [path.resolve() for path in leave_out]
    for path, relative in files_under(folder):
        if any(map(path.resolve().is_relative_to, unwanted)):
            continue
        labelled = any(part.lower().startswith(_NO_CORPUS) for part in relative.parts)
        if labelled or path.suffix.lower() not in suffixes:
            ledger.skip_file(_shown(relative))
        else:
            yield path, relative


def _shown(path: Path) -> str:
    """A name that can be stored as UTF-8 whatever the locale made of its bytes."""
    return without_controls(bytes(path).decode(errors="replace"))
