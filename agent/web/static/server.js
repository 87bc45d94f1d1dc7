// Keeps `state` up with the server, and sends it the user's requests.

import { call, follow } from "./link.js";
import { setSite, state } from "./state.js";

let changed = null; // called after each change of `state`
let siteNumber = null; // of the latest site that was asked for
let loading = null; // the latest load of the site, until it is done

export function connect(onChange) {
  changed = onChange;
  follow(
    (live) => {
      Object.assign(state, { live, lost: null });
      if (live.site !== siteNumber) loadSite();
      if (!loading) state.visit = live.visit;
      changed();
    },
    (reason) => {
      state.lost = reason;
      changed();
    },
  );
}

// Loads run one after another, so that an older site never replaces a newer one.
function loadSite() {
  siteNumber = state.live.site;
  const load = Promise.resolve(loading).then(async () => {
    try {
      setSite(await call("GET", "site"));
    } catch (error) {
      if (error.status) state.error = error.message;
      else siteNumber = null; // the next heartbeat tries again
    }
    if (load === loading) [loading, state.visit] = [null, state.live.visit];
    changed();
  });
  return (loading = load);
}

// A request that changes nothing.
export function post(path, body) {
  return waitFor(call("POST", path, body));
}

// A request that changes the site. Afterwards `state` has the change, and the user's task is over.
export function save(path, body) {
  return waitFor(
    call("POST", path, body).then(async (answer) => {
      await loadSite();
      state.task = null;
      return answer;
    }),
  );
}

async function waitFor(request) {
  state.waiting = true;
  changed();
  try {
    return await request;
  } finally {
    state.waiting = false;
  }
}
