// Keeps the buttons safe from a double tap, and the keyboard's focus on something that is visible.

import { $, tell } from "./dom.js";
import { DOUBLE_TAP_MS } from "./gestures.js";

// Unlike `disabled`, `aria-disabled` lets a button keep the focus.
const BUTTONS = document.querySelectorAll("aside button, dialog button");

let settling = 0; // a timer
let step = null;
let opener = null; // what had the focus when the sheet was last idle
let byKeyboard = false;

// The sheet or a dialog has just changed, so a tap now was aimed at what lay there before.
function settle() {
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = 0;
    markButtons();
  }, DOUBLE_TAP_MS);
  markButtons();
}

function markButtons() {
  for (const button of BUTTONS) button.ariaDisabled = Boolean(settling) || button.classList.contains("unavailable");
}

// `id` is the part of the sheet that shows. While `blocked`, the server can be asked nothing.
export function showStep(id, blocked) {
  for (const button of document.querySelectorAll("aside button:not(.cancel)")) {
    button.classList.toggle("unavailable", blocked);
  }
  if (id !== step) settle();
  markButtons();
  if (byKeyboard) keepFocus(id);
  step = id;
}

function keepFocus(id) {
  const focused = document.activeElement;
  if (step === "idle" && id !== "idle") opener = focused;
  const lost = focused === document.body || !visible(focused);
  if (document.querySelector("dialog[open]") || !(lost || (id !== step && id !== "idle"))) return;
  const [map, own] = [$("map").querySelector(".overlay"), [...$(id).querySelectorAll(".primary, [data-main]")]];
  const wanted = id === "idle" ? [opener, map, $("add-room")] : [...own, map];
  if (!focused.matches("aside input") || lost) wanted.find(visible)?.focus();
}

function visible(element) {
  return element && element !== document.body && element.getClientRects().length > 0;
}

export function openDialog(id) {
  $(id).showModal();
  settle();
}

// Resolves to whether the user pressed `verb`.
export function ask(question, detail, verb) {
  tell("question-title", question);
  tell("question-detail", detail);
  tell("yes", verb);
  $("question").returnValue = "";
  openDialog("question");
  return new Promise((resolve) => ($("question").onclose = () => resolve($("question").returnValue === "yes")));
}

document.addEventListener(
  "click",
  (event) => {
    const control = event.target.closest("aside button, dialog");
    if (!control) return;
    const isTap = event.detail > 0;
    if (control.classList.contains("unavailable") || (settling && isTap)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (isTap && event.target.closest("button")) {
      settle();
    }
  },
  { capture: true },
);
document.addEventListener("pointerdown", () => (byKeyboard = false), { capture: true });
document.addEventListener(
  "keydown",
  (event) => {
    // A phone's own keyboard should not pop up again at the next step.
    byKeyboard ||= !event.target.matches("input") || matchMedia("(hover: hover)").matches;
    if (event.repeat && event.key === "Enter") event.preventDefault(); // held down, it would press button after button
  },
  { capture: true },
);
