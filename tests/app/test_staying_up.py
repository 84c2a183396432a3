"""Other people's clients, careless ones, and the server's own process."""

import json
import os
import re
import signal
import socket
import sys
import time
from contextlib import ExitStack

import pexpect
import psutil
import pytest
from langchain_openai import ChatOpenAI

from app import create_app
from app.web.worker import MOST_ARRIVING
from scripts.benchmarks.local_server import local_server
from tests.commands import refused
from tests.corpora import CLINIC, PRICE, STROKE

CHAT = "/v1/chat/completions"


def asking(text):
    return {"messages": [{"role": "user", "content": text}]}


def test_langchain_sees_the_footer_and_can_send_it_back(clinic):
    with local_server(None, "--knowledge", clinic, "--footer") as server:
        model = ChatOpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key="any")
        offer = model.invoke("疫苗多少钱")
        number = re.search(rf"(\d)\. {CLINIC[1][2]}", offer.content)[1]
        chat = [("user", "疫苗多少钱"), offer, ("user", number)]
        answer = model.invoke(chat).content
        assert answer.startswith(PRICE) and "来源：" in answer and "AI" in answer
        assert "".join(each.content for each in model.stream(chat)) == answer
        after = model.invoke([("user", STROKE), model.invoke(STROKE), ("user", "谢谢")])
        assert after.content.partition("———")[2].count("请立即拨打 120") == 1


def test_with_no_flag_no_other_site_is_let_in(clinic):
    client = create_app(None, knowledge=clinic).test_client()
    response = client.options(CHAT, headers={"Origin": "https://a.example"})
    assert "Access-Control-Allow-Origin" not in response.headers
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    assert "no path" in refused("serve", "--handbook", "--allow-origin", "a.example/chat")


def test_a_rate_limit_is_each_visitors_and_never_blocks_an_alarm(clinic):
    client = create_app(None, knowledge=clinic, rate_limit=2).test_client()

    def status(text, visitor):
        return client.post(
            CHAT, json=asking(text), headers={"X-Forwarded-For": visitor}
        ).status_code

    assert [status("可以带家属吗", f"10.0.0.{at}, 192.0.2.1") for at in range(3)] == [200, 200, 429]
    assert status(STROKE, "192.0.2.1") == status("可以带家属吗", "192.0.2.2") == 200


def test_half_sent_requests_block_nobody_and_one_model_is_loaded(clinic, monkeypatch):
    monkeypatch.setenv("WEB_CONCURRENCY", "3")
    halves = (b"POST /ask HTTP/1.1\r\nHo", b"POST /ask HTTP/1.1\r\nContent-Length: 9\r\n\r\nab")
    with local_server(None, "--knowledge", clinic) as server, ExitStack() as open_ones:
        slow = []
        for number in range(MOST_ARRIVING + 100):
            slow.append(socket.create_connection(("127.0.0.1", server.port), 60))
            open_ones.enter_context(slow[-1]).sendall(halves[number % 2])
        with server.post(asking("可以带家属吗")) as response:
            assert json.load(response)["kind"] == "answer"
        assert slow[0].recv(1) == b""
        assert len(psutil.Process(server.process.pid).children()) == 1


@pytest.mark.parametrize("how", ["the terminal closes", "the master is killed"])
def test_no_server_is_left_behind(clinic, how):
    words = ["-m", "scripts.serve", "--knowledge", str(clinic), "--port", "0"]
    terminal = pexpect.spawn(sys.executable, words, timeout=120)
    terminal.expect("Ctrl-C")
    processes = [master := psutil.Process(terminal.pid), *master.children()]
    if how == "the terminal closes":
        terminal.ptyproc.fileobj.close()
    else:
        os.kill(master.pid, signal.SIGKILL)
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes):
        assert time.monotonic() < deadline
        time.sleep(0.1)
