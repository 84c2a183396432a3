"""The page's ordinary use."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from scripts.benchmarks.local_server import local_server
from tests.corpora import ANSWER, QUESTION, STROKE, TOPICS
from tests.templates.pages import API, hold, send, stop, wipe


def test_an_answer_with_folded_sources_survives_a_reload_and_can_be_wiped(visit):
    page, other = visit(), visit()
    send(page, QUESTION, "answer")
    expect(page.locator(".department")).to_contain_text(TOPICS[0]["department"])
    expect(page.locator(".source-origin").first).to_be_hidden()
    page.click(".sources summary")
    expect(page.locator(".source-origin").first).to_be_visible()
    page.reload(), other.reload()
    expect(page.locator(".answer")).to_have_text(ANSWER)
    expect(other.locator(".exchange")).to_have_count(0)
    wipe(page)
    assert page.evaluate("localStorage.length") == 0


def test_a_reply_streams_stops_and_is_retried(visit):
    page = visit()
    hold(page)
    send(page, QUESTION)
    page.wait_for_selector("body.held")
    page.evaluate("release()")
    expect(page.locator(".answer")).to_contain_text(ANSWER[:5])
    stop(page)
    expect(page.locator(".exchange")).to_have_attribute("data-kind", "stopped")
    assert len(page.locator(".answer").inner_text()) < len(ANSWER)
    page.reload()
    page.click(".retry")
    expect(page.locator(".answer")).to_have_text([ANSWER])


def test_an_example_is_answered_and_copied(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.locator(".examples button").first.click()
    expect(page.locator(".exchange")).to_have_attribute("data-kind", "answer")
    page.click(".copy")
    expect(page.locator(".copy")).to_have_text("已复制")
    assert page.evaluate("navigator.clipboard.readText()").startswith(
        page.locator(".answer").inner_text()
    )


@pytest.mark.parametrize("script", [True, False])
def test_a_suggestion_is_a_button_and_an_answer_shows_its_question(visit, script):
    page = visit(java_script_enabled=script)
    send(page, "孩子血压怎么量", "unsure")
    suggested = page.locator(".suggestions button").first.inner_text()
    page.locator(".suggestions button").first.click()
    expect(page.locator(".exchange").last).to_have_attribute("data-kind", "answer")
    expect(page.locator(".matched").last).to_have_text(f"对应的问题：{suggested}")
    expect(page.locator(".own-words").last).to_be_hidden()


def test_the_models_own_words_are_marked(browser, run):
    with local_server(run, "--writing", "free") as server, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{server.port}/")
        send(page, QUESTION, "answer")
        expect(page.locator(".own-words")).to_be_visible()


def test_only_a_plain_enter_sends(visit):
    page = visit()
    page.fill("#user_input", "感冒")
    for composing in ({"isComposing": True}, {"keyCode": 229}):  # the second is Safari's
        page.dispatch_event("#user_input", "keydown", {"key": "Enter", **composing})
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#user_input")).to_have_value("感冒\n")
    expect(page.locator(".exchange")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".question-text")).to_have_text("感冒")


def test_markup_stays_text(visit):
    page, markup = visit(), "<img src=x id=injected>"
    fields = dict.fromkeys(["question", "answer", "label"], markup)
    chunk = {
        "choices": [{"delta": {"content": markup}}],
        "kind": "answer",
        "department": markup,
        "sources": [fields],
        "suggestions": [markup],
    }
    page.route(
        API, lambda route: route.fulfill(body=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")
    )
    send(page, markup, "answer")
    assert page.locator(".exchange").text_content().count(markup) == 8
    assert page.locator("#injected").count() == 0


@pytest.mark.parametrize("fault", ["lost", "busy"])
def test_a_failure_keeps_the_typed_text(visit, fault):
    page = visit()
    busy = {"status": 503, "json": {"error": {"message": "人太多"}}}
    page.route(API, lambda route: route.abort() if fault == "lost" else route.fulfill(**busy))
    send(page, QUESTION)
    expect(page.locator("#error")).to_contain_text("连不上" if fault == "lost" else "人太多")
    expect(page.locator("#user_input")).to_have_value(QUESTION)


@pytest.mark.parametrize("script", [True, False])
def test_the_emergency_card_dials_with_or_without_javascript(visit, script):
    page = visit(java_script_enabled=script)
    send(page, QUESTION, "answer")
    send(page, STROKE, "emergency")
    expect(page.locator(".answer").first).to_have_text(ANSWER)
    expect(page.locator(".dial:visible")).to_have_attribute("href", "tel:120")
    expect(page.locator(".dial:visible")).to_be_in_viewport()


@pytest.mark.parametrize("script", [True, False])
def test_an_alarms_bar_is_pinned_until_the_chat_is_wiped(visit, script):
    page = visit(java_script_enabled=script)
    bar = page.locator("#alarm a:visible")
    send(page, "刚才让邻居家的狗咬了小腿，破皮出血了", "unsure")
    expect(page.locator(".today")).to_be_visible()
    expect(bar).to_have_count(0)
    send(page, STROKE, "emergency")
    for turn in range(12):
        send(page, "谢谢", "greeting")
        expect(page.locator(".answer").last).to_contain_text("不能等")
        if script and turn == 6:
            page.reload()
    expect(bar).to_have_attribute("href", "tel:120")
    expect(bar).to_be_in_viewport()
    wipe(page)
    expect(bar).to_have_count(0)


@pytest.mark.parametrize("script", [True, False])
def test_under_a_path_prefix(visit, script):
    page = visit(java_script_enabled=script)

    def proxy(route):
        url = route.request.url
        route.fulfill(
            response=route.fetch(url=url.replace("/clinic/", "/"))
        ) if "/clinic/" in url else route.abort()

    page.route("**/*", proxy)
    page.goto(page.url + "clinic/")
    send(page, QUESTION, "answer")
    assert ("/clinic/ask" in page.url) != script


@pytest.mark.parametrize(("scheme", "width"), [("light", 360), ("dark", 1200)])
def test_it_fits_and_axe_finds_nothing_serious(visit, scheme, width):
    page = visit(color_scheme=scheme, viewport={"width": width, "height": 720})
    found = Axe().run(page).response["violations"]
    send(page, QUESTION, "answer")
    page.click(".sources summary")
    for text, kind in [
        ("半月板撕裂" + "w" * 90, "unsure"),
        ("我不想活了", "crisis"),
        (STROKE, "emergency"),
    ]:
        wipe(page) if kind == "emergency" else None
        send(page, text, kind)
        found += Axe().run(page).response["violations"]
        assert page.evaluate("scroller.scrollWidth") <= width
    assert [each["id"] for each in found if each["impact"] in ("serious", "critical")] == []
