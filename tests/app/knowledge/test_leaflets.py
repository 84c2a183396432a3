import docx
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

from app.knowledge.folder import contents_of
from config.errors import UserError
from data_preprocess.readers.source import Source

STEPS = "按下面的步骤做：\n1. 静坐 5 分钟。\n2. 袖带与心脏同高。"
WHEN = "早晚各量一次，每次 2*3 分钟。"


def passages(path):
    return [(row.origin, row.answer) for row in contents_of(Source.of(path)).rows]


def as_word(path):
    document = docx.Document()
    document.add_heading("在家量血压", 0)
    document.add_heading("怎么量", 1)
    document.add_paragraph("按下面的步骤做：")
    for step in ("静坐 5 分钟。", "袖带与心脏同高。"):
        document.add_paragraph(step, "List Number")
    document.add_heading("什么时候量", 1)
    document.add_paragraph(WHEN)
    document.save(path)


def as_markdown(path):
    path.write_text(
        f"# 在家量血压\n\n## 怎么量\n\n{STEPS}\n\n## 什么时候量\n\n**{WHEN}**\n", "utf-8"
    )


def as_text(path):
    path.write_text(f"在家量血压\n\n一、怎么量\n{STEPS}\n\n二、什么时候量\n{WHEN}\n", "gb18030")


@pytest.mark.parametrize(
    ("name", "write"), [("a.docx", as_word), ("a.md", as_markdown), ("a.TXT", as_text)]
)
def test_a_leaflet_is_cut_by_its_headings_and_keeps_its_steps(tmp_path, name, write):
    write(tmp_path / name)
    assert passages(tmp_path / name) == [
        ("《在家量血压》怎么量", STEPS),
        ("《在家量血压》什么时候量", WHEN),
    ]


def test_a_pdf_with_text_and_one_without(tmp_path):
    figure = Figure()
    figure.savefig(tmp_path / "scan.pdf")
    with pytest.raises(UserError, match="holds no text"):
        passages(tmp_path / "scan.pdf")
    for place, line in enumerate(["Gout", "Drinks", "Drink 2 litres a day.", "1"]):
        figure.text(0.1, 0.9 - place / 10, line)
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(tmp_path / "gout.pdf")
    assert passages(tmp_path / "gout.pdf") == [("《Gout》Drinks", "Drink 2 litres a day.")]


def test_a_long_section_is_cut_by_its_paragraphs(tmp_path):
    paragraphs = [f"{start}，" + "要慢慢来。" * 40 for start in ("起床时", "洗澡时", "出门时")]
    (path := tmp_path / "防跌倒.md").write_text("\n\n".join(paragraphs), "utf-8")
    assert passages(path) == [("《防跌倒》", each) for each in paragraphs]


@pytest.mark.parametrize("name", ["a.docx", "a.pdf"])
def test_a_damaged_leaflet_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04 half of a file")
    with pytest.raises(UserError, match=f"{name}: cannot be read"):
        passages(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.txt",
            "布洛芬\n\n用法\n饭后服用。\n孕妇禁用\n儿童减半\n\n保存\n放在阴凉处。",
            [
                ("《布洛芬》用法", "饭后服用。\n孕妇禁用\n儿童减半"),
                ("《布洛芬》保存", "放在阴凉处。"),
            ],
        ),
        ("a.md", "# 退烧药\n## 儿童\n## 成人\n每次两片。", [("《退烧药》成人", "每次两片。")]),
        ("a.md", "# 预约\n请打[前台](tel:8765)。", [("《预约》", "请打前台（8765）。")]),
    ],
)
def test_nothing_is_lost_to_a_heading_or_filed_under_the_wrong_one(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text, "utf-8")
    assert passages(tmp_path / name) == expected


def test_words_steps_count_on_after_a_note(tmp_path):
    document = docx.Document()
    for text, style in [
        ("洗手。", "List Number"),
        ("注意别碰针头。", None),
        ("注射。", "List Number"),
    ]:
        document.add_paragraph(text, style)
    document.save(tmp_path / "a.docx")
    assert passages(tmp_path / "a.docx")[0][1] == "1. 洗手。\n注意别碰针头。\n2. 注射。"
