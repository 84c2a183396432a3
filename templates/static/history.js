// The conversation, kept in this browser alone. Where storage is refused, it lasts until a reload.

const KEY = `xiaoyi:1:${new URL(".", location.href).pathname}`;
const MOST_KEPT = 100;

export function load() {
  try {
    const stored = JSON.parse(localStorage.getItem(KEY));
    return stored.filter((each) => typeof each.question === "string" && typeof each.answer === "string");
  } catch {
    return [];
  }
}

export function save(exchanges) {
  try {
    if (exchanges.length) localStorage.setItem(KEY, JSON.stringify(exchanges.slice(-MOST_KEPT)));
    else localStorage.removeItem(KEY);
  } catch {
    // A full or forbidden store must not stop the chat.
  }
}
