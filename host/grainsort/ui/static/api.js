// Requests to the workbench. A refusal becomes an Error with the server's own message.

export async function send(method, path, body, signal) {
  const headers = { "X-Grainsort": "1" };
  if (body && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`/api/${path}`, { method, headers, body, signal }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("the workbench does not answer; check that `grainsort ui` is still running");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(refusal.error);
}

export const call = async (...request) => (await send(...request)).json();
export const get = (path, signal) => call("GET", path, undefined, signal);
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
