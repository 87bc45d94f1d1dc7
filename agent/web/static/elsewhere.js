// A visit that sounds like another building stops, and asks which building it is in.

import { $, sentence, tell } from "./dom.js";
import { save } from "./server.js";
import { cellOf, goTo, state } from "./state.js";

export const views = {
  elsewhere: () => tell("elsewhere-why", sentence(state.visit.elsewhere)),
};

export const actions = {
  click: {
    "same-building": () => save("building", {}),
    "no-building": () => save("stop"),
  },

  submit: {
    async elsewhere() {
      goTo(cellOf(await save("building", { place: $("building-name").value })));
      state.floorChosen = true;
      $("building-name").value = "";
    },
  },
};
