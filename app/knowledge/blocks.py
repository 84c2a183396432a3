"""A leaflet's file as a row of headings and paragraphs. Knows each format, and no passages."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from statistics import quantiles
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

from app.matching.reading import cue
from config.errors import UserError
from config.storage import reading
from data_preprocess.plain import without_controls
from data_preprocess.readers.archives import check_unpacked_size
from data_preprocess.readers.source import Source

MAX_PAGES = 500
_MAX_WORD_BYTES = 200 << 20  # unpacked, with its pictures
_LONGEST_HEADING = 30  # characters
_CHAPTER_LEVEL, UNMARKED = 6, 7  # the levels of headings that only look like one
_FULL_LINE = 0.88  # of a page's width; such a line was wrapped

STEP = re.compile(r"\s{0,9}(?:\d{1,2}[.、)）](?!\d)|[(（]\d{1,2}[)）]|[①-⑳•●·▪◆*-]|第.{1,2}步)")
_CHAPTER = re.compile(r"[一二三四五六七八九十]{1,3}、|第.{1,3}[章节条]|【.{1,30}】$")
_STATEMENT = re.compile(r"[。！!；;：:，,]|\.$|\d")
_PAGE_NUMBER = r"[-—第\s]{{0,3}}{0}[-—页\s]{{0,3}}(?:[/共，\s]{{1,4}}{1}\s?页?)?"
_RADICAL = re.compile(
    "[\u2e80-\u2fdf]"
)  # some PDF writers store 一 as the radical that looks like it


class Block(NamedTuple):
    text: str
    level: int = 0  # of a heading, from 1


def _markdown(source: Source) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    # A lone * is a multiplication sign more often than an emphasis.
    parser = MarkdownIt("js-default", {"xhtmlOut": True}).disable(["emphasis", "code"])
    return _of_html(_parsed(parser.render(source.text().replace("**", ""))))


def _word(source: Source) -> Iterator[Block]:
    import mammoth

    check_unpacked_size(source.path, _MAX_WORD_BYTES)
    with source.path.open("rb") as file:
        page = mammoth.convert_to_html(
            file,
            style_map="p[style-name='Title'] => h1:fresh",
            convert_image=lambda _: [],
            external_file_access=False,
        )
    return _of_html(_numbered_on(_parsed(page.value)))


def _numbered_on(body: Element) -> Element:
    """Word's own numbers are lost. A list goes on after a note, and starts anew after a lead-in."""
    steps = 0
    for each in body:
        if each.tag == "ol":
            each.set("start", str(steps + 1))
            steps += len(each)
        elif each.tag != "ul" and not "".join(each.itertext()).strip().endswith(tuple("。！.!）)")):
            steps = 0
    return body


def _plain(source: Source) -> Iterator[Block]:
    return _guessed(source.lines())


def _pdf(source: Source) -> Iterator[Block]:
    from pypdf import PdfReader

    pages = PdfReader(source.path).pages
    if len(pages) > MAX_PAGES:
        raise UserError(f"{source.name}: has {len(pages):,} pages, past the limit of {MAX_PAGES}")
    lines = []
    for number, page in enumerate(pages, 1):
        text = _RADICAL.sub(
            lambda found: unicodedata.normalize("NFKC", found[0]), page.extract_text()
        )
        own = [line.strip() for line in text.split("\n") if line.strip()]
        edges = {0, len(own) - 1}
        lines += [
            line
            for at, line in enumerate(own)
            if not (at in edges and re.fullmatch(_PAGE_NUMBER.format(number, len(pages)), line))
        ]
    if not lines:
        raise UserError(f"{source.name}: holds no text, as a scan doesn't; type it into a .docx")
    return _guessed(_unwrapped(lines))


FORMATS: dict[str, Callable[[Source], Iterable[Block]]] = {
    ".md": _markdown,
    ".txt": _plain,
    ".docx": _word,
    ".pdf": _pdf,
}


def blocks_of(source: Source) -> list[Block]:
    with reading(source.name):
        blocks = list(FORMATS[source.path.suffix.lower()](source))
    tidy = (each._replace(text=without_controls(each.text).strip()) for each in blocks)
    return [each for each in tidy if each.text]


def _guessed(paragraphs: Iterable[str]) -> Iterator[Block]:
    """A short line that states nothing is a heading, unless it is an item of a list."""
    listing = False
    for text in map(str.strip, paragraphs):
        question = text.endswith(("？", "?")) and "。" not in text
        bare = not (listing or STEP.match(text) or _STATEMENT.search(text) or cue("warns", text))
        chapter = _CHAPTER.match(text) and "。" not in text
        heading = bool(text) and len(text) <= _LONGEST_HEADING and (question or bare or chapter)
        listing = (
            bool(text) and not heading and (text[-1] in "：:" or (listing and "。" not in text))
        )
        yield Block(text, 0 if not heading else _CHAPTER_LEVEL if chapter else UNMARKED)


def _unwrapped(lines: list[str]) -> Iterator[str]:
    widths = [len(line.encode("gb18030", "replace")) for line in lines]
    full = _FULL_LINE * quantiles([*widths, 60], n=10, method="inclusive")[-1]
    paragraph = ""
    for line, width, following in zip(lines, widths, [*lines[1:], ""], strict=True):
        paragraph += " " * (paragraph[-1:].isascii() and line[0].isascii()) + line
        if width < full or not following or STEP.match(following) or line[-1] in "。！？":
            yield paragraph
            paragraph = ""


def _parsed(html: str) -> Element:
    return fromstring(f"<body>{without_controls(html)}</body>")


def _of_html(body: Element) -> Iterator[Block]:
    blocks = [
        Block(_text(each), int(each.tag[1]) if re.fullmatch("h[1-6]", each.tag) else 0)
        for each in body
    ]
    if any(each.level for each in blocks[1:]):
        return iter(blocks)
    return _guessed(each.text for each in blocks)


def _text(element: Element) -> str:
    if element.tag in ("ol", "ul"):
        first = int(element.get("start", 1))
        marks = (f"{first + at}." if element.tag == "ol" else "•" for at in range(len(element)))
        items = (f"{mark} {_text(each).strip()}" for mark, each in zip(marks, element, strict=True))
        return "\n" + "\n".join(items)
    if element.tag == "table":
        rows = ([_text(cell).strip() for cell in row] for row in element.iter("tr"))
        return "\n".join(" | ".join(row) for row in rows)
    text = (element.text or "") + "".join(_text(each) + (each.tail or "") for each in element)
    link = element.get("href", "")
    if (
        link.startswith(("http", "www.", "tel:"))
        and (link := link.removeprefix("tel:")) not in text
    ):
        return f"{text}（{link}）"
    around = {"br": "\n", "p": "{}\n", "sup": "^{}", "s": ""}  # what is struck out is not said
    return re.sub(r"\n\s*\n", "\n", around.get(element.tag, "{}").format(text))
