// How the page names cells, floors and spots.

import { capital, count, isolated } from "./dom.js";

export function coordinates(spot) {
  return `${spot.map((metres) => metres.toFixed(1)).join(", ")} m`;
}

export function cellName({ name, x }, word = "cell") {
  return isolated(x === null ? name : `${word}\u00a0${name}`);
}

export function scansOf({ scans }) {
  return scans ? count(scans, "scan") : "not surveyed";
}

export function floorName({ place, floor }) {
  const parts = [place && isolated(place), (floor ?? null) !== null && `floor ${floor}`];
  return parts.filter(Boolean).join(", ") || "the unnumbered floor";
}

export function floorTitle(where) {
  return where.place || where.floor !== null ? capital(floorName(where)) : "Unnumbered";
}

export function facts(...parts) {
  return parts.filter(Boolean).join(" · ");
}
