"""The shapes and wrappings that public corpora come in."""

import gzip
import json
import zipfile

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.ledger import Ledger
from data_preprocess.readers import find_sources, json_records, read_all

PAIRS = [["头疼怎么办", "先休息一下"], ["咳嗽三天了", "多喝些温水"]]
(Q1, A1), (Q2, A2) = PAIRS
CONSULTATION = [Q1, "多久了？", "两天", A1]
SAID = [
    {"speaker": ("医生", "患者")[at % 2], "sentence": e} for at, e in enumerate(CONSULTATION[1:])
]


def read(path, ledger=None, **columns):
    ledger = ledger or Ledger()
    return [
        each.turns for each in read_all(find_sources([path], ledger), Columns(**columns), ledger)
    ]


def saved(path, content):
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    path.write_text(text, "utf-8")
    return path


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"7": {"self_report": Q1, "dialogue": SAID}}, [CONSULTATION]),
        ([{"description": Q1, "utterances": [f"病人：{Q1}", f"医生：{A1}"]}], PAIRS[:1]),
        ([[{"id": "Patients", "Sentence": Q1}, {"id": "Doctor", "Sentence": A1}]], PAIRS[:1]),
        ([{"data": [f"问：{q}", f"答：{a}"]} for q, a in PAIRS], PAIRS),
        ([{"question": Q1, "answers": [{"answer_text": A1}, {"text": A2}]}], [[Q1, A1], [Q1, A2]]),
        ([{"q": Q1, "answers": [{"text": A2, "label": 0}, {"text": A1, "label": 1}]}], PAIRS[:1]),
        (
            [
                {
                    "title": "一号",
                    "description": "六岁",
                    "pairs": [{"q": q, "a": a} for q, a in PAIRS],
                }
            ],
            [[f"{q}，六岁", a] for q, a in PAIRS],
        ),
        ({"description": "一个数据集", "rows": [{"q": q, "a": a} for q, a in PAIRS]}, PAIRS),
        ([{"q": Q1, "options": {"A": A1}, "answer": A1}, {"q": Q2, "a": A2}], PAIRS[1:]),
        ([{"q": q, "a": f"<think>是癌？</think>\n{a}"} for q, a in PAIRS], PAIRS),
        ([{"instruction": "你是医生，请回答。", "input": q, "output": a} for q, a in PAIRS], PAIRS),
        ([{"q": f"<user>: {Q1} <bot>: {A1} <user>: {Q2}", "a": A2}], [[Q1, A1, Q2, A2]]),
        ([{"q": f"<s>问：\n{q}\n答：\n", "a": f"{a}</s>"} for q, a in PAIRS], PAIRS),
        (
            [{"q": "我咳嗽。\n医生：多喝水。\n这对吗", "a": A1}],
            [["我咳嗽。\n医生：多喝水。\n这对吗", A1]],
        ),
        ([{"questions": [[Q1, Q2]], "answers": [A1, A2]}], [[Q1, A1], [Q1, A2]]),
        ([{"q": Q1, "output": [A1, A2]}, {"q": Q2, "output": [A2]}], PAIRS[1:]),
        (
            [{"history": [f"患者：{Q1}", "医生：多久了？", "患者：两天"], "response": A1}],
            [CONSULTATION],
        ),
        ([{"prompt": Q1, "chosen": SAID}], [CONSULTATION]),
        ([{"dialogue": 0, "self_report": Q1, "information": SAID}], [CONSULTATION]),
        ([{"messages": PAIRS[:1], "label": False}, {"messages": PAIRS[1:]}], PAIRS[1:]),
        ([[f"患者：{Q1}", f"患者：{Q2}", A1]], [[f"{Q1}\n{Q2}", A1]]),
        (
            [{"q": f"你是谁，{q}", "a": a} for q, a in PAIRS],
            [[f"你是谁，{q}", a] for q, a in PAIRS],
        ),
    ],
    ids=range(22),
)
def test_nested_records_and_templates(tmp_path, content, expected):
    assert read(saved(tmp_path / "a.json", content)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"id=3\nhttps://a.example/3\n\nDoctor faculty\n某医院 内科\n\nDescription\n疾病：\n无\n"
            f"病情描述（发病时间等）：\n{Q1}\n\nDialogue\n医生：\n多久了？\n病人：\n两天\n\n"
            f"Diagnosis and suggestions\n总结建议：\n{A1}\n",
            [CONSULTATION],
        ),
        (f"Q：{Q1} A：{A1}\nQ：{Q2} A：{A2}", PAIRS),
        (f"问：{Q1}\n答：{A1}\n问：{Q2}\n答：{A2}", PAIRS),
        (
            f"1. 问：{Q1}\n答：{A1}\n\n加重就医。\n\n【问】{Q2}\n【答】{A2}",
            [[Q1, f"{A1}\n加重就医。"], PAIRS[1]],
        ),
        (f"1、{Q1}\n{A1}\n加重就医。\n\n2、{Q2}\n{A2}", [[Q1, f"{A1}\n加重就医。"], PAIRS[1]]),
        ("\n".join(json.dumps({"q": q, "a": a}) for q, a in PAIRS), PAIRS),
    ],
    ids=range(6),
)
def test_text_files(tmp_path, text, expected):
    assert read(saved(tmp_path / "a.txt", text)) == expected


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"data": dict(enumerate(rows))}])
def test_json_longer_than_what_is_in_view_keeps_its_records_and_lines(tmp_path, monkeypatch, wrap):
    monkeypatch.setattr(json_records, "MAX_LINE", 60)
    path = saved(tmp_path / "a.json", wrap([{"q": f"q{at}", "a": "ok"} for at in range(200)]))
    found = list(read_all(find_sources([path], Ledger()), Columns(), Ledger()))
    assert [each.turns[0] for each in found] == [f"q{at}" for at in range(200)]
    line = int(found[-1].origin.partition(":")[2])
    assert "q199" in path.read_text().split("\n")[line]


