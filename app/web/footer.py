"""`--footer`: a reply's other fields as text, for clients that show nothing but `content`."""

import re
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from app.chat import Chat
from app.questions import chosen_by_number
from app.reply import Exchange, Reply, cited

RULE = "\n\n———\n\n"
_RULE = re.compile(r"\n———\s*\n")  # a client may have changed the blank lines
_SUGGESTION = re.compile(r"^\d\. (.*\S)", re.MULTILINE)


def with_footer(pieces: Generator[str | Reply, None, None]) -> Generator[str | Reply, None, None]:
    with closing(pieces):
        for piece in pieces:
            if isinstance(piece, Reply):
                yield (text := RULE + _footer(piece))
                piece = replace(piece, answer=piece.answer + text)
            yield piece


def without_footers(chat: Chat) -> Chat:
    """A suggestion's number stands for its question, as the footer promised."""
    history: list[Exchange] = []
    offered: list[str] = []
    for each in chat.history:
        *parts, last = _RULE.split(each.answer)
        answer = RULE.join(part.strip() for part in parts) if parts else last
        history.append(Exchange(chosen_by_number(each.question, offered), answer))
        offered = _SUGGESTION.findall(last) if parts else []
    return replace(chat, question=chosen_by_number(chat.question, offered), history=history)


def _footer(reply: Reply) -> str:
    """Paragraphs, since Markdown joins single lines."""
    paragraphs = []
    if reply.suggestions:
        lead = "你可能还想问" if reply.kind == "answer" else "你想问的也许是"
        numbered = (
            f"{at}. {' '.join(each.split())}" for at, each in enumerate(reply.suggestions, 1)
        )
        paragraphs += [f"{lead}（回复序号即可）：", "\n".join(numbered)]
    if reply.department:
        paragraphs.append(f"建议科室：{reply.department}")
    for source in reply.sources[:1]:
        paragraphs.append(f"来源：{cited(source)}，对应的问题：{' '.join(source.question.split())}")
    return "\n\n".join([*paragraphs, *reply.notices])
