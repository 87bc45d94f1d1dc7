// What each tap does.

import { $ } from "./dom.js";
import { nearest, spotOf } from "./geometry.js";
import { call, follow } from "./link.js";
import { FloorMap } from "./map.js";
import { showSheet } from "./sheet.js";
import { cellOf, fix, freeName, onFloor, plan, rooms, setFloor, setSite, state, visiting } from "./state.js";

const ZOOM_STEP = 1.6;
const SAME_ROOM_M = 3; // a new cell is offered the room of one this close
const BUZZ_MS = 200;

const map = new FloorMap($("map"), tapped);
let siteAsked = null; // the number of the latest state of the site that was asked for

function show() {
  showSheet();
  if (!state.site) return;
  const scaled = !plan() || Boolean(plan().placement);
  const visited = visiting() && cellOf(visiting().cell);
  const picked = visited ? visited.x !== null && onFloor(visited) && spotOf(visited) : state.task?.spot;
  map.show({ cells: state.cells, plan: plan(), scaled, picked, marks: state.task?.marks ?? null });
  const here = fix();
  map.locate(here?.x !== undefined && onFloor(here) && scaled ? here : null);
}

// Every handler goes through this, so that none forgets to redraw or to report a failure.
function handler(action) {
  return async (...values) => {
    state.error = null;
    try {
      await action(...values);
    } catch (error) {
      state.error = error.message;
    }
    show();
  };
}

async function post(path, body) {
  Object.assign(state, { waiting: true, uploading: body instanceof Blob });
  show();
  try {
    return await call("POST", path, body);
  } finally {
    state.waiting = state.uploading = false;
  }
}

function goTo(floor) {
  setFloor(floor);
  state.task = null;
  state.tab = rooms().length && !state.cells.length && !plan() ? "rooms" : "map";
  show();
  map.fit();
}

async function loadSite() {
  const asked = (siteAsked = state.live.site);
  let site;
  try {
    site = await call("GET", "site");
  } catch (error) {
    if (error.status) state.error = error.message;
    else siteAsked = null; // the next heartbeat tries again
    return;
  }
  if (asked !== siteAsked) return;
  const before = state.site && JSON.stringify(plan());
  setSite(site);
  if (!before) goTo(fix() ?? state.site.cells[0] ?? state.site.plans[0] ?? state.floor);
  else if (before !== JSON.stringify(plan())) planChanged();
}

// Spots that were tapped on the old plan are no longer where the user meant.
function planChanged() {
  goTo(state.floor);
  if (plan() && !plan().placement) placePlan();
}

function placePlan(kind = state.cells.length < 2 ? "measuring" : "aligning") {
  state.tab = "map";
  state.task = { kind, marks: [] };
  $("measuring").reset();
}

function pick(cell, spot) {
  if (visiting()) return;
  state.floorChosen = true;
  state.task = { kind: "picked", cell, spot };
  $("cell-name").value = spot ? freeName() : "";
  $("cell-room").value = (spot && nearest(state.cells, spot, SAME_ROOM_M)?.room) || "";
}

function pickCell(cell) {
  pick(cell, cell.x === null ? null : spotOf(cell));
}

function tapped(spot, cell) {
  if (!state.site || visiting() || state.waiting) return;
  handler(async () => {
    const { task } = state;
    if (task?.kind === "measuring") task.marks = [...(task.marks.length < 2 ? task.marks : []), spot];
    else if (task?.kind === "aligning") await align(task, spot, cell);
    else if (plan() && !plan().placement) placePlan();
    else if (cell) pickCell(cell);
    else
      pick(
        null,
        spot.map((metres) => Math.round(100 * metres) / 100),
      );
  })();
}

// The marks alternate: a cell, then its spot on the picture.
async function align(task, spot, cell) {
  const wantsCell = task.marks.length % 2 === 0;
  if (wantsCell && !cell) throw new Error("Tap one of the dots");
  const marks = [...task.marks, wantsCell ? spotOf(cell) : spot];
  task.marks = marks.length < 4 ? marks : [];
  if (marks.length < 4) return;
  await post("line-up", { ...onPicture([marks[1], marks[3]]), spots: [marks[0], marks[2]] });
  state.task = null;
}

function onPicture(spots) {
  return { ...state.floor, picture: plan().picture, pixels: spots.map((spot) => map.pixelOf(spot)) };
}

