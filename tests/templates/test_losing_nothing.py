"""Ordinary fingers, several tabs and a failing server: no message may be lost."""

import pytest
from playwright.sync_api import expect

from scripts.benchmarks.local_server import local_server
from tests.corpora import ANSWER, QUESTION, STROKE, TOPICS
from tests.templates.pages import API, ends_in, hold, send, stop, wipe


@pytest.fixture(scope="module")
def keyed(run):
    with local_server(run, "--api-key", "secret") as running:
        yield running


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    return other


def test_a_double_tap_does_not_stop_the_reply(visit):
    page = visit()
    hold(page, the_first_too=True)
    page.fill("#user_input", QUESTION)
    page.evaluate("send.click(); new Promise((go) => setTimeout(go, 100))")
    page.evaluate("document.getElementById('stop').click()")
    page.wait_for_selector("body.held")
    page.evaluate("releaseAll()")
    ends_in(page, "answer")


@pytest.mark.parametrize("before_the_verdict", [True, False])
def test_a_stop_never_hides_an_alarm(visit, before_the_verdict):
    page = visit()
    hold(page, before_the_verdict)
    send(page, STROKE)
    stop(page)
    page.evaluate("releaseAll()")
    ends_in(page, "emergency")
    expect(page.locator(".answer")).to_contain_text("120")


def test_an_alarm_outlives_a_broken_stream(visit):
    page = visit()
    chunk = '{"choices": [{"delta": {}}], "raised": "emergency", "alarm": "emergency"}'
    page.route(API, lambda route: route.fulfill(body=f"data: {chunk}\n\n"))
    send(page, STROKE, "emergency")
    expect(page.locator(".dial:visible")).to_have_attribute("href", "tel:120")


def test_a_reload_during_a_reply_or_after_a_failure_keeps_the_question(visit):
    page = visit()
    hold(page)
    send(page, QUESTION, None)
    page.wait_for_selector("body.held")
    page.reload()
    expect(page.locator(".question-text")).to_have_text(QUESTION)
    page.click(".retry")
    expect(page.locator(".answer")).to_have_text(ANSWER)
    ends_in(page, "answer")
    page.route(API, lambda route: route.abort())
    send(page, "还有头疼")
    expect(page.locator("#error")).to_contain_text("120")
    page.reload()
    expect(page.locator("#user_input")).to_have_value("还有头疼")


def test_stopping_a_retry_keeps_the_good_answer(visit):
    page = visit()
    send(page, QUESTION, "answer")
    hold(page)
    page.click(".retry")
    stop(page)
    expect(page.locator(".answer")).to_have_text(ANSWER)
    page.reload()
    expect(page.locator(".answer")).to_have_text(ANSWER)


@pytest.mark.parametrize("wiped", [True, False])
def test_tabs_never_undo_each_other(visit, wiped):
    other = second_tab(page := visit())
    hold(page)
    send(page, QUESTION)
    page.wait_for_selector("body.held")
    wipe(other) if wiped else send(other, STROKE, "emergency")
    expect(page.locator(".exchange")).to_have_count(0 if wiped else 2)
    page.evaluate("try { releaseAll() } catch {}")  # a wipe has closed the stream
    expect(page.locator("#send")).to_be_visible()
    for tab in (page, other):
        tab.reload()
        expect(tab.locator(".question-text")).to_have_text([] if wiped else [QUESTION, STROKE])
        expect(tab.locator("[data-kind=emergency], [data-kind=answer]")).to_have_count(
            2 - 2 * wiped
        )


