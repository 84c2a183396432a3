"""Text without markup, control characters or ragged spacing."""

import html
import re

# Only known tags: in "血糖<6.1，餐后>11" and "ALT<AST>40" the brackets are signs.
_ATTRIBUTES = r"(?:\s{1,9}[\w:-]{1,40}\s?=[^<>]*|\s{0,9}/?)>"
_HIDDEN = re.compile(r"<(script|style)\b[^<>]*>[^\0]{0,5000}?</\1>|<!--[^\0]{0,5000}?-->", re.I)
_BREAK = re.compile(r"</?(?:br|p|div|li|ul|ol|tr|table|h[1-6]|hr|section)" + _ATTRIBUTES, re.I)
_INLINE = re.compile(
    r"</?(?:a|b|i|u|em|strong|span|font|img|sub|td|th|tbody|thead|center|html|body|script|iframe)"
    + _ATTRIBUTES,
    re.I,
)
_POWER = re.compile(r"<sup>([^<>]{0,20})</sup>", re.I)
_ENTITY = re.compile(r"&#?\w{2,8};")
_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_SPACE = re.compile(r"\s+")


def without_markup(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text:
        text = _POWER.sub(r"^\1", _HIDDEN.sub("", text))  # 10<sup>9</sup> is not 109
        text = _INLINE.sub("", _BREAK.sub("\n", text))
    return text


def without_controls(text: str) -> str:
    """Safe for a terminal or a log. Line breaks and tabs stay."""
    return text if text.isprintable() else _CONTROL.sub("", text)


def plain(text: str) -> str:
    text = without_markup(text)
    if "  " in text or not text.isprintable():
        text = without_controls(text.replace("\r", "\n"))
        text = _SPACE.sub(lambda gap: "\n" if "\n" in gap[0] else " ", text)
    return text.strip()
