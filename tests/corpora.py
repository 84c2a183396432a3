"""Small corpora for tests."""

import csv
import json
import random

from data_preprocess.starter import starter_topics

TOPICS = starter_topics()[:60:5]
QUESTION, ANSWER = TOPICS[0]["questions"][0], TOPICS[0]["answer"]
STROKE = "我爸突然嘴歪了，一边胳膊抬不起来，说话也不清楚"
FORUM = [
    (
        "我今年45岁，最近半个月老是胃胀，吃完饭更明显，去医院也没查出什么，饮食上要注意什么？",
        "胃胀多半和吃得太快有关，平时饮食要少食多餐。可以吃点吗丁啉。少吃豆类和甜食。"
        "心情也要放松。胃胀一直不好就去医院复查。",
    ),
    (
        "我妈妈这几天总说胃胀不消化，也不怎么想吃东西，以前没有过，请问饮食应该注意什么？",
        "根据你的描述，胃胀可能和饮食有关。饮食要清淡，细嚼慢咽。饭后可以散散步。早点休息。",
    ),
    (
        "我爸爸有高血压十年了，最近早上起来老是头晕，量血压也不太稳定，请问应该怎么办？",
        "建议你每天早晚量血压并记录下来。高血压患者要少吃盐。带着记录去心内科复诊。",
    ),
]


def write_pairs(path, rows):
    records = (dict(zip(("question", "answer", "department"), row, strict=False)) for row in rows)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def made_up_pairs(count, seed=0):
    """Distinct, and of uneven lengths."""
    chance = random.Random(seed)

    def text(longest):
        return "".join(
            chr(0x4E00 + chance.randrange(60)) for _ in range(chance.randint(8, longest))
        )

    return [(text(15), text(50)) for _ in range(count)]


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def contents(folder):
    return {
        each.relative_to(folder): each.read_bytes() for each in folder.rglob("*") if each.is_file()
    }


PRICE = "每针 88 元。\n1. 先预约：https://example.org/book?a=1&b=2\n2. 电话 0571-87654321 <b>"
CLINIC = [
    ["编号", "分类", "问题", "相似问法", "回答", "启用"],
    ["1", "疫苗", "流感疫苗多少钱？", "流感针啥价格|打流感针贵吗", PRICE, "是"],
    ["2", "疫苗", "乙肝疫苗多少钱？", "", "乙肝疫苗每针 45 元，一共三针。", ""],
    ["3", "就诊", "可以带家属吗？", "", "可以。", "是"],
    ["4", "就诊", "理想血压是多少？", "", "120/80", "是"],
    ["5", "就诊", "怎么预约挂号？", "", "在公众号里选好医生和时间就能约上。", "是"],
    ["6", "就诊", "怎么取消预约？", "", "在“我的预约”里点取消，费用原路退回。", "是"],
    ["7", "就诊", "有夜间门诊吗？", "", "每晚都有。", "停用"],
]


def write_table(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    return path
