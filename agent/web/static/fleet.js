// The fleet's page: every device on the floor plans, and lists of those that need attention.

import { $, element, fill, isolated, sentence, tell } from "./dom.js";
import { nearest } from "./geometry.js";
import { call, follow } from "./link.js";
import { FloorMap } from "./map.js";
import { floorKey, floorOf, onFloor, plan, setSite, state } from "./state.js";
import { facts, floorName, floorTitle } from "./words.js";

const MOST_LISTED = 40; // in each list; the search finds the others
const MOST_LABELLED = 40; // with more dots than this, their names would hide them
const MOST_NAMED = 8; // in a room's tile
const ZOOM_STEP = 1.6;
const byName = new Intl.Collator("en", { numeric: true }).compare;

const devices = new Map(); // by id; see agent/fleet.py
let fleet = null; // the last update; see agent/web/fleet.py
let chosen = null; // a device's id
let stamp = null; // of the site that has been asked for
let fitted = null;
let dots = new Map(); // by id
let frame = 0;

const map = new FloorMap($("map"), (spot) => choose(nearest([...dots.values()], spot)?.key ?? null));

// Each list's title, who is in it, and what it says of each.
const LISTS = {
  offline: ["Offline", (one) => one.condition === "offline", (one) => (one.room ? `last in ${whereabouts(one)}` : one.reason)],
  lost: ["Lost", (one) => one.condition === "lost", (one) => one.reason ?? "it has sent no readable position"],
  other: ["On another model", hasOtherModel, (one) => facts(one.model, isForeign(one) && "of another site")],
  warned: ["With a warning", (one) => one.warning, (one) => one.warning],
  located: ["Located", (one) => one.condition === "located", whereabouts],
};

function hasOtherModel(device) {
  return Boolean(device.model) && device.model !== fleet.model;
}

function isForeign(device) {
  return Boolean(device.site && fleet.site) && device.site !== fleet.site;
}

// An offline device is drawn, at its last position, only while it is the chosen one.
function isHere(device) {
  return !isForeign(device) && Boolean(device.room) && (device.condition === "located" || device.id === chosen);
}

function whereabouts(device) {
  const named = device.place || device.floor !== undefined;
  return facts(device.room && isolated(device.room), named && floorName(floorOf(device)));
}

function choose(id, { reveal = false } = {}) {
  chosen = id === chosen && !reveal ? null : id;
  const device = devices.get(chosen);
  if (reveal && device && isHere(device)) {
    Object.assign(state, { floor: floorOf(device), floorChosen: true, tab: device.x === undefined ? "rooms" : "map" });
  }
  render();
  if (reveal && dots.has(chosen)) map.show({ ...scene(), picked: [device.x, device.y] });
  map.show(scene());
}

// Cells would only hide the dots, but without a plan they are all that shows the floor's shape.
function scene() {
  const placed = plan()?.placement ? plan() : null;
  return { plan: placed, cells: placed ? [] : state.site.cells.filter((cell) => cell.x !== null && onFloor(cell)) };
}

function render() {
  if (!fleet || !state.site) return tell("problem", sentence(state.lost ?? state.error));
  // While a link is down, the devices may be anywhere by now.
  const problem = state.lost ?? fleet.problem;
  const all = problem ? [] : [...devices.values()].sort((a, b) => byName(a.name, b.name));
  const wanted = $("search").value.trim().toLowerCase();
  const found = all.filter((device) => device.name.toLowerCase().includes(wanted));
  tell("problem", sentence(problem ?? state.error));
  tell("notice", fleet.notice);
  tell("model", fleet.model && `The model to have is ${fleet.model}.`);
  tell("nothing", !problem && !found.length && (all.length ? "No device has that name." : "No device has published to this broker, or this login may not read their topics."));
  showTotals(all, problem);
  showLists(found);
  showChosen(!problem && devices.get(chosen));
  showFloor(found.filter(isHere));
}

function showTotals(all, problem) {
  const [offline, lost, other, , located] = Object.values(LISTS).map(([, belongs]) => all.filter(belongs).length);
  tell("where-name", problem ? "Not connected" : `${located.toLocaleString("en")} of ${all.length.toLocaleString("en")} located`);
  $("where-detail").textContent = facts(offline && `${offline} offline`, lost && `${lost} lost`, other && `${other} on another model`) || "The fleet";
  $("lamp").classList.toggle("on", !problem);
}

// The buttons stay, and only their text changes: replacing one would swallow a tap on it.
function showLists(found) {
  for (const [id, [title, belongs, detail]] of Object.entries(LISTS)) {
    const members = found.filter(belongs);
    const listed = members.slice(0, MOST_LISTED);
    $(id).hidden = !members.length;
    tell(`${id}-title`, `${title} (${members.length.toLocaleString("en")})`);
    fill(`${id}-list`, [...listed.map((device) => device.id), members.length - listed.length], listItem);
    listed.forEach((device, index) => {
      const [name, more] = $(`${id}-list`).children[index].children;
      write(name, device.name);
      write(more, detail(device) ?? "");
    });
  }
}

