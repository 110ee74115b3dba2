// Requests to the server. A failure is an Error whose message can be shown as it is.

// The link's token is kept for this origin alone, and must not stay where it can be seen or copied.
const linked = new URLSearchParams(location.search).get("token");
if (linked) localStorage.token = linked;
history.replaceState(null, "", `/${location.hash}`);

/** What a proxy says of a server that is away, and what a restarted one says to the old token. */
const AWAY = [401, 502, 503, 504];
const retries = new Set();

export const address = (path, values = {}) =>
  `/api/${path}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null))}`;

/** An error has the reply's `status`, and `isOutage` if the same request may succeed later. */
export async function request(url, { method = "GET", body, signal } = {}) {
  const isJson = body && !(body instanceof FormData);
  let reply, data;
  try {
    reply = await fetch(url, {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : body,
      headers: { authorization: `Bearer ${localStorage.token}`, ...(isJson && { "content-type": "application/json" }) },
    });
    const isJsonReply = reply.status !== 204 && reply.headers.get("content-type") === "application/json";
    data = await (isJsonReply ? reply.json() : reply.blob());
  } catch {
    signal?.throwIfAborted();
    throw Object.assign(new Error("The server does not answer. Is likecase still running?"), { isOutage: true });
  }
  signal?.throwIfAborted();
  if (reply.ok) return data;
  const message = data.detail ?? `The server failed (${reply.status}). Its terminal says why.`;
  throw Object.assign(new Error(message), { status: reply.status, isOutage: AWAY.includes(reply.status) });
}

export const get = (path, values, signal) => request(address(path, values), { signal });
export const post = (path, body, signal) => request(`/api/${path}`, { method: "POST", body, signal });
export const put = (path, body) => request(`/api/${path}`, { method: "PUT", body });
export const erase = (path, values) => request(address(path, values), { method: "DELETE" });

/** If the error was an outage, call `retry` once the server answers again. */
export function retryLater(error, retry) {
  if (error.isOutage) retries.add(retry);
}

export function retryNow() {
  const waiting = [...retries];
  retries.clear();
  for (const retry of waiting) retry();
}
