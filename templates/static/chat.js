// The conversation: sending, streaming, stopping, retrying and starting anew.

import { ask, rate } from "./api.js";
import * as history from "./history.js";
import { copy, show } from "./view.js";

const EXCHANGES_SENT = 10;
const FIELDS = ["kind", "department", "sources", "notices", "basis", "suggestions", "links", "alarm", "urgency"];
const IME_KEY_CODE = 229;
const DOUBLE_TAP_MS = 400;

const element = (id) => document.getElementById(id);
const [composer, box, log, scroller] = ["composer", "user_input", "log", "scroller"].map(element);
const setBox = history.keptForTab(box);
const key = () => composer.elements.api_key?.value.trim() ?? "";
let running = null; // the reply being written: its exchange, and how to end it

function refresh() {
  const exchanges = history.load().map((each) => (each.id === running?.exchange.id ? running.exchange : each));
  const focused = document.activeElement;
  const atBottom = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  show(log, exchanges);
  element("welcome").hidden = exchanges.length > 0;
  element("alarm").dataset.alarm = history.alarmOf(exchanges) ?? "";
  element("send").hidden = Boolean(running);
  element("stop").hidden = !running;
  if (focused !== document.body && !focused.getClientRects().length) scroller.focus();
  measureBox();
  if (atBottom) showLatest();
}

/** The end of the chat, or the start of its last reply if that is too tall to fit. */
function showLatest() {
  scroller.scrollTop = (log.lastElementChild?.querySelector(".reply").offsetTop ?? 0) - 64;
}

function measureBox() {
  const [note, length] = [element("length"), [...box.value].length];
  const over = length - note.dataset.longest;
  note.classList.toggle("over", over > 0);
  note.textContent = over > -200 ? `${length} / ${note.dataset.longest} 字${over > 0 ? "，太长了，请删减" : ""}` : "";
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 2}px`;
}

function requestFor({ id, chat_id, question }) {
  const exchanges = history.load();
  const earlier = exchanges.slice(0, exchanges.findIndex((each) => each.id === id));
  const turns = history.latest(earlier, EXCHANGES_SENT).flatMap((each) => [
    { role: "user", content: each.question },
    { role: "assistant", content: each.answer },
  ]);
  return { chat_id, footer: false, messages: [...turns, { role: "user", content: question }] };
}

/** The question is stored first, so that no reload loses it. */
function send(question) {
  const chat_id = history.load().pop()?.chat_id ?? history.newId();
  const asked = { id: history.newId(), chat_id, question, answer: "", kind: "unanswered" };
  history.add(asked);
  answer(asked, () => {
    history.remove(asked.id);
    setBox([question, box.value].filter(Boolean).join("\n"));
  });
}

/** What is stored gives way only to a whole reply. */
async function answer(stored, onFailure = () => {}) {
  const { id, chat_id, question } = stored;
  const exchange = { id, chat_id, question, answer: "", kind: "pending", helpful: null };
  const mine = (running = { stored, exchange, controller: new AbortController(), start: performance.now() });
  element("error").textContent = "";
  refresh();
  showLatest();
  try {
    for await (const chunk of ask(requestFor(stored), key(), mine.controller)) {
      mine.raised ??= chunk.raised ?? false;
      for (const field of FIELDS) if (field in chunk) exchange[field] = chunk[field];
      exchange.answer += chunk.choices[0].delta.content ?? "";
      if (mine.stopped && !mine.raised) return keepStopped(mine);
      refresh();
    }
    history.update(id, exchange);
    if (history.load().some((each) => each.id === id)) element("announcer").textContent = exchange.answer;
  } catch (failure) {
    if (mine.raised) history.update(id, { ...exchange, kind: mine.raised }); // its card still dials
    if (running !== mine) return refresh();
    element("error").textContent = failure.message || composer.dataset[failure.reason];
    if (failure.reason === "wrong_key") element("error").append(composer.dataset.refused);
    if (!mine.raised) onFailure();
  }
  if (running === mine) running = null;
  refresh();
  if (mine.raised || exchange.urgency) showLatest();
}

/** A request goes on until the guard's verdict has come, and to its end if that is an alarm. */
function keepStopped({ stored, exchange, controller, raised }) {
  if (raised === false) controller.abort();
  const first = ["unanswered", "stopped"].includes(stored.kind) && !raised;
  if (first) history.update(stored.id, { ...exchange, kind: exchange.notices ? exchange.kind : "stopped" });
  refresh();
}

function forget() {
  running?.controller.abort();
  running = null;
  setBox("");
  element("error").textContent = element("announcer").textContent = "";
  element("trimmed").hidden = true;
  refresh();
}

async function judge({ id, chat_id, question }, helpful) {
  try {
    await rate({ chat_id: chat_id ?? history.newId(), question, helpful }, key());
    history.update(id, { helpful });
  } catch (failure) {
    element("error").textContent = composer.dataset[failure.reason === "wrong_key" ? "wrong_key" : "lost"];
  }
  refresh();
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const suggested = event.submitter?.name === "suggestion";
  const question = suggested ? event.submitter.value : box.value.trim();
  if (running || !question) return;
  if (!suggested) setBox("");
  (suggested ? scroller : box).focus();
  send(question);
});

box.addEventListener("keydown", (event) => {
  // Safari ends the composition before this event, so only its key code tells.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY_CODE) return;
  event.preventDefault();
  if (box.value.trim()) element("send").click();
});

box.addEventListener("input", measureBox);

element("stop").addEventListener("click", () => {
  box.focus();
  if (!running || performance.now() - running.start < DOUBLE_TAP_MS) return;
  const stopped = Object.assign(running, { stopped: true });
  running = null;
  keepStopped(stopped);
});

element("new-chat").addEventListener("click", (event) => {
  event.preventDefault();
  element("wipe").open = false;
  history.wipe();
  forget();
  box.focus();
});

document.addEventListener("click", ({ target }) => {
  if (!target.closest("#wipe")) element("wipe").open = false;
  const article = target.closest(".exchange");
  const exchange = history.load().find((each) => each.id === article?.dataset.id);
  if (target.matches(".copy")) copy(article, target);
  if (target.matches(".rate")) judge(exchange, target.value === "true");
  if (target.matches(".retry") && !running) answer(exchange);
});

history.onOtherTab(refresh, forget);
if (composer.elements.api_key) history.keptForTab(composer.elements.api_key);
document.documentElement.classList.add("js");
// A question sent before this script arrived comes back drawn by the server.
if (log.children.length) {
  const chat_id = composer.elements.chat_id.value;
  history.add(...JSON.parse(composer.elements.history.value).map((each) => ({ ...each, chat_id, id: history.newId() })));
  window.history.replaceState(null, "", "./"); // or a reload would send it again
}
refresh();
showLatest();