// A device's id, or the number of those that are left out.
function listItem(item) {
  if (typeof item === "number") return element("p", item ? `and ${item.toLocaleString("en")} more` : "");
  const button = element("button", "");
  button.append(element("strong", ""), element("small", ""));
  button.onclick = () => choose(item, { reveal: true });
  return button;
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function showChosen(device) {
  if (!device) return tell("chosen", null);
  const { name, condition, radius, model, version, warning } = device;
  const where = facts(condition === "offline" && "offline", LISTS[condition][2](device));
  const within = condition === "located" && radius && `±\u00a0${radius.toFixed(1)}\u00a0m`;
  const software = [model && `model ${isolated(model)}`, version && `wifiloc ${isolated(version)}`];
  tell("chosen", facts(`${isolated(name)}: ${where}`, within, ...software, warning));
}

function showFloor(placed) {
  const { cells, plans } = state.site;
  const floors = new Map([...plans, ...cells, ...placed].map((one) => [`${one.floor ?? null} ${one.place ?? ""}`, floorOf(one)]));
  const sorted = [...floors.values()].sort((a, b) => byName(a.place, b.place) || a.floor - b.floor);
  // Until the user chooses a floor, it is the first that has a device, and stays so while it has one.
  const occupied = (floor) => placed.some((device) => onFloor(device, floor));
  if (!state.floorChosen && !occupied(state.floor)) state.floor = sorted.find(occupied) ?? sorted[0] ?? state.floor;
  $("floor").hidden = sorted.length < 2;
  fill("floor", sorted, (floor) => new Option(floorTitle(floor), floorKey(floor)));
  $("floor").value = floorKey(state.floor);

  const here = placed.filter((device) => onFloor(device));
  const drawn = here.filter((device) => device.x !== undefined);
  const shown = scene();
  const tab = drawn.length || shown.plan || shown.cells.length ? state.tab : "rooms";
  for (const name of ["map", "rooms"]) {
    $(name).hidden = tab !== name;
    $(`show-${name}`).ariaPressed = tab === name;
  }
  if (tab === "rooms") return showRooms(here);
  map.show(shown);
  showDots(drawn);
  const framing = JSON.stringify([state.floor, shown.plan, !shown.plan && !shown.cells.length && drawn.length > 1]);
  if (fitted !== framing) map.fit();
  fitted = framing;
}

// The map moves only the dots that are new objects.
function showDots(drawn) {
  const crowded = drawn.length > MOST_LABELLED;
  $("map").classList.toggle("crowded", crowded);
  const before = dots;
  dots = new Map();
  for (const device of drawn) {
    const { id: key, x, y, radius } = device;
    const kind = key === chosen ? "chosen" : hasOtherModel(device) ? "other" : "";
    const dot = { key, x, y, radius, kind, label: crowded && key !== chosen ? "" : device.name };
    const old = before.get(key);
    dots.set(key, old && Object.keys(dot).every((field) => old[field] === dot[field]) ? old : dot);
  }
  map.locate([...dots.values()]);
}

function showRooms(here) {
  const rooms = new Map(state.site.cells.filter((cell) => cell.room && onFloor(cell)).map((cell) => [cell.room, []]));
  for (const { room, name } of here) (rooms.get(room) ?? rooms.set(room, []).get(room)).push(name);
  fill("room-list", [...rooms].sort(([a], [b]) => byName(a, b)), ([room, names]) => {
    const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
    const tile = element("div", "");
    tile.append(element("strong", room), element("small", names.slice(0, MOST_NAMED).map(isolated).join(", ") + more || "no device"));
    return tile;
  });
}

function renderSoon() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    render();
  });
}

async function loadSite(wanted) {
  stamp = wanted;
  try {
    setSite(await call("GET", "site"));
    state.error = null;
  } catch (error) {
    [stamp, state.error] = [null, error.message];
  }
  renderSoon();
}

follow(
  (update) => {
    if (update.first) devices.clear();
    for (const device of update.changed) devices.set(device.id, device);
    for (const id of update.removed) devices.delete(id);
    [fleet, state.lost] = [update, null];
    if (stamp !== update.stamp) loadSite(update.stamp);
    renderSoon();
  },
  (reason) => {
    state.lost = reason;
    renderSoon();
  },
);

function change(changes) {
  Object.assign(state, changes);
  render();
}

$("search").oninput = render;
$("floor").onchange = () => change({ floor: JSON.parse($("floor").value), floorChosen: true });
$("show-map").onclick = () => change({ tab: "map" });
$("show-rooms").onclick = () => change({ tab: "rooms" });
$("zoom-in").onclick = () => map.zoom(ZOOM_STEP);
$("zoom-out").onclick = () => map.zoom(1 / ZOOM_STEP);
$("zoom-fit").onclick = () => map.fit();
