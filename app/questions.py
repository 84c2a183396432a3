"""Questions as people type them, or list them in a file."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from config.chat import MAX_MESSAGE
from config.errors import UserError
from data_preprocess.plain import without_controls
from data_preprocess.readers import READERS
from data_preprocess.readers.source import Source
from data_preprocess.readers.text import read_text


def tidied(text: str) -> str:
    return without_controls(text).strip()


def shortened(text: str) -> str:
    """Tidied. Of a message past the limit, its start and its end."""
    half = MAX_MESSAGE // 2 - 1
    return tidied(text if len(text) <= MAX_MESSAGE else f"{text[:half]}\n{text[-half:]}")


def checked_question(text: str) -> str:
    if len(text) > MAX_MESSAGE:
        raise UserError(f"问题太长了：有 {len(text)} 个字，最多 {MAX_MESSAGE} 个字。")
    if not (question := tidied(text)):
        raise UserError("问题是空的，请先输入内容。")
    return question


def chosen_by_number(typed: str, offered: Sequence[str]) -> str:
    """A suggestion's number stands for its question."""
    numbered = {str(number): each for number, each in enumerate(offered, 1)}
    return numbered.get(unicodedata.normalize("NFKC", typed).strip().rstrip(".、。"), typed)


def read_questions(path: Path) -> list[str]:
    if READERS.get(path.suffix.lower(), read_text) is not read_text:
        raise UserError(
            f"{path}: is a table or JSON; save the questions as .txt, one a line, "
            "or give a file with answers to `xiaoyi evaluate`"
        )
    source = Source.of(path)
    questions = []
    for number, line in enumerate(source.lines(), 1):
        try:
            questions += [checked_question(line)] if tidied(line) else []
        except UserError as error:
            raise UserError(f"{source.origin(number)}: {error}") from None
    return questions
