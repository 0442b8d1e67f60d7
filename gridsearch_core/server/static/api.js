// Talking to the server. Every URL is relative, so the page works behind a path prefix.

import { byId } from "./dom.js";

const NO_TOKEN = "This server needs its token. Try again to enter it.";
const WRONG_TOKEN = "That is not this server's token. Check it, and try again.";
/** What the page calls the fields that the server's sentences start with. */
const FIELDS = {
  top: "The number of hits", instances: "Hits per picture", config: "The preset", box: "The box", where: "The filter",
  min_confidence: "The confidence", image: "The picture", hits: "The hits", count: "The number of pictures",
};

/** Counts the times that the server has come back, or let the page in. */
let returns = 0, isCutOff = false, probe = null;
const waiting = [];

function noteReturn() {
  returns += 1;
  isCutOff = false;
  for (const reload of waiting.splice(0)) reload();
}

async function send(url, options) {
  try {
    const response = await fetch(url, options);
    if (response.status === 401 || response.status >= 500) isCutOff = true;
    else if (isCutOff && response.ok) noteReturn();
    return response;
  } catch (error) {
    isCutOff ||= error.name !== "AbortError";
    throw new Error("The server cannot be reached.");
  }
}

const inOwnWords = (sentence) =>
  sentence
    .replace(/^'(\w+)'/, (quoted, field) => (Object.hasOwn(FIELDS, field) ? FIELDS[field] : quoted))
    .replace("with 'where'", "with a filter");

async function checked(response, unauthorized = NO_TOKEN) {
  if (response.ok) return response;
  // A proxy's refusal is not JSON.
  const { status } = response, { error = `The server answered with status ${status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(status === 401 ? unauthorized : inOwnWords(error)), { status });
}

/** Asks for the token, once for all the requests that wait, and resolves when the dialog closes. */
function signIn() {
  const dialog = byId("session");
  byId("session-form").onsubmit = async (event) => {
    event.preventDefault();
    const body = JSON.stringify({ token: byId("token").value.trim() });
    try {
      const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
      await checked(await send("api/session", options), WRONG_TOKEN);
      byId("token").value = byId("session-error").textContent = "";
      dialog.close();
    } catch (error) {
      byId("session-error").textContent = error.message;
      byId("token").select();
    }
  };
  byId("token").oninput = () => (byId("session-error").textContent = "");
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

async function request(url, options) {
  const response = await send(url, options);
  if (response.status !== 401) return checked(response);
  await signIn();
  return checked(await send(url, options));
}

/** For a query string that is encoded already. */
export const getQuery = async (route, query, signal = null) => (await request(`api/${route}?${query}`, { signal })).json();

export const get = (route, parameters = {}, signal = null) => getQuery(route, new URLSearchParams(parameters), signal);

/** For what the user has not asked for, which must not bring up the token's dialog. */
export const quietly = async (route, parameters = {}) =>
  (await checked(await send(`api/${route}?${new URLSearchParams(parameters)}`))).json();

/** An image that fails does not tell why. Call this as it starts to load, and its result if it fails. That asks for the
 * token if one is needed, and calls `reload` once the server is back. */
export function recovery(reload) {
  const before = returns;
  return () => {
    if (returns > before) return reload();
    waiting.push(reload);
    probe ??= get("commit").catch(() => {}).finally(() => (probe = null));
  };
}

/** `fields` are [name, value] pairs, since a name can repeat. */
export function post(route, fields, signal = null) {
  const body = new FormData();
  for (const field of fields) body.append(...field);
  return request(`api/${route}`, { method: "POST", body, signal });
}

/** Runs one request at a time: a new one cancels the last, whose answer or error is then never shown. */
export class Latest {
  #controller = null;

  cancel() {
    this.#controller?.abort();
  }

  async run(load, show, showError) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    try {
      const answer = await load(signal);
      if (!signal.aborted) show(answer);
    } catch (error) {
      if (!signal.aborted) showError(error);
    }
  }
}
