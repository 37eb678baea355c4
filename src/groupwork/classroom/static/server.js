// Asking the server.

const UNREACHABLE = "The laptop cannot be reached. Check the Wi-Fi, and that the app is still running.";

/** Throws an Error with a message for people, and with `status` if the server answered. */
export async function ask(url, options = {}, seconds = 10) {
  // Safari has AbortSignal.timeout only from 16. The limit covers reading the answer too, so it is left to run.
  const limit = new AbortController();
  setTimeout(() => limit.abort(), seconds * 1000);
  let response;
  try {
    response = await fetch(url, { signal: limit.signal, ...options });
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const said =
    error ?? (response.status === 413 ? "That file is too large." : "That did not work. Try again.");
  throw Object.assign(new Error(said), { status: response.status });
}

export async function getJson(url) {
  return (await ask(url)).json();
}

let latest = null;

/** Like `ask`, but each change waits for the one before, so that they are stored in the order made. */
export function change(url, options, seconds) {
  const send = () => ask(url, { method: "POST", ...options }, seconds);
  const answer = latest ? latest.then(send) : send();
  const own = answer.then(Boolean, () => false);
  latest = own;
  own.then(() => {
    if (latest === own) latest = null;
  });
  return answer;
}

/** A promise of whether the last change was saved, or null if none is under way. */
export const saving = () => latest;

export function post(url, fields = {}) {
  return change(url, { body: new URLSearchParams(fields), keepalive: true });
}

export function pause(seconds) {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}
