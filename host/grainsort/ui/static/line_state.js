// The line's state, in the header of every view and for whoever follows it.

import { pause, poll } from "./api.js";

const EVERY_MS = 1000;
const changes = new EventTarget();

/** `null` stands for no answer: the line may then be in any state. */
export function stateName(state) {
  if (!state) return "No connection";
  if (state.stopping) return state.armed ? "Stopping, still armed" : "Stopping";
  if (state.running) return state.armed ? "Running, armed" : "Running, valves closed";
  return state.starting ? "Starting, valves closed" : "The line is stopped";
}

export const followLine = (signal, listener) =>
  changes.addEventListener("state", ({ detail }) => listener(detail), { signal });

export async function watchLine() {
  const [note, offline] = ["line-state", "offline"].map((id) => document.getElementById(id));
  for (; ; await pause(EVERY_MS)) {
    if (document.hidden) continue;
    const state = await poll("line/state").catch(() => null);
    offline.hidden = Boolean(state);
    note.hidden = Boolean(state && !state.running && !state.starting);
    note.textContent = !state
      ? "No connection"
      : state.armed
        ? "Line armed"
        : state.running
          ? "Line running"
          : "Line starting";
    note.classList.toggle("armed", !state || state.armed);
    changes.dispatchEvent(new CustomEvent("state", { detail: state }));
  }
}
