// Names are strangers' text, so text only ever enters the page through textContent.

export function $(id) {
  return document.getElementById(id);
}

// Shows the element with this text, or hides it if there is none.
export function tell(id, text) {
  $(id).hidden = !text;
  if ($(id).textContent !== (text || "")) $(id).textContent = text || "";
}

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// Rebuilding a list that has not changed would swallow a tap on it, and close an open menu.
const filled = new Map();
export function fill(id, items, make) {
  const json = JSON.stringify(items);
  if (filled.get(id) === json) return;
  filled.set(id, json);
  $(id).replaceChildren(...items.map(make));
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function capital(text) {
  return text[0].toUpperCase() + text.slice(1);
}

export function sentence(text) {
  return text && capital(text) + (/[.?!…]$/.test(text) ? "" : ".");
}

// Keeps a direction mark in a name from turning round the words beside it.
export function isolated(name) {
  return `\u2068${name}\u2069`;
}
