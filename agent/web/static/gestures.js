// Taps, drags, pinches, the wheel and the keys, in an element's own pixels.

import { distance } from "./geometry.js";

const TAP_SLOP_PX = 9; // a finger rolls this far without meaning to drag
const WHEEL_PX_PER_DOUBLING = 350;
const WHEEL_LINE_PX = 30;
const DOUBLE_TAP_PX = 30;
const KEY_STEP_PX = { coarse: 20, fine: 2 };
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
export const DOUBLE_TAP_MS = 500; // the longest that phones and desktops allow by default
export const ZOOM_STEP = 1.6;

// Where a finger last left the page, on whatever element.
let lastLift = { time: -Infinity, point: [0, 0] };
document.addEventListener("pointerup", ({ timeStamp, clientX, clientY }) => {
  lastLift = { time: timeStamp, point: [clientX, clientY] };
});

// The second half of a double tap, whose first half may have hit a button that has since gone.
function repeats({ timeStamp, clientX, clientY }) {
  return timeStamp - lastLift.time < DOUBLE_TAP_MS && distance(lastLift.point, [clientX, clientY]) < DOUBLE_TAP_PX;
}

// From the keyboard, `tap` and `zoom` get no point.
export function listen(element, { tap, pan, zoom }) {
  const fingers = new Map();
  let tapStart = null;

  function pointOf(event) {
    const box = element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  function grip() {
    const [a, b = a] = fingers.values();
    return { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], spread: distance(a, b) };
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, pointOf(event));
    tapStart = fingers.size === 1 ? pointOf(event) : null;
  });

  element.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    if (tapStart && distance(tapStart, pointOf(event)) < TAP_SLOP_PX) return;
    tapStart = null;
    const before = grip();
    fingers.set(event.pointerId, pointOf(event));
    const now = grip();
    pan(now.middle[0] - before.middle[0], now.middle[1] - before.middle[1]);
    if (before.spread && now.spread) zoom(now.spread / before.spread, now.middle);
  });

  for (const ending of ["pointerup", "pointercancel"]) {
    element.addEventListener(ending, (event) => {
      if (fingers.delete(event.pointerId) && tapStart && ending === "pointerup" && !repeats(event)) tap(tapStart);
      if (!tapStart) event.stopPropagation(); // the end of a drag starts no double tap
      tapStart = null;
    });
  }

  // The sheet grows under a tap, and the browser's late click would press whatever came to lie there.
  element.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());

  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? WHEEL_LINE_PX : 1);
      zoom(2 ** (-pixels / WHEEL_PX_PER_DOUBLING), pointOf(event));
    },
    { passive: false },
  );

  element.addEventListener("keydown", (event) => {
    const { key, shiftKey, repeat } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) pan(...ARROWS[key].map((sign) => sign * KEY_STEP_PX[shiftKey ? "fine" : "coarse"]));
    else if (["+", "=", "-"].includes(key)) zoom(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP);
    else if (["Enter", " "].includes(key)) repeat || tap();
    else return;
    event.preventDefault();
  });
}
