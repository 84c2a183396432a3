"""What a visitor does on the page."""

from playwright.sync_api import expect

API = "**/v1/chat/completions"
# Lets the server's real stream through one event for each call of release().
HOLD_THE_STREAM = r"""{
  const real = fetch;
  window.fetch = async (url, options) => {
    const events = (await (await real(url, options)).text()).split(/(?<=\n\n)/);
    return new Response(new ReadableStream({start(stream) {
      window.release = () => stream.enqueue(new TextEncoder().encode(events.shift()));
      options.signal.onabort = () => stream.error(options.signal.reason);
      window.releaseAll = () => { while (events.length) release(); };
      if (!window.holdTheFirst) release();
      document.body.classList.add("held");
    }}));
  };
}"""


def send(page, text, kind=None):
    page.fill("#user_input", text)
    page.click("#send")
    if kind:
        ends_in(page, kind)


def ends_in(page, kind):
    expect(page.locator(".exchange").last).to_have_attribute("data-kind", kind)
    expect(page.locator("#send")).to_be_visible()


def hold(page, the_first_too=False):
    page.evaluate(f"{HOLD_THE_STREAM} window.holdTheFirst = {int(the_first_too)}")


def stop(page):
    page.wait_for_selector("body.held")
    page.wait_for_timeout(450)  # a tap that comes sooner is the second of a double tap
    page.click("#stop")


def wipe(page):
    page.click("#wipe summary")
    page.click("#new-chat")
