"""Finding corpus files, and reading each with the reader for its format."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.plain import without_controls
from data_preprocess.readers.archives import is_packed, members_of
from data_preprocess.readers.joined import halves_among, read_joined
from data_preprocess.readers.json_records import read_json
from data_preprocess.readers.parquet import read_parquet
from data_preprocess.readers.source import Source
from data_preprocess.readers.table import read_delimited
from data_preprocess.readers.templates import without_templates
from data_preprocess.readers.text import read_text
from data_preprocess.readers.workbook import read_sheets

Reader = Callable[[Source, Columns, Ledger], Iterator[Dialogue]]
Located = tuple[Path, Path]  # a file, and its path from the folder that was named

READERS: dict[str, Reader] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_sheets,
    ".xls": read_sheets,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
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
        elif path.suffix.lower() not in suffixes and not is_packed(path):
            raise UserError(
                f"{path}: its format is unknown; the name must end in {', '.join(suffixes)}, "
                ".gz or .zip"
            )
        else:
            found.append((path, Path(path.name)))
    sources = [each for own in named_sources(found) for each in unpacked(own, suffixes, ledger)]
    if found and not sources:
        raise UserError(f"{found[0][0]}: holds no corpus file ({', '.join(suffixes)})")
    return sources


def unpacked(source: Source, suffixes: Collection[str], ledger: Ledger) -> Iterator[Source]:
    """Itself, or the files of an archive that can be read."""
    if not is_packed(source.path):
        yield source
        return
    for member in members_of(source.path):
        alone = source.suffix == ".gz"
        name = source.name if alone else f"{source.name}/{without_controls(member)}"
        if Path(member).suffix.lower() in suffixes and not _labelled(Path(member)):
            if not _hidden(Path(member)):
                yield Source(source.path, name, member)
        else:
            nested = is_packed(Path(member))
            ledger.skip_file(name, "unpack the archive around it" if nested else "no corpus file")


def files_under(folder: Path) -> Iterator[Located]:
    """But for hidden ones."""
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if not _hidden(relative) and not path.is_dir():
            yield path, relative


def named_sources(files: Collection[Located]) -> list[Source]:
    """Each by its short name, unless another has that too."""
    uses = Counter(short for _, short in files)
    return [Source(path, _shown(path if uses[short] > 1 else short)) for path, short in files]


def read_all(sources: Iterable[Source], columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    sources = [replace(each, encoding=columns.encoding) for each in sources]
    joins = halves_among(sources, columns)
    halves = {half.source for each in joins for half in each}
    files = (READERS[e.suffix](e, columns, ledger) for e in sources if e not in halves)
    for file in chain(files, (read_joined(each, columns, ledger) for each in joins)):
        for dialogue in without_templates(file):
            ledger.read += 1
            if dialogue.filing and dialogue.filing.unfit:
                ledger.drop(dialogue.origin, dialogue.filing.unfit, dialogue.turns)
            else:
                yield dialogue


def _walk(
    folder: Path, suffixes: tuple[str, ...], ledger: Ledger, leave_out: Sequence[Path]
) -> Iterator[Located]:
    unwanted = [path.resolve() for path in leave_out]
    for path, relative in files_under(folder):
        if any(map(path.resolve().is_relative_to, unwanted)):
            continue
        if _labelled(relative) or not (path.suffix.lower() in suffixes or is_packed(path)):
            ledger.skip_file(_shown(relative))
        else:
            yield path, relative


def _hidden(relative: Path) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)


def _labelled(relative: Path) -> bool:
    return any(part.lower().startswith(_NO_CORPUS) for part in relative.parts)


def _shown(path: Path) -> str:
    """A name that can be stored as UTF-8 whatever the locale made of its bytes."""
    return without_controls(bytes(path).decode(errors="replace"))
