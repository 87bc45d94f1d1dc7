// Puts the page together: every change of `state` ends in `show`.

import * as cells from "./cells.js";
import { openDialog, showStep } from "./controls.js";
import { $, tell } from "./dom.js";
import * as elsewhere from "./elsewhere.js";
import * as floors from "./floors.js";
import { spotOf } from "./geometry.js";
import { ZOOM_STEP } from "./gestures.js";
import { FloorMap } from "./map.js";
import * as plans from "./plans.js";
import { connect, save } from "./server.js";
import * as sheet from "./sheet.js";
import { advice, cellOf, fix, floorKey, goTo, onFloor, plan, state, unplaced, visiting } from "./state.js";

const BUZZ_MS = 200;
const VIEWS = { ...sheet.views, ...cells.views, ...plans.views, ...elsewhere.views }; // by the id of their part of the sheet

const map = new FloorMap($("map"), handler(tapped));
const last = { site: null, plan: null, frame: null, visiting: false }; // as last shown

function show() {
  if (state.site) react();
  sheet.showHeader();
  if (!state.site) return;
  const step = visiting() ? "visiting" : state.visit?.elsewhere ? "elsewhere" : (state.task?.kind ?? "idle");
  for (const id of Object.keys(VIEWS)) $(id).hidden = id !== step;
  VIEWS[step](state.task);
  sheet.showSurroundings();
  showMap(step);
  showStep(step, state.waiting || Boolean(state.lost));
  floors.rememberFloor();
}

// To what has happened elsewhere.
function react() {
  if (!last.site) floors.recallFloor();
  cells.checkCell();
  const busy = state.floorChosen || state.task || document.querySelector("dialog[open]");
  if (fix() && !onFloor(fix()) && !busy) goTo(fix());
  // Spots that were tapped on the old plan are no longer where the user meant.
  const planNow = JSON.stringify(plan());
  if (state.site !== last.site && planNow !== last.plan) state.task = null;
  // The user is standing still, and not looking at the screen.
  if (last.visiting && !visiting() && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(BUZZ_MS);
  Object.assign(last, { site: state.site, plan: planNow, visiting: Boolean(visiting()) });
}

function showMap(step) {
  const placing = step in plans.views;
  const { caption, ...scene } = placing ? plans.scene(state.task) : floorScene(step);
  tell("caption", caption);
  document.querySelector("nav").hidden = placing;
  document.body.classList.toggle("busy", step !== "idle");
  map.show(scene);
  const here = fix();
  map.locate(here?.x !== undefined && onFloor(here) && !placing && !unplaced() ? [here] : []);
  const frame = JSON.stringify([floorKey(state.floor), scene.plan, caption]);
  if (frame !== last.frame) map.fit({ keepFollowing: !state.floorChosen });
  last.frame = frame;
}

function floorScene(step) {
  if (unplaced()) return { plan: plan(), scaled: false };
  const visited = visiting() && cellOf(visiting().cell);
  const picked = visited ? visited.x !== null && onFloor(visited) && spotOf(visited) : state.task?.spot;
  return { cells: state.cells, plan: plan(), picked, advice: ["idle", "picked"].includes(step) ? advice("map") : [] };
}

// Every action goes through this, so that none forgets to redraw or to report a failure.
// An action may return a function, to be called once its result shows.
function handler(action) {
  return async (...values) => {
    if (!state.site) return;
    state.error = state.told = null;
    let then;
    try {
      then = await action(...values);
    } catch (error) {
      state.error = error.message;
    }
    show();
    if (then instanceof Function) then(...values);
  };
}

function tapped(...found) {
  if (visiting() || state.visit?.elsewhere || state.waiting) return;
  if (state.task?.kind in plans.views) return plans.tapped(...found);
  return unplaced() ? plans.placeStoredPlan() : cells.tapped(...found);
}

const actions = {
  click: {
    "zoom-in": () => map.zoom(ZOOM_STEP),
    "zoom-out": () => map.zoom(1 / ZOOM_STEP),
    "zoom-fit": () => map.fit(),
    "show-map": () => Object.assign(state, { tab: "map", task: null }),
    "show-rooms": () => Object.assign(state, { tab: "rooms", task: null }),
    report: () => void window.open("report", "_blank", "noreferrer"),
    train: () => save("train"),

    "open-menu"() {
      sheet.showMenu();
      openDialog("menu");
    },

    where() {
      const here = fix();
      if (!here || state.task?.kind in plans.views) return;
      goTo(here);
      Object.assign(state, { floorChosen: false, tab: here.x === undefined ? "rooms" : "map" });
      return () => map.follow();
    },
  },
};

for (const part of [actions, cells.actions, plans.actions, floors.actions, elsewhere.actions]) {
  for (const [type, byId] of Object.entries(part)) {
    for (const [id, action] of Object.entries(byId)) $(id).addEventListener(type, handler(action));
  }
}
const cancel = handler(() => (state.task = null));
for (const button of document.querySelectorAll(".cancel")) button.onclick = cancel;
document.addEventListener(
  "keydown",
  ({ key }) => key === "Escape" && !document.querySelector("dialog[open]") && cancel(),
);
document.addEventListener("submit", (event) => event.target.matches("#menu *, #question *") || event.preventDefault());
$("menu").addEventListener("click", ({ target }) => target === $("menu") && target.close());
$("advice").open = $("map").offsetParent.offsetLeft > 0; // beside the map, there is room for it

connect(show);
