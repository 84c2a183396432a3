"""Small corpora for tests."""

import json
import random

from data_preprocess.starter import starter_topics

TOPICS = starter_topics()[:60:5]
QUESTION, ANSWER = TOPICS[0]["questions"][0], TOPICS[0]["answer"]
STROKE = "我爸突然嘴歪了，一边胳膊抬不起来，说话也不清楚"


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
