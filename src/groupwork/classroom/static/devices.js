// Says when a device has opened the code that checks the connection.

import { setText } from "./dom.js";
import { getJson, pause } from "./server.js";

async function watch(line) {
  for (;;) {
    const { by } = await getJson("/devices/reached").catch(() => ({}));
    if (by) {
      line.className = "simulated";
      return setText(line, `A device got through (${by}). This address works.`);
    }
    await pause(1);
  }
}

const line = document.getElementById("reached");
if (line) watch(line);
