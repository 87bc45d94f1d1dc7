// The state in words: all of the page but the map.

import { $, count, element, fill, isolated, sentence, tell } from "./dom.js";
import { cellOf, fix, floorKey, floors, onFloor, plan, rooms, state, visiting } from "./state.js";

const STATES = {
  unknown: "Not sure where",
  "no-model": "No position yet",
  "no-radio": "No radio",
  stale: "Waiting for a scan",
};
const SPOT_NAME = /^-?[\d.]+,-?[\d.]+(@-?\d+)?$/; // of a cell that was named for its coordinates
const ALIGN_STEPS = [
  "Tap a cell whose spot you can find on the plan.",
  "Now tap where that cell really is on the plan.",
  "Tap a second cell, far from the first.",
  "Now tap where that one really is.",
];

export function showSheet() {
  showPosition();
  tell("offline", state.lost);
  tell("error", sentence(state.error));
  if (!state.site || !state.live) return;
  const { position, notice } = state.live;
  // A visit gives its own warning of a missing radio.
  tell("notice", position?.state === "no-radio" && !visiting() ? sentence(position.reason) : notice);
  const shown = visiting() ? "visiting" : (state.task?.kind ?? "idle");
  for (const [id, show] of Object.entries({ idle, picked, visiting: progress, measuring, aligning })) {
    $(id).hidden = id !== shown;
    if (id === shown) show(state.task);
  }
  for (const button of document.querySelectorAll("aside .primary, #undo, #stop, #train"))
    button.disabled = state.waiting;
  showControls();
  showRooms();
  showModel();
}

function showPosition() {
  const here = fix();
  const position = state.lost ? null : state.live?.position;
  $("lamp").classList.toggle("on", Boolean(here));
  if (!here) {
    const surveyed = state.site?.cells.some((cell) => cell.scans);
    const reason = position?.state === "no-model" && !surveyed ? "Survey a few spots first" : position?.reason;
    tell("where-name", state.lost ? "Not connected" : STATES[position?.state ?? "stale"]);
    $("where-detail").textContent = reason ?? "";
    return;
  }
  const unnamed = here.x !== undefined && SPOT_NAME.test(here.cell);
  tell("where-name", here.room ?? (unnamed ? `At ${coordinates([here.x, here.y])}` : `Cell ${here.cell}`));
  $("where-detail").textContent = [
    here.radius !== undefined && `within ${here.radius.toFixed(1)} m`,
    here.confidence !== undefined && `${Math.round(100 * here.confidence)}% sure`,
    (here.place || (here.floor !== undefined && state.site && floors().length > 1)) && floorName(here),
  ]
    .filter(Boolean)
    .join(" · ");
}

function idle() {
  const onMap = state.tab === "map";
  const cells = onMap ? state.cells : rooms();
  const done = cells.filter((cell) => cell.scans).length;
  const unscaled = onMap && plan() && !plan().placement;
  const blank = onMap && !plan() && !cells.length;
  const step = onMap ? "Tap where you stand" : `${cells.length ? "Tap" : "Add"} the room you are in`;
  tell("hint", state.uploading ? "Loading the plan…" : unscaled ? "The plan needs a scale" : step);
  tell(
    "coverage",
    cells.length
      ? `${done.toLocaleString("en")} of ${count(cells.length, onMap ? "cell" : "room")} surveyed`
      : blank
        ? "Use the grid as it is, or load a floor plan. If knowing the room is enough, choose Rooms."
        : onMap
          ? "Nothing is surveyed here yet."
          : "This tab lists rooms without coordinates. There are none yet.",
  );
  $("legend").hidden = !onMap || cells.every((cell) => cell.coverage === "surveyed");
  $("first-plan").hidden = !blank;
  tell(
    "next",
    unscaled ? "Place the plan" : cells.some((cell) => !cell.scans && onFloor(cell)) && "Next unsurveyed cell",
  );

  const { visit } = state.live;
  $("outcome").hidden = !visit;
  if (!visit) return;
  const name = isolated(cellName(cellOf(visit.cell)));
  const kept = visit.kept ? `Kept ${count(visit.kept, "scan")} in ${name}` : `No scans kept in ${name}`;
  tell("outcome-text", visit.state === "undone" ? `Undid the visit to ${name}` : kept);
  $("undo").hidden = visit.state === "undone" || !visit.kept;
  showNotes("outcome-notes", visit);
}

