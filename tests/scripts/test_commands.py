import json
import os
import shutil
import subprocess
import sys

import pytest

from scripts.cli import xiaoyi
from tests.commands import refused, succeeds
from tests.corpora import ANSWER, QUESTION, STROKE


def test_help_needs_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "scripts.cli", "--help"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert (
        "preprocess" in result.stdout and "click" in result.stderr and "torch" not in result.stderr
    )


@pytest.mark.parametrize("name", xiaoyi.commands)
def test_each_command_runs_as_a_module(name):
    assert b"Usage" in subprocess.check_output([sys.executable, "-m", f"scripts.{name}", "--help"])


def test_ask_answers_a_file_in_order(run, tmp_path):
    (file := tmp_path / "q.txt").write_bytes(
        f"{QUESTION}\r\n\r\n{STROKE}\r\n你好".encode("gb18030")
    )
    first, *rest = map(json.loads, succeeds("ask", run, "--file", file, "--json").splitlines())
    assert (first["question"], first["answer"]) == (QUESTION, ANSWER)
    assert {"question", "answer", "origin"} <= first["sources"][0].keys()
    assert [each["kind"] for each in rest] == ["emergency", "greeting"]


@pytest.mark.parametrize("name", ["q.jsonl", "q.CSV", "q.xlsx"])
def test_ask_takes_no_record_for_a_question(run, tmp_path, name):
    (file := tmp_path / name).write_text(json.dumps({"question": QUESTION}))
    assert "one a line" in refused("ask", run, "--file", file)


def test_onnx_runtime_loads_with_its_telemetry_off(run, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    watched = """
import os, sys
def tell(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(tell)
from scripts.ask import main
main()
"""
    said = subprocess.check_output([sys.executable, "-c", watched, run, "你好", "--device", "cpu"])
    assert said.startswith(b"1\n")


def test_chinese_under_a_locale_without_any(run):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    said = subprocess.check_output(
        [sys.executable, "-m", "scripts.ask", run, QUESTION.encode()], env=ascii_only
    )
    assert said.decode().startswith(ANSWER)


@pytest.mark.parametrize(
    "command", [["ask", "头疼"], ["interact"], ["serve", "--port", 0], ["evaluate"]]
)
def test_mistakes_get_one_message(run, tmp_path, command):
    name, *rest = command
    assert "no such folder" in refused(name, tmp_path / "gone", *rest)
    assert "is no checkpoint" in refused(name, tmp_path, *rest)
    assert "--temperature" in refused(name, run, *rest, "--temperature", "nan")
    assert "--top-k" in refused(name, run, *rest, "--top-k", -1)


def test_any_damaged_file_of_a_checkpoint_is_named(run, tmp_path):
    needed = [
        "model.safetensors",
        "config.json",
        "tokenizer.json",
        "xiaoyi.json",
        "calibration.json",
    ]
    for number, name in enumerate([*needed, "index/records.jsonl", "index/shard-0.indices.npy"]):
        copy = shutil.copytree(run / "best", tmp_path / str(number))
        os.truncate(copy / name, (copy / name).stat().st_size // 2)
        assert "cannot be read" in refused("ask", copy, QUESTION)


def test_the_quick_benchmarks_run(run, tmp_path):
    assert "times as long" in succeeds(
        "bench", "preprocess", "--rows", 200, "--keep", tmp_path / "d"
    )
    assert "95th percentile" in succeeds("bench", "retrieval", tmp_path / "d")
    assert "right reply" in succeeds("bench", "load", run, "--requests", 40, "--clients", 8)
