// Choosing, adding and numbering floors.

import { openDialog } from "./controls.js";
import { $, tell } from "./dom.js";
import { save } from "./server.js";
import { floorKey, floors, floorsOfPlace, goTo, state } from "./state.js";

let adding = false; // whether the dialog adds a floor, or only numbers this one

function choose(floor) {
  state.floorChosen = true;
  goTo(floor);
}

// The address keeps the user's choice through a reload.
export function rememberFloor() {
  const chosen = state.floorChosen ? new URLSearchParams({ floor: floorKey(state.floor), tab: state.tab }) : "";
  if (location.hash.slice(1) !== String(chosen)) history.replaceState(null, "", `#${chosen}`);
}

export function recallFloor() {
  const kept = new URLSearchParams(location.hash.slice(1));
  const floor = floors().find((one) => floorKey(one) === kept.get("floor"));
  if (!floor) return goTo(state.site.cells[0] ?? state.site.plans[0] ?? state.site.added_floors[0] ?? state.floor);
  choose(floor);
  state.tab = kept.get("tab") === "rooms" ? "rooms" : "map";
}

function open(add) {
  adding = add;
  const numbers = floorsOfPlace().flatMap(({ floor }) => floor ?? []);
  const above = Math.max(-1, ...numbers) + 1;
  const unnumbered = state.floor.floor === null;
  $("old-floor-number").value = numbers.includes(0) ? above : 0;
  $("new-floor-number").value = unnumbered ? Math.max(above, Number($("old-floor-number").value) + 1) : above;
  $("new-place-name").value = state.floor.place;
  $("place-hint").hidden = $("new-floor-fields").hidden = !adding;
  tell("new-floor-title", adding ? "Add a floor or place" : "Number this floor");
  tell("save-floor", adding ? "Add" : "Save");
  showFields();
  openDialog("new-floor");
}

// Among several floors of a place, each needs a number.
function showFields() {
  const samePlace = $("new-place-name").value.trim().toLowerCase() === state.floor.place.toLowerCase();
  $("old-floor").hidden = $("old-floor-number").disabled = !samePlace || state.floor.floor !== null;
  $("new-floor-number").required = adding && samePlace;
}

export const actions = {
  click: {
    "add-floor": () => open(true),
    "number-floor": () => open(false),
    "give-number": () => open(false),
    "close-new-floor": () => $("new-floor").close(),
  },

  submit: {
    async "new-floor"() {
      const [old, added] = ["old-floor-number", "new-floor-number"].map((id) =>
        $(id).value ? Number($(id).value) : null,
      );
      $("new-floor").close();
      if (!$("old-floor").hidden) choose(await save("number-floor", { place: state.floor.place, floor: old }));
      if (adding) choose(await save("add-floor", { place: $("new-place-name").value, floor: added }));
    },
  },

  change: { floor: () => choose(JSON.parse($("floor").value)) },
  input: { "new-place-name": showFields },
};
