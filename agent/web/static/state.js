// What the page knows, and what follows from it.

export const state = {
  site: null, // cells, plans and the model's accuracy
  live: null, // the position, the visit and the training
  lost: null, // why the link is down
  error: null,
  floor: { place: "", floor: null },
  floorChosen: false, // by the user; until then the page follows the position
  tab: "map",
  cells: [], // those on the map
  task: null, // what the user is in the middle of: picked, measuring or aligning
  waiting: false, // for the answer to a request
  uploading: false,
};

export function setSite(site) {
  const cells = site.cells.map(([cell, scans, coverage]) => ({ ...cellOf(cell), scans, coverage }));
  state.site = { ...site, cells };
  setFloor(state.floor);
}

export function setFloor({ place, floor }) {
  state.floor = { place: place ?? "", floor: floor ?? null };
  state.cells = state.site.cells.filter((cell) => cell.x !== null && onFloor(cell));
}

export function cellOf([place, name, x, y, floor, room]) {
  return { place, name, x, y, floor, room };
}

export function floorKey({ place, floor }) {
  return JSON.stringify({ place: place ?? "", floor: floor ?? null });
}

export function onFloor({ place, floor }) {
  return (place ?? "") === state.floor.place && (floor ?? null) === state.floor.floor;
}

export function floors() {
  const known = [...state.site.cells, ...state.site.plans, state.floor];
  const distinct = new Map(known.map((one) => [`${one.floor} ${one.place}`, { place: one.place, floor: one.floor }]));
  return [...distinct.values()].sort((a, b) => a.place.localeCompare(b.place) || a.floor - b.floor);
}

export function plan() {
  return state.site.plans.find(onFloor) ?? null;
}

export function rooms() {
  return state.site.cells.filter((cell) => cell.x === null && cell.place === state.floor.place);
}

// Never while the link is down: the device may be anywhere by now.
export function fix() {
  return !state.lost && state.live?.position?.state === "fix" ? state.live.position : null;
}

export function visiting() {
  return state.live?.visit?.state === "scanning" ? state.live.visit : null;
}

// The next number that no cell of this place has as its name.
export function freeName() {
  const names = state.site.cells.filter((cell) => cell.place === state.floor.place).map((cell) => cell.name);
  const numbers = names.filter((name) => /^\d{1,9}$/.test(name)).map(Number);
  return String(numbers.reduce((most, number) => Math.max(most, number), 0) + 1);
}