def test_two_zipped_tables_are_joined_by_their_ids(tmp_path):
    tables = {
        "question": f"question_id,content\n1,{Q1}\n2,{Q2}\n3,没人答",
        "answer": f"ans_id,question_id,content\n8,2,{A2}\n9,1,{A1}",
        "candidates": "question_id,pos_ans_id,neg_ans_id\n1,9,8",
    }
    for name, text in tables.items():
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr(f"{name}.csv", text)
    assert read(tmp_path, ledger := Ledger()) == PAIRS[::-1]
    assert ledger.dropped == {"no_answer": 1}


def test_each_folders_tables_are_joined_apart(tmp_path):
    for name, (question, answer) in zip("ab", PAIRS, strict=True):
        (tmp_path / name).mkdir()
        saved(tmp_path / name / "question.csv", f"question_id,content\n1,{question}")
        saved(tmp_path / name / "answer.csv", f"question_id,content\n1,{answer}")
    assert read(tmp_path) == PAIRS


def test_parquet_and_gzip(tmp_path):
    roles = ("user", "assistant")
    rows = [
        {
            "messages": [
                {"role": role, "content": text} for role, text in zip(roles, pair, strict=True)
            ]
        }
        for pair in PAIRS
    ]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet")
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(json.dumps(rows).encode()))
    assert read(tmp_path) == PAIRS * 2


def test_merged_cells_hidden_sheets_and_a_stray_cell(tmp_path):
    book = openpyxl.Workbook()
    old = book.create_sheet()
    old.sheet_state = "hidden"
    for row in [["问题", "回答"], [Q1, A1], [Q2]]:
        book.active.append(row), old.append(row)
    book.active.merge_cells("B2:B3")
    book.save(path := tmp_path / "a.xlsx")
    assert read(path) == [[Q1, A1], [Q2, A1]]
    book.active["ZZ30000"] = "x"
    book.save(path)
    with pytest.raises(UserError, match="column ZZ and row 30,000, past the limit"):
        read(path)


@pytest.mark.parametrize(
    ("answer", "saved_as", "named"),
    [("Take 10 µg below 25°C, it’s safe.", "cp1252", None), ("多喝溫水", "big5", "big5")],
)
def test_other_encodings(tmp_path, answer, saved_as, named):
    (path := tmp_path / "a.csv").write_text(f'question,answer\nWhat now?,"{answer}"', saved_as)
    assert read(path, encoding=named) == [["What now?", answer]]
    with pytest.raises(UserError, match="is not utf-8 throughout"):
        read(path, encoding="utf-8")
