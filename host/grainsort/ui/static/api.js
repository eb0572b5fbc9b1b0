// Requests to the workbench. A refusal becomes an Error with the server's own message.

const RETRY_MS = 1000;
const POLL_PATIENCE_MS = 4000;

export class NoConnection extends Error {
  constructor() {
    super("the workbench does not answer; check the network, and that it is still running");
  }
}

async function request(method, path, body, signal, read) {
  const headers = { "X-Grainsort": "1" };
  if (body && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(`/api/${path}`, { method, headers, body, signal });
    if (response.ok) return await read(response);
  } catch (error) {
    throw error.name === "AbortError" && signal?.reason?.name !== "TimeoutError"
      ? error
      : new NoConnection();
  }
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(refusal.error);
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const call = (method, path, body, signal) =>
  request(method, path, body, signal, (response) => response.json());

/** Repeats a request that is safe to repeat, until the workbench answers. */
export async function patiently(attempt, onLost = () => {}) {
  for (; ; await pause(RETRY_MS)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof NoConnection)) throw error;
      onLost();
    }
  }
}

export const get = (path, signal) => patiently(() => call("GET", path, undefined, signal));

/** A pulled cable gives no error, only silence. */
export function soon(signal, milliseconds = POLL_PATIENCE_MS) {
  const [both, timeout] = [new AbortController(), new AbortController()];
  setTimeout(() => timeout.abort(new DOMException("", "TimeoutError")), milliseconds);
  for (const each of signal ? [signal, timeout.signal] : [timeout.signal]) {
    if (each.aborted) both.abort(each.reason);
    each.addEventListener("abort", () => both.abort(each.reason), { signal: both.signal });
  }
  return both.signal;
}

export const poll = (path, signal) => call("GET", path, undefined, soon(signal));

/** The picture, if there is one, and the headers that place it. */
export const picture = (path, signal) =>
  request("GET", path, undefined, signal, async (response) => ({
    bitmap: response.status === 204 ? null : await createImageBitmap(await response.blob()),
    header: (name) => Number(response.headers.get(name)),
  }));
