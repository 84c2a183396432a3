"""Telling a follow-up ("需要做手术吗") from a question with a subject of its own."""

import re

from data_preprocess.index import Index

_REFERS_BACK = re.compile(
    r"^(?:那|还|另外|然后|如果|要是|and\b|what about\b)"
    r"|^(?:请问|平时|现在)?(?:能不能|可不可以|可以|能)[吃喝用做打]"
    r"|它|[这那该](?:个|种|样|些|病|药)|呢[？?]?$|\b(?:it|that|this)\b",
    re.I,
)
# What people ask or add about any illness. Statistics can't tell these from a disease's name.
_GENERAL = re.compile(
    r"平时|日常|生活|饮食|忌口|注意|事项|手术|住院|医院|医生|检查|复查|传染|遗传|复发|严重|要紧|危险"
    r"|原因|引起|症状|后遗症|副作用|预防|调理|护理|治疗|恢复|缓解|运动|锻炼|方法|办法|效果|根治|治愈|对.{1,4}影响|影响|费用|时间"
    r"|请问|已经|大概|一般|需要|应该|可以|必须|怎么|如何|什么|哪些|多久|多少|比较|自己|[中西]?药物?"
    r"|[\d一两二三四五六七八九十半几]+个?(?:多|天|周|星期|月|年|岁)+"
    r"|[我你的了吗呀啊吧上些个会能要不有没是还才得去做吃喝用挂科治好快办长钱]"
)
_SALIENT, _MOSTLY_UNKNOWN = 0.47, 0.6


def is_follow_up(index: Index, question: str) -> bool:
    if _REFERS_BACK.search(question):
        return True
    rest = index.query(_GENERAL.sub(" ", question))
    # What the corpus never mentions is a new subject too, though it has no salience.
    salient = (index.salience[rest.indices] >= _SALIENT).sum()
    return bool(salient < 2 and index.unknown_share(rest) < _MOSTLY_UNKNOWN)
