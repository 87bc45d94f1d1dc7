// What the page knows, and what follows from it.

export const state = {
  site: null, // cells, plans, the last change and the model's accuracy; see view.py
  live: null, // the position, the visit and the training; see state.py
  visit: null, // that of `live`, but it ends only once `site` holds its scans
  lost: null, // why the link is down
  error: null,
  told: null, // what the last action did
  floor: { place: "", floor: null },
  floorChosen: false, // by the user; until then the page follows the position
  tab: "map",
  cells: [], // those on the map
  task: null, // what the user is in the middle of; its `kind` is the id of its part of the sheet
  waiting: false, // for the answer to a request
  uploading: false,
};

export function setSite(site) {
  const cells = site.cells.map(([cell, scans, coverage]) => ({ ...cellOf(cell), scans, coverage }));
  const advice = site.advice.map((mark, index) => ({ ...mark, number: index + 1 }));
  state.site = { ...site, cells, advice, loadedAt: performance.now() };
  state.cells = cellsOn(state.floor);
}

export function goTo(where) {
  Object.assign(state, { floor: floorOf(where), cells: cellsOn(where), task: null });
  state.tab = rooms().length && !state.cells.length && !plan() ? "rooms" : "map";
}

// The server sends and takes cells as lists.
export function cellOf([place, name, x, y, floor, room]) {
  return { place, name, x, y, floor, room };
}

export function listOf({ place, name, x, y, floor, room }) {
  return [place, name, x, y, floor, room];
}

export function findCell({ place, name }) {
  return state.site.cells.find((cell) => cell.place === place && cell.name === name);
}

// Of a cell, a plan or a position, which leaves out what it does not know.
export function floorOf({ place, floor }) {
  return { place: place ?? "", floor: floor ?? null };
}

export function floorKey(where) {
  return JSON.stringify(floorOf(where));
}

export function onFloor({ place, floor }, where = state.floor) {
  return (place ?? "") === (where.place ?? "") && (floor ?? null) === (where.floor ?? null);
}

export function floors() {
  const { cells, plans, added_floors: added } = state.site;
  const distinct = new Map(
    [...cells, ...plans, ...added, state.floor].map((one) => [`${one.floor} ${one.place}`, one]),
  );
  return [...distinct.values()].map(floorOf).sort((a, b) => a.place.localeCompare(b.place) || a.floor - b.floor);
}

export function floorsOfPlace() {
  return floors().filter(({ place }) => place === state.floor.place);
}

export function cellsOn(where) {
  return state.site.cells.filter((cell) => cell.x !== null && onFloor(cell, where));
}

export function plan(where = state.floor) {
  return state.site.plans.find((one) => onFloor(one, where)) ?? null;
}

// 0.1.0 stored pictures before their scale was set.
export function unplaced() {
  return Boolean(plan() && !plan().placement);
}

export function rooms() {
  return state.site.cells.filter((cell) => cell.x === null && cell.place === state.floor.place);
}

// The numbered places where another visit would help most: those on this map, or else those among the rooms.
export function advice(tab = state.tab) {
  return state.site.advice.filter((mark) =>
    tab === "map" ? mark.x !== null && onFloor(mark) : mark.x === null && mark.place === state.floor.place,
  );
}

// Never while the link is down: the device may be anywhere by now.
export function fix() {
  return !state.lost && state.live?.position?.state === "fix" ? state.live.position : null;
}

export function visiting() {
  return state.visit?.scanning ? state.visit : null;
}

// The next number that no cell of this place has as its name.
export function freeName() {
  const names = state.site.cells.filter((cell) => cell.place === state.floor.place).map((cell) => cell.name);
  const numbers = names.filter((name) => /^\d{1,9}$/.test(name)).map(Number);
  return String(numbers.reduce((most, number) => Math.max(most, number), 0) + 1);
}
