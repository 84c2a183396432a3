"""A server keeps the model that it loaded, and SIGHUP moves it to another, whole."""

import json
import shutil
import signal
import threading
import time

import psutil
import pytest

from app import Assistant, create_app
from app.web.versions import Versions
from config.errors import UserError
from scripts.benchmarks.local_server import local_server
from tests.corpora import ANSWER, FORUM, QUESTION
from tests.models import random_gpt2, write_bert_vocab


def origin(server, question):
    with server.post({"messages": [{"role": "user", "content": question}]}) as response:
        return [each["origin"].partition(":")[0] for each in json.load(response)["sources"][:1]]


def restart_the_worker(server):
    (worker,) = psutil.Process(server.process.pid).children()
    worker.kill()
    worker.wait(60)


def test_a_server_is_untouched_until_sighup(run, forum_run, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str((scratch := tmp_path / "scratch").mkdir() or scratch))
    model = shutil.copytree(run / "best", tmp_path / "best")
    with local_server(model) as server:
        (model / "valid.jsonl").unlink()
        shutil.copytree(forum_run, model, dirs_exist_ok=True)  # in place, as cp -r does
        assert origin(server, QUESTION) == ["faq.jsonl"]
        restart_the_worker(server)
        assert origin(server, QUESTION) == ["faq.jsonl"]
        server.process.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + 60
        while origin(server, FORUM[0][0]) != ["forum.csv"]:
            assert time.monotonic() < deadline
        shutil.rmtree(model)
        restart_the_worker(server)
        assert origin(server, FORUM[0][0]) == ["forum.csv"]
    assert not list(scratch.glob("xiaoyi-*"))


def test_a_broken_model_is_refused_and_a_reply_in_flight_ends(run, tmp_path, told):
    model = shutil.copytree(run / "best", tmp_path / "best")
    service = create_app(model).extensions["xiaoyi"]
    pieces = service.load().stream(QUESTION)
    first, engine = next(pieces), service.engine
    whole = (weights := model / "model.safetensors").read_bytes()
    weights.write_bytes(whole[:-9])
    service.reload()
    assert service.engine is engine and f"{model}: cannot be read" in told.text
    weights.write_bytes(whole)
    service.reload()
    assert service.engine is not engine
    assert first + "".join(list(pieces)[:-1]) == ANSWER
    engine._thread.join(30)
    assert not engine._thread.is_alive()


def test_a_vocabulary_from_outside_is_kept_with_its_weights(tmp_path):
    random_gpt2(model := tmp_path / "model")
    write_bert_vocab(vocab := tmp_path / "vocab.txt")
    lines = vocab.read_text("utf-8").splitlines()
    versions = Versions(model, str(vocab))
    vocab.write_text("\n".join(reversed(lines)), "utf-8")
    with versions.current() as checkpoint:
        assert checkpoint.vocabulary.tokens == lines


@pytest.mark.parametrize("broken", ["best/model.safetensors", "faq.csv"])
def test_a_failed_start_leaves_no_thread(run, tmp_path, broken):
    model = shutil.copytree(run / "best", tmp_path / "best")
    (faq := tmp_path / "faq.csv").write_text("问题,回答\n几点开门,八点。", "utf-8")
    (tmp_path / broken).unlink()
    before = set(threading.enumerate())
    with pytest.raises(UserError):
        Assistant.load(model, knowledge=[faq])
    assert set(threading.enumerate()) <= before
