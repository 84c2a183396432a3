import gzip
import json

import openpyxl
import pytest

from config.errors import UserError
from config.preprocessing import Columns
from data_preprocess.ledger import Ledger
from data_preprocess.readers import find_sources, read_all
from data_preprocess.readers.source import MAX_LINE

PAIRS = [["头疼怎么办", "先休息一下"], ["咳嗽三天了", "多喝些温水"]]
(Q1, A1), (Q2, A2) = PAIRS
TABLE = f"question,answer\n{Q1},{A1}\n{Q2},{A2}\n"


def lines(records):
    return "\n".join(json.dumps(each, ensure_ascii=False) for each in records)


def read(tmp_path, name, content, ledger=None, **columns):
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    ledger = ledger or Ledger()
    return list(read_all(find_sources([path], ledger), Columns(**columns), ledger))


def turns(*arguments, **options):
    return [each.turns for each in read(*arguments, **options)]


FILES = [
    ("a.csv", TABLE),
    ("a.CSV", TABLE.replace(",", ";")),
    ("a.tsv", TABLE.replace(",", "\t")),
    ("a.csv", f"问答导出,,\n\n,答,问\n,{A1},{Q1}\n,,\n,{A2},{Q2}\n\n"),
    ("a.csv", TABLE.replace("question,answer", " ASK , Output")),
    ("a.csv", f"department,title,ask,answer\n内科,{Q1},无,{A1}\n内科,咳嗽,{Q2},{A2}\n"),
    ("a.txt", f"{Q1}\n{A1}\n\n\n \n{Q2}\n{A2}"),
    ("a.txt", f"{Q1}\t{A1}\n{Q2}\t{A2}\n"),
    ("a.txt", f"问：{Q1}\n答：{A1}\n\n患者: {Q2}\n\n医生: {A2}\n"),
    ("a.jsonl", lines({"Question": q, "ANSWER": a} for q, a in PAIRS)),
    ("a.json", lines({"问题": q, "回答": a} for q, a in PAIRS)),
    (
        "a.json",
        json.dumps([{"instruction": [q], "input": "", "output": [a]} for q, a in PAIRS], indent=1),
    ),
    ("a.json", json.dumps({"version": 1, "data": [{"q": q, "a": a} for q, a in PAIRS]})),
]


@pytest.mark.parametrize(("name", "text"), FILES)
@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gb18030", "\r"), ("utf-16", "\r\n")],
)
def test_every_way_of_saving_gives_the_same_dialogues(tmp_path, name, text, encoding, newline):
    assert turns(tmp_path, name, text.replace("\n", newline).encode(encoding)) == PAIRS


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    for row in [["导出"], [], [None, "问题", "回答"], *([None, *pair] for pair in PAIRS)]:
        book.active.append(row)
    book.create_sheet("notes").append(["无关"])
    book.save(tmp_path / "saved.xlsx")
    dialogues = read(tmp_path, "a.xlsx", (tmp_path / "saved.xlsx").read_bytes())
    assert [each.turns for each in dialogues] == PAIRS
    assert dialogues[0].origin == "a.xlsx[Sheet]:4"


SPOKEN = [Q1, A1, "好的", A2]


@pytest.mark.parametrize(
    "record",
    [
        {"history": [SPOKEN[:2]], "instruction": "好的", "output": A2},
        {
            "conversations": [
                {"from": who, "value": text}
                for who, text in zip(["human", "gpt"] * 2, SPOKEN, strict=True)
            ]
        },
        {
            "messages": [
                {"role": who, "content": text}
                for who, text in zip(
                    ["system", *["user", "assistant"] * 2], ["你是医生", *SPOKEN], strict=True
                )
            ]
        },
        {
            "dialog": [
                f"{who}：{text}" for who, text in zip(["患者", "医生"] * 2, SPOKEN, strict=True)
            ]
        },
    ],
)
def test_consultations(tmp_path, record):
    assert turns(tmp_path, "a.jsonl", lines([record])) == [SPOKEN]


