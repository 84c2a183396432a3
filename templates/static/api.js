// Asking the server, and reading its stream. Knows nothing of the page.

const FIRST_WORD_MS = 15_000; // the guard's verdict waits for no queue
const NEXT_WORD_MS = 90_000;

/** A failure: the name of a fixed message, or else the server's own words. */
export class Failure extends Error {
  constructor(reason, message = "") {
    super(message);
    this.reason = reason;
  }
}

async function post(route, body, key, signal) {
  if (/[^ -~]/.test(key)) throw new Failure("wrong_key"); // no header can hold it
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(`v1/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (response.status === 401) throw new Failure("wrong_key");
  if (!response.ok) throw new Failure("refused", (await response.json()).error.message);
  return response;
}

export const rate = (verdict, key) => post("feedback", verdict, key);

/** Yield each chunk of the reply. Throws if the stream ends or stalls before the reply does. */
export async function* ask(request, key, controller) {
  const giveUp = () => controller.abort(new Failure("frozen"));
  let timer = setTimeout(giveUp, FIRST_WORD_MS);
  try {
    const response = await post("chat/completions", { ...request, stream: true }, key, controller.signal);
    const [reader, decoder] = [response.body.getReader(), new TextDecoder()];
    let unread = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(giveUp, NEXT_WORD_MS);
      const events = (unread + decoder.decode(part.value, { stream: true })).split("\n\n");
      unread = events.pop();
      for (const data of events.map((event) => event.slice("data: ".length))) {
        if (data === "[DONE]") return;
        const chunk = JSON.parse(data);
        if (chunk.error) throw new Failure("refused", chunk.error.message);
        yield chunk;
      }
    }
    throw new Failure("lost");
  } catch (error) {
    throw [controller.signal.reason, error].find((each) => each instanceof Failure) ?? new Failure("lost");
  } finally {
    clearTimeout(timer);
  }
}
