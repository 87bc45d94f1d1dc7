// The state in words: the header, the sheet between tasks, the menu and the list of rooms.

import { $, count, element, fill, sentence, tell } from "./dom.js";
import { floorToStackOn } from "./plans.js";
import { advice, cellOf, fix, floorKey, floors, floorsOfPlace, plan, rooms, unplaced } from "./state.js";
import { state, visiting } from "./state.js";
import { cellName, coordinates, facts, floorName, floorTitle, scansOf } from "./words.js";

const STATES = {
  unknown: "Not sure where",
  "no-model": "No position yet",
  "no-radio": "No radio",
  stale: "Waiting for a scan",
};
const MODEL_LOAD_MS = 30000; // the daemon looks for a new model between scans; after this, something is wrong
const SPOT_NAME = /^-?[\d.]+,-?[\d.]+(@-?\d+)?$/; // of a cell that was named for its coordinates

export function showHeader() {
  const here = fix();
  const position = state.lost ? null : state.live?.position;
  tell("offline", state.lost);
  tell("error", sentence(state.error));
  $("lamp").classList.toggle("on", Boolean(here));
  if (!here) {
    tell("where-name", state.lost ? "Not connected" : STATES[position?.state ?? "stale"]);
    $("where-detail").textContent = position?.state === "no-model" ? whyNoModel(position) : (position?.reason ?? "");
    return;
  }
  const unnamed = here.x !== undefined && SPOT_NAME.test(here.cell);
  tell("where-name", here.room ?? (unnamed ? `At ${coordinates([here.x, here.y])}` : `Cell ${here.cell}`));
  $("where-detail").textContent = facts(
    (here.place || (here.floor !== undefined && state.site && floors().length > 1)) && floorName(here),
    here.radius !== undefined && `within ${here.radius.toFixed(1)} m`,
    here.confidence !== undefined && `${Math.round(100 * here.confidence)}% sure`,
  );
}

// The daemon's own reason names commands, and lags behind the training.
function whyNoModel({ reason }) {
  if (!state.site) return "";
  if (visiting()) return "The model is trained after this visit";
  if (state.live.training.running) return "Training the model…";
  if (state.site.untrained) return "Press Train to make the model";
  if (!state.site.trained) return "Survey a few spots first";
  return performance.now() - state.site.loadedAt < MODEL_LOAD_MS ? "Loading the model…" : reason;
}

export const views = {
  idle() {
    const onMap = state.tab === "map";
    const cells = onMap ? state.cells : rooms();
    const blank = onMap && !plan() && !cells.length;
    const step = onMap ? "Tap where you stand" : `${cells.length ? "Tap" : "Add"} the room you are in`;
    const needsPlacing = onMap && unplaced();
    tell("hint", state.uploading ? "Loading the plan…" : needsPlacing ? "The plan is not placed yet" : step);
    tell("coverage", coverage(cells, onMap, blank));
    const kinds = new Set([...cells.map((cell) => cell.coverage), ...advice().map(() => "advised")]);
    for (const item of $("legend").children) item.hidden = !kinds.has(item.className);
    $("legend").hidden = [...kinds].every((kind) => kind === "surveyed");
    $("unnumbered").hidden = state.floor.floor !== null || floorsOfPlace().length < 2;
    $("first-plan").hidden = !blank;
    $("place-plan").hidden = !needsPlacing;
    const left = state.site.cells.some((cell) => cell.place === state.floor.place && cell.coverage !== "surveyed");
    tell("next", left && !needsPlacing && `Next ${onMap ? "cell" : "room"} to survey`);
    showLastChange();
  },

  visiting() {
    const { cell, advice: instruction, kept, target, aps } = visiting();
    const progress = target ? `${kept} of ${count(target, "scan")} · ${count(aps, "AP")} heard` : "Scanning…";
    const unknown = "The scans so far are saved. The visit goes on only if wifiloc still runs.";
    tell("visit-title", `${state.lost ? "Last seen surveying" : "Surveying"} ${cellName(cellOf(cell))}`);
    tell("visit-advice", state.lost ? unknown : instruction);
    $("visit-progress").value = target ? kept / target : 0;
    tell("visit-count", progress);
    showNotes("visit-notes", visiting());
  },
};

