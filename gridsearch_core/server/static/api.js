// Talking to the server. Every URL is relative, so the page works behind a path prefix.

import { byId } from "./dom.js";

async function send(url, options) {
  try {
    return await fetch(url, options);
  } catch {
    throw new Error("The server cannot be reached.");
  }
}

async function checked(response) {
  if (response.ok) return response;
  // A proxy's refusal is not JSON.
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server answered with status ${response.status}.`);
}

/** Asks for the token, once for all the requests that wait, and resolves when the dialog closes. */
function signIn() {
  const dialog = byId("session");
  byId("session-form").onsubmit = async (event) => {
    event.preventDefault();
    const body = JSON.stringify({ token: byId("token").value.trim() });
    try {
      await checked(await send("api/session", { method: "POST", headers: { "Content-Type": "application/json" }, body }));
      byId("token").value = byId("session-error").textContent = "";
      dialog.close();
    } catch (error) {
      byId("session-error").textContent = error.message;
      byId("token").select();
    }
  };
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

async function request(url, options) {
  const response = await send(url, options);
  if (response.status !== 401) return checked(response);
  await signIn();
  return checked(await send(url, options));
}

export const get = async (route, parameters = {}, signal = null) =>
  (await request(`api/${route}?${new URLSearchParams(parameters)}`, { signal })).json();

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
