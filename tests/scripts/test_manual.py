"""The commands that the manual gives."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from scripts.benchmarks.local_server import serving
from scripts.child import start_command
from scripts.cli import xiaoyi
from tests.commands import invoke, succeeds
from tests.corpora import QUESTION, TOPICS

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMAND = Path(sys.executable).with_name("xiaoyi")


def commands_in(page):
    lines = re.findall(r"^xiaoyi (.+)", page.read_text("utf-8"), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def ask_a_server(*words):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = subprocess.Popen(
        [COMMAND, *words, "--port", "0"], stderr=subprocess.PIPE, encoding="utf-8", env=ascii_only
    )
    body = {"messages": [{"role": "user", "content": QUESTION}]}
    with serving(process) as server, server.post(body) as response:
        return json.load(response)


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    for name in ("config.py", "app.py"):
        (tmp_path / name).write_text("raise SystemExit('this file belongs to the user')")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def corpus(users_folder):
    rows = [f'"{ask}","{each["answer"]}"' for each in TOPICS for ask in each["questions"]]
    Path("corpus.csv").write_text("\n".join(["问题,回答", *rows]), encoding="gb18030")


def test_the_python_page_runs(corpus, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)
    for block in blocks:
        exec(block, {})
    printed = capsys.readouterr().out
    assert len(blocks) == 2 and printed.startswith("120 ") and "健康手册 · 感冒" in printed


def test_the_readmes_commands_run(corpus):
    *steps, last = commands_in(ROOT / "README.md")
    for words in steps:
        shorter = ["--max-steps", 10, "--width", 32] if words[0] == "train" else []
        assert succeeds(*words, *shorter, stdin=QUESTION).strip()
    assert last[0] == "serve" and ask_a_server(*last)["sources"][0]["origin"] == "corpus.csv:2"


def test_the_demo_trains_once_and_an_old_one_says_how_to_refresh_it(
    users_folder, data, run, monkeypatch
):
    started = []
    monkeypatch.setattr("app.web.server.serve", lambda *given: started.append(given))
    # A narrow model: the demo's own would take minutes.
    small = ["--width", 16, "--heads", 1, "--layers", 1, "--init", "random", "--max-steps", 2]
    monkeypatch.setattr(
        "scripts.demo.start_command",
        lambda *words, stdout: start_command(*words, *small, "--evaluations", 1),
    )
    succeeds("demo", "--port", 0)
    written = (log := Path("xiaoyi-demo/run/train.log")).stat().st_mtime_ns
    assert "refresh" not in invoke("demo", "--port", 0).stderr
    assert ask_a_server("demo")["basis"] == "handbook"
    assert log.stat().st_mtime_ns == written
    shutil.copytree(data, "old/data"), shutil.copytree(run, "old/run")
    assert "to refresh it" in invoke("demo", "--out", "old", "--port", 0).stderr
    assert started[-1] == (Path("old/run"), {"port": 0, "handbook": True})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for words in commands_in(page):
        command = xiaoyi
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context("xiaoyi", words)
    for file, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]
