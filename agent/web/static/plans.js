// Loading a floor plan and placing it. Nothing is stored until the last step, so Cancel always leaves all as it was.
//
// The steps are: choosing (a PDF's page, or whether to replace a plan), measuring, aligning and checking. A task has
//   picture    the plan in hand, as yet without a placement
//   reference  the floor, plan and cells that it is lined up with; null for the first thing in a place
//   length     two pixels and the metres between them, if those give the scale
//   pixels, spots  the pairs tapped so far, on the picture and on the reference

import { ask } from "./controls.js";
import { $, count, fill, tell } from "./dom.js";
import { apply, pictureMatrix, pixelOf, spotOf } from "./geometry.js";
import { post, save } from "./server.js";
import { cellsOn, floorsOfPlace, onFloor, plan, state } from "./state.js";
import { cellName, floorName, floorTitle } from "./words.js";

function asReference(floor) {
  const placed = plan(floor)?.placement ? plan(floor) : null;
  const own = onFloor(floor);
  // On another floor's plan a tap means a corner, and must not snap to a cell.
  return { floor, own, plan: placed, cells: own || !placed ? cellsOn(floor) : [] };
}

function otherFloors() {
  const storeys = ({ floor }) => Math.abs(floor - state.floor.floor);
  const others = floorsOfPlace().filter((floor) => !onFloor(floor));
  return others.sort((a, b) => storeys(a) - storeys(b)).map(asReference);
}

export function floorToStackOn() {
  return otherFloors().find((other) => other.plan || other.cells.length > 1);
}

// All floors of a place share one frame, so whatever lies in it already decides where a new picture goes.
function bestReference() {
  const [own, others] = [asReference(state.floor), otherFloors()];
  if (own.plan || own.cells.length > 1) return own;
  return others.find((other) => other.plan) ?? [own, ...others].find(({ cells }) => cells.length) ?? null;
}

function start(picture, reference, more = {}) {
  const byLength = more.byLength || !reference || (!reference.plan && reference.cells.length < 2);
  Object.assign(state, { tab: "map", floorChosen: true });
  state.task = {
    ...more,
    kind: byLength ? "measuring" : "aligning",
    picture: { ...picture, placement: null },
    reference,
    length: null,
    pixels: [],
    spots: [],
  };
  $("measuring").reset();
}

export function placeStoredPlan() {
  start(plan(), bestReference());
}

async function upload(file, page) {
  state.uploading = true;
  const picture = await post(`upload?page=${page}`, file).finally(() => (state.uploading = false));
  state.tab = "map";
  if (plan() || picture.pages > 1) state.task = { kind: "choosing", picture, file, page };
  else start(picture, bestReference());
}

function onReference({ kind, pixels, spots }) {
  return kind === "aligning" && spots.length === pixels.length;
}

// What the map shows during a task of this file, with the words to put above it.
export function scene(task) {
  const { kind, picture, reference, placed } = task;
  if (kind === "checking") {
    const ghost = reference.plan?.picture === placed.picture && reference.own ? null : reference.plan;
    const cells = task.moveCells || !state.cells.length ? reference.cells : state.cells;
    return { plan: placed, ghost, cells, caption: floorTitle(state.floor) };
  }
  if (onReference(task)) {
    const caption = !reference.own ? floorTitle(reference.floor) : reference.plan ? "The present plan" : "The cells";
    return { plan: reference.plan, cells: reference.cells, marks: task.spots, caption };
  }
  const marks = (task.pixels ?? []).map((pixel) => apply(pictureMatrix(picture), pixel));
  return { plan: picture, scaled: false, marks, caption: picture.pages ? "The new plan" : floorTitle(state.floor) };
}

export async function tapped(spot, cell) {
  const { task } = state;
  if (task.kind === "measuring") {
    task.pixels = [...(task.pixels.length < 2 ? task.pixels : []), pixelOf(task.picture, spot)];
  } else if (onReference(task)) {
    if (!cell && !task.reference.plan) throw new Error("Tap one of the dots");
    Object.assign(task, { snapped: cell, spots: [...task.spots, cell ? spotOf(cell) : spot] });
  } else if (task.kind === "aligning") {
    const pixels = [...task.pixels, pixelOf(task.picture, spot)];
    if (pixels.length < (task.length ? 1 : 2)) task.pixels = pixels;
    else await check({ ...task, pixels }).catch((error) => startAgain(task, error));
  }
}

function startAgain({ picture, reference, moveCells }, error) {
  start(picture, reference, { moveCells });
  if (error) throw error;
}

function request({ picture, reference, length, pixels, spots, mirrored, moveCells }) {
  const pins = spots.map((spot, index) => ({ pixel: pixels[index], spot }));
  const like = reference?.plan?.placement;
  return { ...state.floor, picture: picture.picture, length, pins, like, mirrored, move_cells: Boolean(moveCells) };
}

async function check(task) {
  const before = state.task;
  const placed = await post("try-plan", request(task));
  if (state.task === before) state.task = { ...task, kind: "checking", placed, mirrored: placed.placement.mirrored };
}