const clicks = {
  "zoom-in": () => map.zoom(ZOOM_STEP),
  "zoom-out": () => map.zoom(1 / ZOOM_STEP),
  "zoom-fit": () => map.fit(),
  "show-map": () => Object.assign(state, { tab: "map", task: null }),
  "show-rooms": () => Object.assign(state, { tab: "rooms", task: null }),
  "open-menu": () => $("menu").showModal(),
  "add-floor": () => {
    $("new-place-name").value = state.floor.place;
    $("new-floor-number").value = (state.floor.floor ?? 0) + 1;
    $("new-floor").showModal();
  },
  "close-new-floor": () => $("new-floor").close(),
  "first-plan": () => $("picture").click(),
  "load-plan": () => $("picture").click(),
  "remove-plan": () =>
    confirm("Remove the picture of this floor? Its cells and scans stay.") && post("remove-plan", state.floor),
  measure: () => placePlan("measuring"),
  align: () => placePlan("aligning"),
  report: () => window.open("report", "_blank", "noreferrer"),
  stop: () => post("stop"),
  undo: () => post("undo", { visit: state.live.visit.id }),
  train: () => post("train"),

  where() {
    const here = fix();
    if (!here) return;
    state.floorChosen = false;
    if (!onFloor(here)) goTo(here);
    state.tab = here.x === undefined ? "rooms" : "map";
    if (here.x !== undefined) map.centre(spotOf(here));
  },

  async next() {
    if (state.tab === "map" && plan() && !plan().placement) return placePlan();
    const name = await post("next", state.floor);
    const cell = state.site.cells.find((one) => one.name === name && onFloor(one));
    if (!cell) return;
    state.tab = cell.x === null ? "rooms" : "map";
    pickCell(cell);
    if (cell.x !== null) map.reveal(spotOf(cell));
  },

  "add-room"() {
    pick(null, null);
    show();
    $("cell-name").focus();
  },

  "room-list"({ target }) {
    const room = rooms().find((one) => one.name === target.closest("button")?.value);
    if (room) pickCell(room);
  },
};

const submissions = {
  async picked() {
    const { cell, spot } = state.task;
    const described = { ...state.floor, name: $("cell-name").value, room: $("cell-room").value, at: spot };
    await post("visit", cell ? { place: cell.place, name: cell.name } : described);
    state.task = null;
  },

  async measuring() {
    const typed = /^\s*(\d*[.,]?\d+)\s*m?\s*$/.exec($("metres").value);
    const metres = typed && Number(typed[1].replace(",", "."));
    if (!metres) throw new Error("Type the distance in metres, such as 7.5");
    const moveCells = $("stretch-cells").required && $("stretch-cells").checked;
    await post("scale", { ...onPicture(state.task.marks), metres, move_cells: moveCells });
    state.task = null;
  },

  "new-floor"() {
    const typed = $("new-place-name").value.trim().normalize();
    const alike = [...state.site.cells, ...state.site.plans].find(
      (one) => one.place.toLowerCase() === typed.toLowerCase(),
    );
    $("new-floor").close();
    state.floorChosen = true;
    goTo({
      place: alike?.place ?? typed,
      floor: $("new-floor-number").value ? Number($("new-floor-number").value) : null,
    });
  },
};

const changes = {
  floor() {
    state.floorChosen = true;
    goTo(JSON.parse($("floor").value));
  },

  async picture() {
    const [file] = $("picture").files;
    $("picture").value = "";
    if (!file) return;
    const most = state.site.max_upload_bytes;
    if (file.size > most) throw new Error(`The picture is over ${most >> 20} MB: scale it down`);
    state.floorChosen = true;
    const { place, floor } = state.floor;
    await post(`plan?${new URLSearchParams(floor === null ? { place } : { place, floor })}`, file);
  },
};

for (const [type, actions] of Object.entries({ click: clicks, submit: submissions, change: changes })) {
  for (const [id, action] of Object.entries(actions)) $(id).addEventListener(type, handler(action));
}
document.addEventListener("submit", (event) => event.target.parentElement === $("menu") || event.preventDefault());
$("menu").addEventListener("click", ({ target }) => target === $("menu") && target.close());
for (const button of document.querySelectorAll(".cancel")) button.onclick = handler(() => (state.task = null));
$("advice").open = $("map").offsetParent.offsetLeft > 0; // beside the map, there is room for it

follow(
  async (live) => {
    const was = visiting();
    Object.assign(state, { live, lost: null });
    // The user is standing still, and not looking at the screen.
    if (was && !visiting() && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(BUZZ_MS);
    if (state.site && fix() && !onFloor(fix()) && !state.floorChosen && !state.task) goTo(fix());
    show();
    if (live.site !== siteAsked) await loadSite().then(show);
  },
  (reason) => {
    state.lost = reason;
    show();
  },
);
