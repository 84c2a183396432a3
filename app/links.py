"""The addresses and phone numbers in an operator's answer, which a page may let one tap."""

import re
from dataclasses import dataclass

_LINK = re.compile(
    r"(?P<web>(?:https?://|(?<![\w.@-])www\.)[^\s<>\"'\x7f-\U0010ffff]*[\w/=#])"
    r"(?![\w/=#]|[^\s\x7f-\U0010ffff]{0,500}[/=][一-鿿]|(?<=[/=])[一-鿿])"  # not half of one
    r"|(?:(?:电话|致电|拨打|请打|热线|总机|座机|手机)[号码是为:： ]{0,4}"
    r"(?P<named>\d{7,8}|\d{4}[- ]\d{4}|1[12]\d|1\d{4}|9\d{4})(?![-次个元天分])"
    r"|(?<![\d.-])(?P<phone>(?:0\d{2,3}[- ]?|[(（]0\d{2,3}[)）] ?)\d{3,4}[- ]?\d{4}"
    r"|(?:\+86[- ]?)?1[3-9]\d[- ]?\d{4}[- ]?\d{4}|[48]00[- ]?\d{3}[- ]?\d{4}))"
    r"(?!\d|\.\d| ?(?:i?u\b|[mu]?[gl]\b|单位|毫|微))",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Link:
    start: int  # in characters
    end: int
    href: str


def links_in(text: str) -> list[Link]:
    links = []
    for found in _LINK.finditer(text):
        kind = found.lastgroup or ""
        target = found[kind]
        if kind != "web":
            target = "tel:" + re.sub(r"[^\d+]", "", target)
        elif target.lower().startswith("www."):
            target = f"https://{target}"
        links.append(Link(*found.span(kind), target))
    return links
