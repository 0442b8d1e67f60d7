// Building elements. Strings always become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

/** Replaces the children. Those that are false, null or empty are left out, so that `condition && child` works. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) => svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `#i-${name}` }));

export const press = (button, pressed) => button.setAttribute("aria-pressed", pressed);

export const isNarrow = () => matchMedia("(max-width: 760px)").matches;

/** Stands in for a list that is empty. */
export const blank = (title, ...more) => html("div", { class: "blank" }, html("h3", {}, title), ...more);

export const failure = (error, retry) =>
  html("div", { class: "blank failed", role: "alert" },
    html("p", {}, error.message), html("button", { onclick: retry }, "Try again"));

/** A name in full, on as many lines as it needs, since any part of it may be the one that tells it from others. */
export const nameLabel = (name) => html("bdi", { class: "whole" }, name);

/** Says how the query, the address or a file of work has fared. An empty message clears the last. */
export function report(message, failed = false) {
  const status = byId("query-status");
  status.textContent = message;
  status.className = failed ? "error" : "soft";
  if (message) status.scrollIntoView({ block: "nearest" });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
