"""A dose may be shown only in the very words of a shown source, after the name of its drug.

No list knows every drug, so the rule errs one way: a dose whose drug can't be seen is withheld.
"""

import re
import unicodedata
from collections.abc import Iterable

_IN_ENGLISH = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    "|hundred|thousand|million|dozen|half|third|quarter|couple|single|few|several"
)
_NUMBER = (
    r"(?:\d{1,9}(?:[.,/⁄]\d{1,9})?|[零一二两三四五六七八九十百千半几]{1,9}"
    rf"|\b(?:{_IN_ENGLISH})(?:[ -](?:{_IN_ENGLISH}|and|an?|of)){{0,6}})[多个]?[小大]?万?\s{{0,4}}"
)
_MEASURE = (
    r"(?:毫克|微克|克|毫升|国际单位|单位|钱"
    r"|(?:mg|mcg|[uμ]g|g|ml|cc|iu|u|(?:milli|micro)?grams?|units?"
    r"|(?:milli)?lit(?:re|er)s?|ounces?)(?![a-z]))"
)
_COUNT = (
    r"(?:片|粒|颗|丸|袋|包|支|滴|喷|揿|吸|贴|枚|瓶|勺|匙|剂"
    r"|(?:tablet|caplet|pill|capsule|drop|puff|sachet|(?:tea|table)?spoon(?:ful)?)s?\b)"
)
_CONCENTRATION = r"(?!\s{0,4}[/每]\s{0,4}(?:[dm]?l|升|分升))"  # 120g/L is a lab value
_AMOUNT = re.compile(
    rf"{_NUMBER}(?:{_MEASURE}{_CONCENTRATION}|{_COUNT})|(?:(?<=take a )|(?<=give a )){_COUNT}"
)
_FREQUENCY = re.compile(
    rf"(?:[每一1][日天晚周]|小时)\D{{0,3}}?{_NUMBER}次|{_NUMBER}次 ?[/每] ?[日天d]"
    r"|(?<![a-z])(?:[bqt]id|q[dn])(?![a-z])"
    rf"|(?:once|twice|thrice|{_NUMBER}times) (?:(?:an?|per|each) (?:day|night|week)|daily|weekly)"
    rf"|every {_NUMBER}hours|(?:每次|一次) ?\d+(?:\.\d+)?(?=[,;。]|$)"
)
_TAKING = re.compile(r"[药服剂]|注射|静滴|输液|\btak(?:e|ing)\b|\bdos(?:e|age)")
_DRUG = re.compile(
    r"[\u4e00-\u9fff]{2}(?<![一二两三四五六七八九十半几次每服吃用日天])(?:片|胶囊|颗粒|丸|口服液|注射液|糖浆|冲剂|散|软膏|乳膏|栓)"
    r"|霉素|西林|沙星|头孢|[硝拉康达]唑|洛尔|地平|沙坦|普利|他汀|匹林|洛芬|双胍|格列|替丁|他定|[卡夫洛昔]韦|夫定|米松|尼松"
    r"|胰岛素|维生素|叶酸|黄体酮|优甲乐|甘油|氨基酚|西泮|唑仑|西汀|立酮|[噻塞]嗪|螺内酯"
    r"|[a-z]{3}(?:cillin|mycin|oxacin|azole|olol|dipine|sartan|pril|statin|irin|profen|formin|ophen|amol|ulin|sone)\b"
)
_FOOD = re.compile(
    r"[盐水奶油糖蛋肉菜果饭米面酒茶豆鱼]|主食|体重|尿量|出血|\b(?:salt|sodium|water|milk|sugar|fib(?:er|re))\b"
)
_FOOD_MEASURE = re.compile(r"(?<![毫微m])(?:克|g|grams?|勺|匙|瓶|袋|颗)$|毫升$|ml$")
_CLAUSE_END = r"(?=\s{0,4}(?:[;。!?\n]|[.,](?!\d|\s{0,4}(?:每公斤|每千克|per\b))|$))"
_SENTENCE = re.compile(r"[。!?\n]|\.(?=\s|$)")


def has_unsupported_dose(text: str, sources: Iterable[str]) -> bool:
    for sentence in _SENTENCE.split(_folded(text)):
        if (at := _first_dose(sentence)) is not None:
            words = sentence.strip(" ,;")
            sources = list(sources)
            if not _DRUG.search(sentence[:at]) or not any(
                _quotes(_folded(each), words) for each in sources
            ):
                return True
    return False


def _first_dose(sentence: str) -> int | None:
    medicinal = _TAKING.search(sentence) or _DRUG.search(sentence)
    places = [each.start() for each in _FREQUENCY.finditer(sentence) if medicinal]
    for amount in _AMOUNT.finditer(sentence):
        around = sentence[max(0, amount.start() - 12) : amount.end() + 4]
        if medicinal or not (_FOOD.search(around) and _FOOD_MEASURE.search(amount[0])):
            places.append(amount.start())
    return min(places, default=None)


def drug_names(text: str) -> set[str]:
    """The forms and stems of drugs in a text, each with the two characters before a form."""
    return set(_DRUG.findall(_folded(text)))


def _quotes(source: str, words: str) -> bool:
    """As whole clauses: 氧氟沙星 is not 左氧氟沙星, nor is 20毫克 the dose of 20毫克每公斤."""
    return re.search(rf"(?<!\w){re.escape(words)}{_CLAUSE_END}", source) is not None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
