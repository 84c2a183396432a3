"""Messages that are only a hello, thanks or goodbye."""

import re

_PADDING = (
    r"小医|医生|大夫|老师|好的|好|嗯|哦|噢|那|啊|呀|哈|啦|了|哟|[你您]的?|解答|回答|建议|帮助"
    r"|非常|十分|太|很|doctor|doc|there|verymuch|somuch|alot"
)
_KINDS = {
    "goodbye": r"再见|再見|拜拜|晚安|goodbye|bye",
    "thanks": r"谢谢|謝謝|多谢|多謝|感谢|感謝|谢|辛苦|麻烦[你您]|我?(?:知道|明白|懂)了|收到"
    r"|好的|嗯|thankyou|thanks|thx|okay|ok",
    "hello": r"[你您]好|哈[喽啰囉]|嗨|喂|在[吗嗎么]|在不在|有人[吗嗎]"
    r"|(?:早上|上午|中午|下午|晚上|医生|大夫|小医)好|早安?"
    r"|你是[谁誰]|你叫什么(?:名字)?|你[能会](?:做|干)什么"
    r"|hello|hi|hey|good(?:morning|afternoon|evening)",
}
_ANYTHING = "|".join([*_KINDS.values(), _PADDING])
_LONGEST = 24


def greeting_in(message: str) -> str | None:
    """The name of the fixed message that answers it, if that is all that it says."""
    words = re.sub(r"[\W_]", "", message).lower()
    if len(words) > _LONGEST or re.sub(_ANYTHING, "", words):
        return None
    return next((name for name, pattern in _KINDS.items() if re.search(pattern, words)), None)