function typedMetres() {
  const typed = /^\s*(\d*[.,]?\d+)\s*m?\s*$/.exec($("metres").value);
  const metres = typed && Number(typed[1].replace(",", "."));
  if (!metres) throw new Error("Type the distance in metres, such as 7.5");
  return metres;
}

async function rescale(picture, length) {
  const cells = state.site.cells.filter((cell) => cell.place === state.floor.place && cell.x !== null);
  const where = floorsOfPlace().length > 1 ? ", on all floors," : "";
  const detail =
    `The coordinates of ${count(cells.length, "cell")}${where} change with it, so that each stays on its spot of the ` +
    "plan. If the coordinates are right and only the plan is off, line the plan up instead.";
  if (cells.length && !(await ask("Change the scale?", detail, "Change"))) return;
  await save("rescale", { ...state.floor, picture: picture.picture, length });
}

export const views = {
  choosing({ picture, page }) {
    const where = floorsOfPlace().length > 1 || state.floor.place ? floorName(state.floor) : "this floor";
    tell("choose-title", plan() ? `Replace the plan of ${where}?` : `Which page shows ${where}?`);
    tell("choose-detail", plan() && "Cells and scans stay. Undo brings the present plan back.");
    tell("use-plan", plan() ? "Replace" : "Use it");
    const pages = Array.from({ length: picture.pages }, (_, index) => index + 1);
    fill("pdf-page", pages, (number) => new Option(`Page ${number}`, number));
    Object.assign($("pdf-page"), { hidden: pages.length < 2 }, state.waiting ? {} : { value: page });
  },

  measuring({ pixels }) {
    const steps = ["Tap one end of something whose length you know, such as a long wall.", "Now tap its other end."];
    tell("measure-step", steps[pixels.length]);
    $("measure-fields").hidden = $("set-scale").hidden = pixels.length < 2;
  },

  aligning(task) {
    const { reference, spots, snapped, length } = task;
    const target = !reference.own ? floorName(reference.floor) : reference.plan ? "the present plan" : "the cells";
    const thing = !reference.plan ? "a cell" : reference.own ? "a corner or a cell" : "a corner or the stairs";
    const tapped = snapped && reference.own ? `where ${cellName(snapped)} is` : "the same spot";
    const first = `Tap ${thing} that you can also find on ${reference.own ? "the plan" : "this floor's plan"}.`;
    const second = `Tap ${reference.plan ? "another spot" : "a second cell"}, far from the first.`;
    const across = reference.own ? `Now tap ${tapped} on this plan.` : "Now tap the spot directly above or below it.";
    tell("align-title", `Line up with ${target}`);
    tell("align-step", !onReference(task) ? across : spots.length ? second : first);
    $("by-length").hidden = Boolean(spots.length || length);
  },

  checking({ reference, moveCells }) {
    const parts = [
      reference.plan ? "The outer walls of both plans should match." : "Each cell should lie on its spot.",
      moveCells && state.cells.length && `This floor's ${count(state.cells.length, "cell")} will move with its plan.`,
    ];
    tell("check-detail", parts.filter(Boolean).join(" "));
    $("mirror").hidden = Boolean(reference.plan); // two plans are both seen from above
  },
};

function openPicker() {
  state.floorChosen = true; // or the position might change the floor while the picker is open
  $("picture").click();
}

export const actions = {
  click: {
    "first-plan": openPicker,
    "load-plan": openPicker,
    "use-plan": () => start(state.task.picture, bestReference()),
    "place-plan": placeStoredPlan,
    measure: () => start(plan(), null, { rescaling: true }),
    align: () => start(plan(), { ...asReference(state.floor), plan: null }),
    stack: () => start(plan(), floorToStackOn(), { moveCells: true }),
    "by-length": () => start(state.task.picture, state.task.reference, { ...state.task, byLength: true }),
    again: () => startAgain(state.task),
    mirror: () => check({ ...state.task, mirrored: !state.task.mirrored }),
    "save-plan": () => save("plan", request(state.task)),

    async "remove-plan"() {
      const detail = "Its cells and scans stay. Undo brings it back.";
      if (await ask("Remove this floor's plan?", detail, "Remove")) await save("remove-plan", state.floor);
    },
  },

  submit: {
    async measuring() {
      const { picture, reference, pixels, rescaling } = state.task;
      const length = { pixels, metres: typedMetres() };
      if (rescaling) return rescale(picture, length);
      const measured = { ...state.task, length, pixels: [] };
      if (!reference) return save("plan", request(measured));
      await post("try-plan", request(measured)); // refuses an absurd length now, not two taps later
      const [only] = reference.own && !reference.plan && reference.cells.length === 1 ? reference.cells : [];
      state.task = { ...measured, kind: "aligning", snapped: only, spots: only ? [spotOf(only)] : [] };
    },
  },

  change: {
    async picture() {
      const [file] = $("picture").files;
      $("picture").value = "";
      if (!file) return;
      const most = state.site.max_upload_bytes;
      if (file.size > most) throw new Error(`The file is over ${most >> 20} MB: scale it down`);
      Object.assign(state, { floorChosen: true, task: null });
      await upload(file, 1);
    },

    "pdf-page": () => upload(state.task.file, Number($("pdf-page").value)),
  },
};
