// Requests to the server. A failure is an Error whose message can be shown as it is.

// The link's token is kept for this origin alone, and must not stay where it can be seen or copied.
const linked = new URLSearchParams(location.search).get("token");
if (linked) localStorage.token = linked;
history.replaceState(null, "", `/${location.hash}`);

export const address = (path, values = {}) =>
  `/api/${path}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null))}`;

export async function request(url, { method = "GET", body, signal } = {}) {
  const isJson = body && !(body instanceof FormData);
  let reply;
  try {
    reply = await fetch(url, {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : body,
      headers: { authorization: `Bearer ${localStorage.token}`, ...(isJson && { "content-type": "application/json" }) },
    });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Is likecase still running?");
  }
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server failed (${reply.status}). Its terminal says why.`);
}

export const get = async (path, values, signal) => (await request(address(path, values), { signal })).json();

export const post = async (path, body, signal) =>
  (await request(`/api/${path}`, { method: "POST", body, signal })).json();

export const put = async (path, body) => (await request(`/api/${path}`, { method: "PUT", body })).json();

/** Runs `work(signal)` when its key changes, and abandons the run before. */
export function latest(work, failed) {
  let known, running;
  return async (key, ...values) => {
    if (known === (known = JSON.stringify(key))) return;
    running?.abort();
    const { signal } = (running = new AbortController());
    try {
      await work(signal, ...values);
    } catch (error) {
      if (!signal.aborted) failed(error);
    }
  };
}