function picked({ cell, spot }) {
  tell("picked-title", cell ? cellName(cell, "Cell") : spot ? "A new cell" : "A new room");
  const facts = [cell?.room && isolated(cell.room), spot && `at ${coordinates(spot)}`];
  tell("picked-detail", [...facts, cell && scansOf(cell)].filter(Boolean).join(" · "));
  $("new-cell").hidden = $("cell-name").disabled = Boolean(cell);
  $("room-field").hidden = !spot;
  fill("room-names", [...new Set(state.cells.map((one) => one.room).filter(Boolean))], (room) => new Option(room));
}

function progress() {
  const visit = visiting();
  tell("visit-title", `Surveying ${isolated(cellName(cellOf(visit.cell)))}`);
  tell("visit-advice", visit.advice);
  $("visit-progress").value = visit.target ? visit.kept / visit.target : 0;
  tell(
    "visit-count",
    visit.target ? `${visit.kept} of ${count(visit.target, "scan")} · ${count(visit.aps, "AP")} heard` : "Scanning…",
  );
  showNotes("visit-notes", visit);
}

function measuring({ marks }) {
  const steps = ["Tap one end of something whose length you know, such as a long wall.", "Now tap its other end.", ""];
  tell("measure-step", steps[marks.length]);
  $("measure-fields").hidden = $("set-scale").hidden = marks.length < 2;
  const moves = Boolean(marks.length === 2 && plan()?.placement && state.cells.length);
  $("stretch").hidden = !moves;
  $("stretch-cells").required = moves;
  tell(
    "stretch-text",
    `Change the coordinates of ${count(state.cells.length, "cell")} too, so that they stay where they are on the plan. ` +
      "If their coordinates are right, cancel and line the plan up instead.",
  );
}

function aligning({ marks }) {
  tell("align-step", ALIGN_STEPS[marks.length] ?? "Lining up…");
}

function showNotes(id, { warnings, error, state: stage }) {
  const notes = [...warnings.map((text) => [text, "warning"]), ...(error ? [[sentence(error), "error"]] : [])];
  fill(id, stage === "undone" ? [] : notes, ([text, kind]) => element("p", text, `note ${kind}`));
}

function showControls() {
  for (const tab of ["map", "rooms"]) {
    $(tab).hidden = state.tab !== tab;
    $(`show-${tab}`).setAttribute("aria-pressed", state.tab === tab);
  }
  const choices = floors();
  fill("floor", choices, (floor) => new Option(capital(floorName(floor)), floorKey(floor)));
  $("floor").hidden = choices.length < 2;
  if ($("floor").value !== floorKey(state.floor)) $("floor").value = floorKey(state.floor);
  $("remove-plan").hidden = !plan();
  $("align").hidden = !plan() || state.cells.length < 2;
  // A scale alone would leave the cells on the wrong spots of a new picture.
  $("measure").hidden = !plan() || (!plan().placement && !$("align").hidden);
  $("report").hidden = !state.site.cells.length;
}

function showRooms() {
  const here = fix();
  const chosen = visiting() ? cellOf(visiting().cell) : state.task?.cell;
  fill("room-list", rooms(), (room) => {
    const button = element("button", "");
    const floor = room.floor === null ? "" : ` · floor ${room.floor}`;
    button.value = room.name;
    button.append(element("span", room.name), element("small", scansOf(room) + floor, room.coverage));
    return button;
  });
  for (const button of $("room-list").children) {
    const is = (cell, name) => Boolean(cell) && (cell.place ?? "") === state.floor.place && name === button.value;
    button.classList.toggle("here", is(here, here?.cell));
    button.classList.toggle("picked", is(chosen, chosen?.name));
  }
}

function showModel() {
  const { running, lines, error } = state.live.training;
  const { accuracy, untrained } = state.site;
  const outdated = untrained && (error ? `Not trained. ${sentence(error)}` : "The model lacks the latest changes.");
  const quiet = Boolean(state.task || visiting());
  $("model").parentElement.hidden = quiet || !(running || outdated);
  tell("model", running ? "Training…" : outdated);
  $("train").hidden = running || !untrained;
  const advice = lines.length || !accuracy ? lines : [`Expect: ${accuracy}.`];
  $("advice").hidden = quiet || running || !advice.length;
  fill("advice-lines", advice, (line) => element("p", line));
}

function coordinates(spot) {
  return `${spot.map((metres) => metres.toFixed(1)).join(", ")} m`;
}

function cellName({ name, x }, word = "cell") {
  return x === null ? name : `${word}\u00a0${name}`;
}

function scansOf({ scans }) {
  return scans ? count(scans, "scan") : "not surveyed";
}

function floorName({ place, floor }) {
  return [place && isolated(place), (floor ?? null) !== null && `floor ${floor}`].filter(Boolean).join(", ") || "main";
}

function capital(text) {
  return text.replace(/^(floor|main)\b/, (word) => word[0].toUpperCase() + word.slice(1));
}
