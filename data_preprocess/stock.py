"""The hellos, form labels and good wishes that pad doctors' answers."""

import re

_OPENING = re.compile(
    r"(?:[\s，,。.！!：:；;、~]"
    r"|(?:这位)?(?:朋友|患者|家长|亲)?[你您]好(?:朋友|[啊呀])?(?![像好的多转久几了])"
    r"|(?:这位)?(?:朋友|亲)(?=[，,！!：:])"
    r"|(?:病情|问题|病例|心理)分析[：:]|(?:指导意见|意见建议|健康指导)[：:]"
    r"|很(?:高兴|荣幸)(?:能够?)?为[你您](?:解答|解惑|服务|回答)(?:问题)?"
    r"|(?:感谢|谢谢)[你您]的(?:咨询|提问|信任)"
    r"|(?:hello|hi)(?: there)?(?=[,.!]))+(?<!\.(?=\d))",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?:最后|在此|也|并)?(?:"
    r"(?:谢谢|感谢|多谢)(?:[你您]们?的?)?(?:进行|实施)?(?:咨询|提问|信任|支持|合作|配合)?"
    r"|祝.{0,12}(?:健康|康复|好运|愉快|快乐|安康|痊愈|幸福|好孕|顺利|平安|成长|安好|好)"
    r"|[希期]望.{0,16}(?:帮助?到|协助到|有所?[帮协]助|帮助|有用)(?:[你您]|大家)?"
    r"|[希期]望.{0,12}(?:(?:尽快|早日)(?:康复|恢复健康)|获得专业[救治][治疗])"
    r"|(?:以上|上述).{0,6}(?:供|[作做]为)[你您]?参考|仅供参考|望采纳"
    r"|以上是对.{0,60}这个问题的建议"
    r"|hope (?:this|that|it) helps|thanks|thank you)",
    re.IGNORECASE,
)
_STOPS = "，,。.！!；;~ \n"
_ADVICE = re.compile("医院|就[医诊]|检查|药|手术")


def without_stock_phrases(answer: str) -> str:
    """An answer that is nothing but stock phrases comes back empty."""
    if opening := _OPENING.match(answer):
        answer = answer[opening.end() :]
    kept = answer
    while body := kept.rstrip(_STOPS):
        clause = _last_clause(body)
        if not _CLOSING.fullmatch(clause.strip()) or _ADVICE.search(clause):
            break
        kept = body[: len(body) - len(clause)]
    if kept == answer:
        return answer
    kept = kept.rstrip()
    return kept[:-1] + "。" if kept.endswith(("，", ",", "；")) and not kept.isascii() else kept


def _last_clause(text: str) -> str:
    tail = text[-80:]
    stops = _STOPS.replace(" ", "") if tail.isascii() else _STOPS
    return tail[max(map(tail.rfind, stops)) + 1 :]
