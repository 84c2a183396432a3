"""Masks for contact details and identity numbers. Doses, dates, lab values and helplines stay."""

import re
from functools import cache
from pathlib import Path

from config.word_lists import lists_of

_CONTACTS = ("[电话]", "[账号]", "[邮箱]")
_SHORTLY = 16  # characters before a number
_GAP = r"(?: ?[-—－–.．] ?| )?"
_SPELT = "[〇零一二三四五六七八九幺]"
# A list's number may stand before it, as in 1.138…, but not a decimal's 0.
_ALONE = r"(?<!\d)(?<!0\.)(?<!\d\d\.)"
_FILLER = r"(?:公众|群)?(?:[帐账]?号码?|id|名)?[\s:：，,是为(（]{0,4}"
# One cheap search spares most texts the dear ones. `re` skips ahead to a set that opens a pattern.
_WORTH_A_LOOK = re.compile(
    rf"[0-9０-９@＠信姓vVwW{_SPELT[1:-1]}]"
    rf"(?:\d\d\D?\d|(?<=[@＠])|(?<=[微威薇vV]信)|(?<=姓)名|(?<=[vVwW])[xXeE:：]|{_SPELT}{{6}})"
)


def mask_private(text: str, keep_contacts: bool = False) -> tuple[str, int]:
    """The masked text, and how many things were masked."""
    total = 0

    def masked(found: re.Match[str]) -> str:
        nonlocal total
        if _is_no_detail(found, mask):
            return found[0]
        total += 1
        return found.groupdict().get("keep", "") + mask

    for mask, pattern in _masks() if _WORTH_A_LOOK.search(text) else ():
        if not (keep_contacts and mask in _CONTACTS):
            text = pattern.sub(masked, text)
    return text, total


def _is_no_detail(found: re.Match[str], mask: str) -> bool:
    """Whether a contact's number is rather a measurement, or a public line."""
    if mask not in _CONTACTS or not found[0][-1].isdigit():
        return False
    start = found.end("keep") if found.re.groups else found.start()
    before = found.string[max(0, start - _SHORTLY) : start]
    if _says("public", before) or _says("helpline", re.sub(r"\D", "", found[0])):
        return True
    after = found.string[found.end() : found.end() + _SHORTLY].lstrip()
    has_unit = re.match(_words()["unit"], after, re.IGNORECASE)
    measured = has_unit or (mask == "[电话]" and _says("measure", before.rstrip(" ：:为是约")))
    return bool(measured) and not _says("phone", before)


def _says(name: str, text: str) -> bool:
    return re.search(_words()[name], text, re.IGNORECASE) is not None


@cache
def _words() -> dict[str, str]:
    lists = lists_of(Path(__file__).with_suffix(".tsv"))
    return {name: "|".join(each) for name, each in lists.items()}


@cache
def _masks() -> list[tuple[str, re.Pattern[str]]]:
    """An ID comes before a phone, which it may contain. A `keep` group stays."""

    def after(cue: str, detail: str) -> str:
        return rf"(?P<keep>(?:{_words()[cue]}){_FILLER}){detail}"

    born = r"(?:19|20|１９|２０)\d\d[- ]?[01０１]\d[- ]?[0-3０-３]\d"
    abroad = rf"(?:(?:\+|00)?86{_GAP})"
    mobile = rf"[1１][3-9３-９]\d{_GAP}(?:\d{{4}}{_GAP}\d{{4}}|\d{{3}}{_GAP}\d{{5}})"
    area = r"(?:0[1-9]\d{1,2}[-—－ ]?|[(（]0\d{2,3}[)）] ?|\+86[- ]?\d{2,3}[- ])"
    dialled = r"(?!20\d\d-[01]?\d-)\d(?:[- ]?\d){6,11}(?!\d)"  # and no date
    patterns = [
        (
            "[邮箱]",
            r"[a-z0-9][a-z0-9._+-]{0,63}[@＠](?!\d{1,3}\.o[dsu]\b)[a-z0-9-]{1,63}"
            r"(?:[.。][a-z0-9-]{1,63}){0,3}[.。][a-z]{2,10}",  # @90.OD is a lens's axis
        ),
        (
            "[身份证号]",
            _ALONE + rf"\d{{6}}[- ]?(?:{born}[- ]?\d{{3}}[\dxｘ×*]"
            r"|\d\d(?:0[1-9]|1[0-2])[0-3]\d{4})(?!\d)",
        ),
        ("[卡号]", after("card", r"[a-z]{0,4}\d(?:[- ]?\d){4,24}")),
        (
            "[姓名]",
            r"(?P<keep>姓名[:：] ?)(?:[一-鿿·*]{2,4}?(?=性别|[年今男女]|[^一-鿿·*]|\Z)|[一-鿿]{3})",
        ),
        ("[账号]", after("qq", r"\d{5,12}(?!\d)")),
        ("[账号]", after("wechat", r"[a-z0-9][a-z0-9_-]{4,29}")),
        (
            "[电话]",
            _ALONE + rf"(?:{abroad}?{mobile}|{area}[2-9]\d{{2,3}}[- ]?\d{{4}}"
            r"|[48]00-\d{3}-\d{4}|\(\d{3}\) ?\d{3}-\d{4})(?!\d)"
            rf"|[一幺][三四五六七八九]{_SPELT}{{9}}",
        ),
        ("[电话]", after("phone", rf"(?:{dialled}(?:[/、，, ]{dialled}){{0,3}}|{_SPELT}{{7,12}})")),
    ]
    return [(mask, re.compile(pattern, re.IGNORECASE)) for mask, pattern in patterns]
