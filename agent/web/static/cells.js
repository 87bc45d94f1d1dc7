// Picking a cell or room, to survey it or to correct it.

import { ask } from "./controls.js";
import { $, count, fill, isolated, tell } from "./dom.js";
import { nearest, spotOf } from "./geometry.js";
import { post, save } from "./server.js";
import { advice, cellOf, findCell, floorsOfPlace, freeName, goTo, listOf, onFloor, rooms } from "./state.js";
import { state, visiting } from "./state.js";
import { cellName, coordinates, facts, scansOf } from "./words.js";

const SAME_ROOM_M = 3; // a new cell is offered the room of one this close

// With no cell, a new one; with no spot either, a new room.
function pick(cell, spot = cell && cell.x !== null ? spotOf(cell) : null, mark = markOf(cell)) {
  if (visiting()) return;
  state.floorChosen = true;
  state.task = { kind: "picked", cell, spot, mark };
  $("cell-name").value = spot ? freeName() : "";
  $("cell-room").value = (spot && nearest(state.cells, spot, SAME_ROOM_M)?.room) || "";
}

function markOf(cell) {
  return cell && advice().find((mark) => mark.cell === cell.name);
}

export function tapped(spot, cell, mark) {
  const rounded = (mark ? spotOf(mark) : spot).map((metres) => Math.round(100 * metres) / 100);
  if (state.task?.kind === "editing") state.task.spot = rounded;
  else if (mark && !mark.cell) pick(null, rounded, mark);
  else if (mark || cell) pick((mark && findCell({ place: mark.place, name: mark.cell })) ?? cell);
  else pick(null, rounded);
}

// Another page or a command may have changed the cell in hand.
export function checkCell() {
  const { task } = state;
  if (!task?.cell || state.waiting) return;
  const now = findCell(task.cell);
  if (now && String(listOf(now)) === String(listOf(task.cell))) task.cell = now;
  else
    Object.assign(state, { task: null, error: `${cellName(task.cell, "Cell")} was changed meanwhile: pick it again` });
}

function roomMates({ place, floor, room, name }) {
  const alike = (cell) => cell.place === place && cell.floor === floor && cell.room === room && cell.name !== name;
  return room ? state.site.cells.filter(alike) : [];
}

export const views = {
  picked({ cell, spot, mark }) {
    tell("picked-title", cell ? cellName(cell, "Cell") : spot ? "A new cell" : "A new room");
    tell(
      "picked-detail",
      facts(cell?.room && isolated(cell.room), spot && `at ${coordinates(spot)}`, cell && scansOf(cell)),
    );
    tell("picked-why", mark && `Mark ${mark.number}: ${mark.why}.`);
    $("new-cell").hidden = $("cell-name").disabled = Boolean(cell);
    $("edit").hidden = !cell;
    $("room-field").hidden = !spot;
    fill("room-names", [...new Set(state.cells.map((one) => one.room).filter(Boolean))], (room) => new Option(room));
  },

  editing({ cell, spot }) {
    tell("edit-title", `Edit ${cellName(cell)}`);
    tell("edit-detail", spot && `At ${coordinates(spot)}. Tap the map to move it.`);
    const [mates, typed] = [roomMates(cell), $("edit-room").value.trim()];
    $("edit-room").parentElement.hidden = !spot && !cell.room;
    $("edit-floor").parentElement.hidden = floorsOfPlace().length < 2;
    $("whole-room").parentElement.hidden = !mates.length || !typed || typed === cell.room;
    tell("whole-room-text", `Also the ${count(mates.length, "other cell")} in ${isolated(cell.room)}`);
  },
};

export const actions = {
  click: {
    async next() {
      const found = await post("next", state.floor);
      const cell = found && findCell(cellOf(found));
      if (!cell) return;
      if (!onFloor(cell)) goTo(cell);
      state.tab = cell.x === null ? "rooms" : "map";
      pick(cell);
    },

    "add-room"() {
      pick(null);
      return () => $("cell-name").focus();
    },

    "room-list"({ target }) {
      const room = rooms().find((one) => one.name === target.closest("button")?.value);
      if (room) pick(room);
    },

    edit() {
      const { cell } = state.task;
      state.task = { ...state.task, kind: "editing" };
      $("editing").reset();
      [$("edit-name").value, $("edit-room").value, $("edit-floor").value] = [cell.name, cell.room, cell.floor];
      return ({ detail }) => detail || $("edit-name").focus(); // a phone's keyboard would cover the map
    },

    async remove() {
      const { cell } = state.task;
      const detail = `Its ${count(cell.scans, "scan")} will go too. Undo brings them back.`;
      if (cell.scans && !(await ask(`Remove ${cellName(cell)}?`, detail, "Remove"))) return;
      await save("remove-cell", { cell: listOf(cell) });
    },

    async undo() {
      const { id, what, scans, visit, scans_since: imported } = state.site.change;
      const detail = scans
        ? `That removes its ${count(scans, "scan")}.`
        : "It came before the last import, which stays.";
      const justMade = visit && visit === state.visit?.id;
      if ((scans ? !justMade : imported) && !(await ask(`Undo ${what}?`, detail, "Undo"))) return;
      await save("undo", { id, what });
      state.told = `Undid ${what}.`;
    },

    stop: () => save("stop"),
  },

  submit: {
    async picked() {
      const { cell, spot } = state.task;
      const described = { ...state.floor, name: $("cell-name").value, room: $("cell-room").value, at: spot };
      await (cell ? save("revisit", { cell: listOf(cell) }) : save("visit", described));
    },

    async editing() {
      const { cell, spot } = state.task;
      const name = $("edit-name").value.trim();
      const alike = (one) => one !== cell && one.place === cell.place && one.name.toLowerCase() === name.toLowerCase();
      const other = name !== cell.name && state.site.cells.find(alike);
      const detail = `The name is taken. Joining moves the ${count(cell.scans, "scan")} of ${cellName(cell)} there.`;
      if (other && !(await ask(`Join it to ${cellName(other)}?`, detail, "Join"))) return;
      await save("edit-cell", {
        cell: listOf(cell),
        name,
        at: spot,
        room: $("edit-room").value,
        floor: $("edit-floor").value ? Number($("edit-floor").value) : null,
        join: Boolean(other),
        whole_room: $("whole-room").checked,
      });
    },
  },

  input: { "edit-room"() {} }, // showing the sheet again is all that it takes
};
