"""A leaflet cut into passages, each known by its title and section."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from app.knowledge.blocks import STEP, UNMARKED, Block, blocks_of
from app.knowledge.rows import Row
from config.errors import UserError
from data_preprocess.readers.source import Source

_LONGEST_SECTION = 500  # characters; a longer one is cut by its paragraphs
_SHORTEST_PASSAGE = 40
_OPENING = re.compile(r"\W*([^。！？!?\n]{1,20})")
_NUMBERING = re.compile(r"^(?:[一二三四五六七八九十]+、|\d+[.、]\s?(?!\d)|[问Qq]\d*[：:])\s*")


def passages_in(source: Source) -> list[Row]:
    blocks = blocks_of(source)
    if not blocks:
        raise UserError(f"{source.name}: is empty")
    titled = (blocks[0].level and not _asks(blocks[0].text)) or _stands_over(blocks)
    title = blocks.pop(0).text if titled else source.path.stem
    if not blocks:
        raise UserError(f"{source.name}: has only a title")
    passages = [
        (headings, text)
        for headings, paragraphs in _sections(blocks)
        for text in _cut(paragraphs, bool(headings))
    ]
    uses = Counter(headings for headings, _ in passages)
    rows = []
    for headings, text in passages:
        opening = _OPENING.match(text)
        names = [title, *headings, *([opening[1]] if opening and uses[headings] > 1 else [])]
        questions = [each for each in headings[-1:] if _asks(each) and uses[headings] == 1]
        wordings = (*questions, " · ".join(names))
        rows.append(
            Row(wordings, text, f"《{title}》{' · '.join(headings)}", source.name, passage=True)
        )
    return rows


def _asks(heading: str) -> bool:
    return heading.endswith(("？", "?"))


def _stands_over(blocks: Sequence[Block]) -> bool:
    """The first heading is the only one of its level, or another follows it at once."""
    first, *rest = blocks
    alone = all(each.level != first.level for each in rest)
    return bool(first.level and rest and (alone or rest[0].level))


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    above: list[Block] = []
    for is_heading, run in groupby(_without_false_headings(blocks), lambda each: bool(each.level)):
        if not is_heading:
            yield tuple(_NUMBERING.sub("", each.text) for each in above), [e.text for e in run]
            continue
        for heading in run:
            above = [each for each in above if each.level < heading.level] + [heading]


def _without_false_headings(blocks: Sequence[Block]) -> Iterator[Block]:
    """A line that only looks like a heading is text, unless text follows it."""
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        false = block.level == UNMARKED and (following is None or following.level)
        yield block._replace(level=0) if false else block


def _cut(paragraphs: Sequence[str], has_heading: bool) -> list[str]:
    """A list stays with the line that leads to it, and a short paragraph with the one before."""
    if has_heading and sum(map(len, paragraphs)) <= _LONGEST_SECTION:
        return ["\n".join(paragraphs)]
    passages: list[str] = []
    for text in paragraphs:
        if passages and (
            STEP.match(text) or passages[-1][-1] in "：:" or len(text) < _SHORTEST_PASSAGE
        ):
            passages[-1] += "\n" + text
        else:
            passages.append(text)
    return passages
