// The conversation, kept in this browser alone. Every change is made to what is stored now, so that
// tabs never undo each other. Where storage is refused, it lasts until a reload.

const KEY = `xiaoyi:1:${new URL(".", location.href).pathname}`;
const MOST_KEPT = 100;
const ALARMS = ["emergency", "crisis"];

let unsaved = null;

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** The last exchanges, and the last of each alarm however old it is. */
export function latest(exchanges, count) {
  const alarms = ALARMS.map((kind) => exchanges.filter((each) => each.kind === kind).pop());
  return exchanges.filter((each, place) => place >= exchanges.length - count || alarms.includes(each));
}

/** The chat's latest alarm. An exchange that the first release stored has only its kind. */
export function alarmOf(exchanges) {
  return exchanges.map((each) => each.alarm ?? each.kind).filter((each) => ALARMS.includes(each)).pop();
}

export function load() {
  try {
    const stored = unsaved ?? JSON.parse(localStorage.getItem(KEY));
    const sound = stored.filter((each) => typeof each.question === "string" && typeof each.answer === "string");
    return sound.map((each, place) => ({ id: `stored-${place}`, ...each }));
  } catch {
    return [];
  }
}

function save(exchanges) {
  unsaved = latest(exchanges, MOST_KEPT);
  try {
    localStorage.setItem(KEY, JSON.stringify(unsaved));
    if (!exchanges.length) localStorage.removeItem(KEY);
    unsaved = null;
  } catch {
    // A full or forbidden store must not stop the chat.
  }
}

export const add = (...exchanges) => save([...load(), ...exchanges]);
/** An exchange that was wiped meanwhile stays wiped. */
export const update = (id, fields) => change(id, (each) => [{ ...each, ...fields }]);
export const remove = (id) => change(id, () => []);

function change(id, changed) {
  const exchanges = load();
  if (exchanges.some((each) => each.id === id)) save(exchanges.flatMap((each) => (each.id === id ? changed(each) : each)));
}

/** Other tabs are told through a key of its own, since an empty chat may also follow a failure. */
export function wipe() {
  save([]);
  try {
    localStorage.setItem(`${KEY}:wiped`, "");
    localStorage.removeItem(`${KEY}:wiped`);
  } catch {}
}

export function onOtherTab(changed, wiped) {
  addEventListener("storage", ({ key }) => (key === `${KEY}:wiped` || key === null ? wiped() : changed()));
}

/** Keep a field's value through a reload, for this tab alone. Gives the function that sets it. */
export function keptForTab(field) {
  const name = `${KEY}:${field.name}`;
  const set = (value) => {
    field.value = value;
    keep();
  };
  const keep = () => {
    try {
      if (field.value) sessionStorage.setItem(name, field.value);
      else sessionStorage.removeItem(name);
    } catch {}
  };
  try {
    field.value ||= sessionStorage.getItem(name) ?? "";
  } catch {}
  field.addEventListener("input", keep);
  return set;
}
