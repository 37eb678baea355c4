// The talk on a group's Why? page.

import { post } from "./server.js";
import { drawTalk } from "./talk_card.js";

const section = document.getElementById("talk-evidence");
const { base, talk } = section.dataset;

async function act(action, fields) {
  try {
    await post(`${base}/${action}`, fields);
    location.reload();
  } catch (error) {
    alert(`That was not saved. ${error.message}`);
  }
}

// This window may be the one on the projector.
section.classList.toggle("projected", sessionStorage.getItem("groupwork-hide-names") === "true");
drawTalk(section, { talk: JSON.parse(talk) }, act);
