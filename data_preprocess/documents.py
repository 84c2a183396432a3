"""Running text to sliding windows of tokens, for pretraining."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from config.errors import UserError
from config.preprocessing import PreprocessSettings
from data_preprocess.clean import clean_text
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.source import Source
from vocab.frame import frame
from vocab.vocabulary import Vocabulary

_PIECE = 10_000  # characters of a long line that are encoded together


class Line(NamedTuple):
    file: str
    number: int
    text: str


def read_lines(sources: Iterable[Source], ledger: Ledger) -> list[Line]:
    lines = []
    for source in sources:
        for number, raw in enumerate(source.text().split("\n"), 1):
            if text := clean_text(raw, ledger):
                text += "\n"
                pieces = range(0, len(text), _PIECE)
                lines += [Line(source.name, number, text[at : at + _PIECE]) for at in pieces]
    return lines


def split_lines(lines: list[Line], settings: PreprocessSettings) -> tuple[list[Line], list[Line]]:
    """Hold out the end of the text, before windows are cut, so that none overlaps across."""
    ends = np.cumsum([len(line.text) for line in lines])
    if not lines or ends[-1] < 4:
        raise UserError("the documents hold too little text to train on")
    held_out = min(ends[-1] * settings.valid_share, settings.max_valid * settings.window)
    cut = int(ends[-1] - max(2, held_out))
    row = int(np.searchsorted(ends, cut, side="right"))
    line, at = lines[row], cut - ends[row]
    train = [*lines[:row], line._replace(text=line.text[:at])]
    return train, [line._replace(text=line.text[at:]), *lines[row + 1 :]]


def windows(
    lines: list[Line], vocabulary: Vocabulary, settings: PreprocessSettings
) -> Iterator[tuple[Dialogue, list[int]]]:
    """Each window as text and as framed ids. The last of a file may be shorter."""
    for file, group in groupby(lines, lambda line: line.file):
        own = list(group)
        encoded = vocabulary.encode_all([line.text for line in own])
        ids = [token for tokens in encoded for token in tokens]
        ends = np.cumsum([len(tokens) for tokens in encoded])
        for start in range(0, len(ids), settings.step):
            window = ids[start : start + settings.window]
            number = own[np.searchsorted(ends, start, side="right")].number
            text = vocabulary.decode(window).strip("\ufffd")  # an edge may split a character
            yield Dialogue([text], "", f"{file}:{number}"), frame([window], vocabulary)
            if start + settings.window >= len(ids):
                break