def test_a_wipe_takes_two_steps_and_leaves_nothing(visit):
    other = second_tab(page := visit())
    send(other, QUESTION, "answer")
    expect(other.locator("#announcer")).to_have_text(ANSWER)
    for tab in (page, other):
        tab.fill("#user_input", "没发出去的话")
    page.press("#wipe summary", "Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".exchange")).to_have_count(1)
    wipe(page)
    for tab in (page, other):
        expect(tab.locator("#user_input")).to_have_value("")
        expect(tab.locator("#announcer")).to_be_empty()
        assert tab.evaluate("localStorage.length + sessionStorage.length") == 0


def test_a_long_paste_shows_its_length_and_the_chat_goes_on(visit):
    page = visit()
    page.fill("#user_input", "长" * 2100)
    expect(page.locator("#length")).to_contain_text("2100 / 2000 字，太长了")
    page.click("#send")
    expect(page.locator("#error")).to_contain_text("问题太长了")
    expect(page.locator("#user_input")).to_have_value("长" * 2100)
    hold(page, the_first_too=True)
    page.click("#send")
    stop(page)
    page.reload()
    send(page, QUESTION, "answer")


def test_a_frozen_server_ends_in_a_message_that_names_120(visit):
    page = visit()
    page.route(API, lambda route: None)
    page.evaluate("{ const real = setTimeout; setTimeout = (run, ms) => real(run, ms / 50); } 0")
    send(page, QUESTION)
    expect(page.locator("#error")).to_contain_text("一直没有回应")
    expect(page.locator("#error")).to_contain_text("120")
    expect(page.locator("#user_input")).to_have_value(QUESTION)


def test_a_wrong_key_is_called_so_and_a_right_one_lasts_for_the_tab(visit, keyed):
    page = visit(keyed)
    for key in ("ｓecret", "wrong"):
        page.fill("[name=api_key]", key)
        send(page, QUESTION)
        expect(page.locator("#error")).to_contain_text("密钥不正确")
    page.fill("[name=api_key]", "secret")
    page.reload()
    send(page, QUESTION, "answer")
    expect(second_tab(page).locator("[name=api_key]")).to_have_value("")


def test_without_javascript_earlier_replies_stay_whole(visit):
    page = visit(java_script_enabled=False)
    for count, topic in enumerate(TOPICS[:3], 1):
        send(page, topic["questions"][0])
        expect(page.locator(".exchange")).to_have_count(count)
    expect(page.locator(".department strong")).to_have_text([e["department"] for e in TOPICS[:3]])
    expect(page.locator(".sources:visible")).to_have_count(3)


def test_without_javascript_an_example_takes_the_key_and_a_card_is_in_view(visit, keyed):
    page = visit(keyed, java_script_enabled=False, viewport={"width": 360, "height": 640})
    page.fill("[name=api_key]", "secret")
    page.locator(".examples button").first.click()
    ends_in(page, "answer")
    send(page, "他平时身体还可以。\n" * 100 + STROKE, "emergency")
    expect(page.locator("[data-kind=emergency] .title")).to_be_in_viewport()


def test_without_javascript_a_trimmed_chat_says_so(visit):
    page = visit(java_script_enabled=False)
    for turn in range(31):
        expect(page.locator(".exchange")).to_have_count(turn)
        expect(page.locator("#trimmed")).to_be_hidden()
        send(page, "谢谢")
    expect(page.locator("#trimmed")).to_be_visible()


def test_the_keyboards_focus_never_falls_to_the_body(visit):
    page = visit()
    send(page, QUESTION, "answer")
    hold(page)
    page.press(".retry", "Enter")
    page.wait_for_selector("body.held")
    expect(page.locator("#scroller")).to_be_focused()
    page.focus("#stop")
    page.evaluate("releaseAll()")
    ends_in(page, "answer")
    expect(page.locator("#scroller")).to_be_focused()


def test_a_source_and_a_mistyped_address_are_in_a_visitors_words(visit):
    page = visit()
    send(page, QUESTION, "answer")
    expect(page.locator(".source-origin").first).to_have_text("问答资料库")
    page.goto((home := page.url) + "no/such")
    expect(page.locator("h1")).to_have_text("没有这个页面")
    page.click("a")
    expect(page).to_have_url(home)