function coverage(cells, onMap, blank) {
  if (blank) return "Use the grid as it is, or load a floor plan. If knowing the room is enough, choose Rooms.";
  if (!cells.length) return onMap ? "Nothing is surveyed here yet." : "Rooms need no map. There are none yet.";
  const [done, thin] = ["surveyed", "thin"].map((kind) => cells.filter((cell) => cell.coverage === kind).length);
  const surveyed = `${done.toLocaleString("en")} of ${count(cells.length, onMap ? "cell" : "room")} surveyed`;
  return facts(surveyed, thin && `${thin.toLocaleString("en")} ${thin === 1 ? "needs" : "need"} more`);
}

// It is read from the survey, so it holds whoever made the change.
function showLastChange() {
  const [{ change }, { visit }] = [state.site, state];
  const justMade = Boolean(visit?.id) && visit.id === change?.visit;
  tell("told", state.told);
  $("outcome").hidden = !change;
  if (justMade) tell("outcome-text", `Kept ${count(change.scans, "scan")} in ${cellName(cellOf(visit.cell))}`);
  else tell("outcome-text", change && `Last change: ${change.what}`);
  const empty = visit && !visit.kept && `No scans were kept in ${cellName(cellOf(visit.cell))}.`;
  showNotes("outcome-notes", justMade || empty ? visit : { warnings: [] }, empty);
}

function showNotes(id, { warnings, error }, first) {
  const notes = [[first, "warning"], ...warnings.map((text) => [text, "warning"]), [sentence(error), "error"]];
  fill(
    id,
    notes.filter(([text]) => text),
    ([text, kind]) => element("p", text, `note ${kind}`),
  );
}

// All that is there whatever the task.
export function showSurroundings() {
  const { position, notice } = state.live;
  // A visit gives its own warning of a missing radio, and a task needs the room.
  const warning = position?.state === "no-radio" && !visiting() ? sentence(position.reason) : notice;
  tell("notice", !state.lost && !state.task && warning);
  showControls();
  showRooms();
  showModel();
}

function showControls() {
  for (const tab of ["map", "rooms"]) {
    $(tab).hidden = state.tab !== tab;
    $(`show-${tab}`).ariaPressed = state.tab === tab;
  }
  const choices = floors();
  fill("floor", choices, (floor) => new Option(floorTitle(floor), floorKey(floor)));
  $("floor").hidden = choices.length < 2;
  if ($("floor").value !== floorKey(state.floor)) $("floor").value = floorKey(state.floor);
}

export function showMenu() {
  const placed = plan() && !unplaced();
  const below = placed && floorToStackOn();
  $("remove-plan").hidden = !plan();
  $("measure").hidden = !placed;
  $("align").hidden = !placed || !state.cells.length;
  tell("stack", below && `Line this floor up with ${floorName(below.floor)}`);
  $("number-floor").hidden = state.floor.floor !== null;
  $("report").hidden = !state.site.cells.length;
}

function showRooms() {
  const here = fix();
  const chosen = visiting() ? cellOf(visiting().cell) : state.task?.cell;
  const ranks = new Map(advice("rooms").map((mark) => [mark.cell, mark.number]));
  const listed = rooms().map((room) => ({ ...room, rank: ranks.get(room.name) }));
  fill("room-list", listed, (room) => {
    const [button, name] = [element("button", ""), element("span", room.name)];
    if (room.rank) name.append(element("span", room.rank, "rank"));
    button.value = room.name;
    button.append(
      name,
      element("small", facts(scansOf(room), room.floor !== null && `floor ${room.floor}`), room.coverage),
    );
    return button;
  });
  for (const button of $("room-list").children) {
    const is = (cell, name) => Boolean(cell) && (cell.place ?? "") === state.floor.place && name === button.value;
    button.classList.toggle("here", is(here, here?.cell));
    button.classList.toggle("picked", is(chosen, chosen?.name));
  }
}

function markName({ cell, x, y, ...floor }) {
  const name = cell === null ? `A new cell at ${coordinates([x, y])}` : cellName({ name: cell, x }, "Cell");
  return floors().length > 1 ? `${name} (${floorName(floor)})` : name;
}

function showModel() {
  const { running, error } = state.live.training;
  const { remarks, untrained } = state.site;
  const outdated = untrained && (error ? `Not trained. ${sentence(error)}` : "The model lacks the latest changes.");
  const quiet = Boolean(state.task || visiting() || state.lost);
  $("model").parentElement.hidden = quiet || !(running || outdated);
  tell("model", running ? "Training…" : outdated);
  $("train").hidden = running || !untrained;
  const lines = [...remarks, ...state.site.advice.map((mark) => `${mark.number}. ${markName(mark)}: ${mark.why}.`)];
  $("advice").hidden = quiet || running || !lines.length;
  fill("advice-lines", lines, (line) => element("p", line));
}
