// Asking the server, and reading its stream. Knows nothing of the page.

/** A refusal whose message is fit to show. */
export class Refusal extends Error {}

/** Yield each chunk of the reply. Throws if the stream ends before the reply does. */
export async function* ask(messages, key, signal) {
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const body = JSON.stringify({ messages, stream: true });
  const response = await fetch("v1/chat/completions", { method: "POST", headers, body, signal });
  if (!response.ok) throw new Refusal((await response.json()).error.message);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const events = (unread + part.value).split("\n\n");
    unread = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Refusal(chunk.error.message);
      yield chunk;
    }
  }
  throw new Error("the stream was cut");
}
