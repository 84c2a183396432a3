"""A clinic's bot on the clinic's own site, which has another origin."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from scripts.benchmarks.local_server import local_server
from tests.corpora import CLINIC, PRICE, read_lines

CALL = """(url) => fetch(url, {
  method: "POST",
  headers: {"Content-Type": "application/json", Authorization: "Bearer k"},
  body: JSON.stringify({messages: [{role: "user", content: "可以带家属吗"}]}),
}).then((each) => each.json()).then((each) => each.choices[0].message.content, () => "forbidden")"""


@pytest.fixture
def site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever).start()
        yield running.server_port
        running.shutdown()


def test_one_script_tag_and_the_api_work_for_the_named_site_alone(browser, clinic, site, tmp_path):
    log, ours = tmp_path / "chats.jsonl", f"http://127.0.0.1:{site}"
    flags = ("--knowledge", clinic, "--chat-log", log, "--allow-origin", ours, "--api-key", "k")
    with local_server(None, *flags) as server, browser.new_page() as page:
        bot = f"http://127.0.0.1:{server.port}"
        (tmp_path / "index.html").write_text(f'<script src="{bot}/static/embed.js"></script>')
        page.goto(ours)
        assert page.evaluate(CALL, f"{bot}/v1/chat/completions") == "可以。"
        page.click("#xiaoyi-button")
        chat = page.frame_locator("#xiaoyi-frame")
        expect(chat.locator(".disclaimer")).to_contain_text("对话会被保存")
        chat.locator("[name=api_key]").fill("k")
        chat.locator("#user_input").fill(CLINIC[1][2])
        chat.locator("#send").click()
        expect(chat.locator(".answer a")).to_have_count(2)
        assert chat.locator(".answer").inner_text() == PRICE
        expect(chat.locator(".answer a").last).to_have_attribute("href", "tel:057187654321")
        chat.get_by_text("没用").click()
        expect(chat.get_by_text("没用")).to_have_attribute("aria-pressed", "true")
        *_, reply, verdict = read_lines(log)
        assert (verdict["chat_id"], verdict["helpful"]) == (reply["chat_id"], False)

        page.goto(f"http://localhost:{site}")
        assert page.evaluate(CALL, f"{bot}/v1/chat/completions") == "forbidden"
        with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
            page.click("#xiaoyi-button")
