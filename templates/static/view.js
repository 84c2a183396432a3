// Showing exchanges. Text goes in through textContent alone, so markup stays text.

const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const drawn = new WeakMap(); // what each article shows, as JSON

function put(element, selector, text) {
  element.querySelector(selector).textContent = text ?? "";
}

function sourceItem({ question, answer, label }) {
  const item = copyOf("source");
  put(item, ".source-question", question);
  put(item, ".source-answer", answer);
  put(item, ".source-origin", label);
  return item;
}

function suggestionButton(question) {
  const button = copyOf("suggestion");
  button.value = button.textContent = question;
  return button;
}

/** Stretches of text, and between them the links that the server found. */
function linked(answer, links) {
  const characters = [...answer];
  const parts = [];
  let done = 0;
  for (const { start, end, href } of links.filter((each) => /^(https?|tel):/i.test(each.href))) {
    const link = Object.assign(copyOf("link"), { href, textContent: characters.slice(start, end).join("") });
    if (href.startsWith("tel:")) link.removeAttribute("target");
    parts.push(characters.slice(done, start).join(""), link);
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}

function fill(article, exchange) {
  const { question, answer, kind, department, notices, basis, urgency, helpful } = exchange;
  const { sources = [], suggestions = [], links = [] } = exchange;
  Object.assign(article.dataset, { kind, id: exchange.id });
  article.setAttribute("aria-busy", kind === "pending");
  put(article, ".question-text", question);
  put(article, ".department strong", department);
  put(article, ".matched span", sources[0]?.question);
  if (notices) put(article, ".notices", notices.slice(urgency ? 1 : 0).join("\n"));
  article.querySelector(".answer").replaceChildren(...linked(answer, links));
  article.querySelector(".department").hidden = !department;
  article.querySelector(".today").hidden = !urgency;
  article.querySelector(".own-words").hidden = basis !== "model";
  for (const part of [".sources", ".matched"]) article.querySelector(part).hidden = !sources.length;
  for (const each of article.querySelectorAll(".rate")) each.setAttribute("aria-pressed", each.value === `${helpful}`);
  article.querySelector(".suggestions").replaceChildren(...suggestions.map(suggestionButton));
  article.querySelector(".sources ol").replaceChildren(...sources.map(sourceItem));
}

/** Make the log show these. An article that has not changed keeps its focus and its selection. */
export function show(log, exchanges) {
  const articles = new Map([...log.children].map((each) => [each.dataset.id, each]));
  for (const each of [...log.children]) if (!exchanges.some(({ id }) => id === each.dataset.id)) each.remove();
  exchanges.forEach((exchange, place) => {
    const [article, state] = [articles.get(exchange.id) ?? copyOf("exchange"), JSON.stringify(exchange)];
    if (drawn.get(article) !== state) fill(article, exchange);
    drawn.set(article, state);
    if (log.children[place] !== article) log.insertBefore(article, log.children[place] ?? null);
  });
}

/** Copy a reply with its notice, so that it is still marked wherever it is pasted. */
export async function copy(article, button) {
  const [answer, notices] = [".answer", ".notices"].map((each) => article.querySelector(each));
  try {
    await navigator.clipboard.writeText(`${answer.textContent}\n（${notices.textContent}）`);
    button.textContent = "已复制";
  } catch {
    // Plain HTTP has no clipboard.
    getSelection().selectAllChildren(answer);
    button.textContent = "已选中，请手动复制";
  }
  setTimeout(() => (button.textContent = "复制"), 2000);
}
