"""Masks for contact details and identity numbers. Doses, dates, lab values and 120 stay."""

import re

_NOT_AFTER_NUMBER = r"(?<!\d)(?<!\d\.)"
_ACCOUNT_FILLER = r"(?:公众|群)?(?:[帐账]?号码?|id)?[\s:：是为]{0,4}"

# Each pattern's `keep` group, if any, stays. An ID comes before a phone, which it may contain.
_MASKS = [
    (re.compile(pattern, re.IGNORECASE), mask)
    for pattern, mask in (
        (
            r"[a-z0-9][a-z0-9._+-]{0,63}[@＠][a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,3}\.[a-z]{2,10}",
            "[邮箱]",
        ),
        (
            _NOT_AFTER_NUMBER + r"\d{6} ?(?:(?:19|20|１９|２０)\d{6} ?\d{3}[\dxｘ]"
            r"|\d\d(?:0[1-9]|1[0-2])[0-3]\d{4})(?!\d)",
            "[身份证号]",
        ),
        (r"(?P<keep>(?:qq|ｑｑ|扣扣|企鹅)" + _ACCOUNT_FILLER + r")\d{5,12}(?!\d)", "[账号]"),
        (
            r"(?P<keep>(?:[微威薇v]信|(?<![a-z])(?:vx|wx|weixin|wechat)(?=\s?(?:id)?[:：号]"
            r"|\s?[a-z]*[\d_]))" + _ACCOUNT_FILLER + r")[a-z0-9][a-z0-9_-]{4,29}",
            "[账号]",
        ),
        (
            _NOT_AFTER_NUMBER + r"(?:(?:\+?86[- ]?)?[1１][3-9３-９]\d[- ]?\d{4}[- ]?\d{4}"
            r"|(?:0[1-9]\d{1,2}[-— ]?|[(（]0\d{2,3}[)）] ?)[2-9]\d{2,3}[- ]?\d{4}"
            r"|[48]00-\d{3}-\d{4}|\(\d{3}\) ?\d{3}-\d{4})(?!\d)",
            "[电话]",
        ),
        (r"(?P<keep>(?:电话|座机|手机)号?码?[\s:：是]{0,3})\d{7,12}(?!\d)", "[电话]"),
    )
]
# One cheap search spares most texts the six dear ones.
_WORTH_A_LOOK = re.compile(r"\d{4}|[@＠]|[微威薇vV]信|[vVwW][xX]|[wW][eE][iIcC][xXhH]")


def mask_private(text: str) -> tuple[str, int]:
    """The masked text, and how many things were masked."""
    total = 0
    if _WORTH_A_LOOK.search(text):
        for pattern, mask in _MASKS:
            text, count = pattern.subn(rf"\g<keep>{mask}" if pattern.groups else mask, text)
            total += count
    return text, total