def test_one_speakers_lines_are_one_turn(tmp_path):
    assert turns(tmp_path, "a.txt", f"患者：{Q1}\n患者：{Q2}\n医生：{A1}") == [[f"{Q1}\n{Q2}", A1]]


def test_title_and_question_are_joined_and_a_row_is_located(tmp_path):
    text = f'科室,title,ask,answer\n内科,{Q1},{Q2},"上\n下"\n外科,{Q1},无,{A1}\n'
    first, second = read(tmp_path, "a.csv", text)
    assert (first.turns, first.department) == ([f"{Q1}，{Q2}", "上\n下"], "内科")
    assert second.origin == "a.csv:4"


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.csv", f"question,answer\n{Q1},{A1}\n多,了,一格\n{Q2},{A2}", "ragged_row"),
        ("a.csv", f'question,answer\n{Q1},{A1}\n"没,关\n{Q2},{A2}', "broken_quotes"),
        (
            "a.jsonl",
            f'{{"q":"{Q1}","a":"{A1}"}}\n\n{{"q":\n{{"q":"{Q2}","a":"{A2}"}}',
            "broken_json",
        ),
    ],
)
def test_a_broken_row_is_skipped_counted_and_located(tmp_path, name, text, reason):
    ledger = Ledger()
    assert turns(tmp_path, name, text, ledger) == PAIRS
    assert (ledger.read, ledger.dropped) == (3, {reason: 1})
    assert ledger.samples[reason][0]["origin"] == f"{name}:3"


def test_unknown_columns_are_named_and_never_guessed(tmp_path):
    text = TABLE.replace("question,answer", "甲,乙")
    with pytest.raises(UserError, match=r"among 甲, 乙.*--answer-column"):
        read(tmp_path, "a.csv", text)
    assert turns(tmp_path, "a.csv", text, question_column="甲", answer_column="乙") == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", " \n", "is empty"),
        ("a.csv", b"\xff\x00\xd8\x80\xff" * 21, "is not text"),
        ("a.xlsx", "no zip", "cannot be read"),
        ("a.pdf", "x", "format is unknown"),
        ("a.txt", "长" * (MAX_LINE + 1), "past the limit"),
        (
            "a.csv",
            '问,答\n甲,"' + "很长的一行\n" * (MAX_LINE // 5) + '"',
            "a.csv:2: is past the limit",
        ),
        ("a.json", json.dumps([{"q": "a", "a": "b" * MAX_LINE}]), "past the limit"),
        ("a.csv.gz", gzip.compress(b"\n" * (65 << 20), 9), "100 times its size"),
        ("a.txt", f"内科\t标题\t{Q1}\t{A1}\n" * 3, "4 columns between tabs"),
        ("a.json", '[{"q": "a", "a": {"x": 1}}]', "a.json:1: its a has no text among x"),
        ("a.json", "[" * 100_000, "nested past the limit"),
        ("a.jsonl", '{"q":' + "[" * 40 + "]" * 40 + "}", "nested past the limit"),
        ("a.json", '[{"q": "a",\n"a": }]', "a.json:2: broken JSON"),
        ("a.csv", "question,answer,output\n问,甲,乙", "could each be the answer"),
    ],
    ids=range(14),
)
def test_refusals_name_their_cause(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, name, content)


def test_a_folder_is_walked_without_its_readme_licence_and_scripts(tmp_path):
    (tmp_path / "内科").mkdir()
    for name in ["内科/a.csv", "内科/处理.py", "README.txt", "LICENSE"]:
        (tmp_path / name).write_text(TABLE, encoding="utf-8")
    ledger = Ledger()
    assert [each.name for each in find_sources([tmp_path], ledger)] == ["内科/a.csv"]
    assert len(ledger.skipped_files) == 3
