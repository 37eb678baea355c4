// The teacher's Microphones page: what each table's microphone is doing, and how far each file has got.

import { element, fill } from "./dom.js";
import { getJson, pause } from "./server.js";

const { base, busy } = document.getElementById("microphones").dataset;
const tables = document.getElementById("tables");

async function refresh() {
  const state = await getJson(`${base}/state`);
  const isFillingIn =
    document.activeElement.matches("textarea") || document.querySelector("[type=file]").value;
  if (state.busy < Number(busy) && !isFillingIn) location.reload();
  fill(tables, state.tables, ({ name, text }) => element("li", {}, element("b", {}, `${name}: `), text));
  for (const bar of document.querySelectorAll("progress[data-recording]")) {
    const done = state.progress[bar.dataset.recording];
    if (done !== null) bar.value = done ?? 1;
  }
}

async function follow() {
  for (;;) {
    await refresh().catch((error) => fill(tables, [error.message], (text) => element("li", {}, text)));
    await pause(1);
  }
}

follow();
