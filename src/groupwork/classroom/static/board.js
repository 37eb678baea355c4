// The board. Cards are changed in place, so nothing flickers and no tap lands on a vanished button.

import { element, fill, paint, setText, showText } from "./dom.js";
import { PendingRatings } from "./pending.js";
import { getJson, pause, post } from "./server.js";
import { drawTalk } from "./talk_card.js";

const byId = (id) => document.getElementById(id);
const board = byId("board");
const base = `/activities/${board.dataset.activity}`;
const codes = JSON.parse(board.dataset.codes);
const levels = Number(board.dataset.levels);
const hideNames = byId("hide-names");
const HIDDEN = "groupwork-hide-names";
// The second tap of a double tap would answer advice that she has not read.
const DOUBLE_TAP_MS = 1500;
const cards = new Map();
const ratings = new PendingRatings((refusal) => {
  const kept = ratings.waiting().length && "Your rating is kept on this device until the laptop has it.";
  showText(byId("ratings"), refusal ? `Your rating was not saved. ${refusal.message}` : kept || "");
});

async function act(card, action, fields) {
  try {
    await post(`${base}/groups/${card.group.id}/${action}`, fields);
  } catch (error) {
    alert(`That was not saved. ${error.message}`);
  }
}

function newCard(id) {
  const node = byId("card").content.firstElementChild.cloneNode(true);
  const card = { node, repliedMs: -Infinity, part: (selector) => node.querySelector(selector) };
  card.part(".why").href = `${base}/groups/${id}`;
  card.part(".unveil").onclick = () => act(card, "unveil");
  card.part("select")?.addEventListener("change", async ({ target }) => {
    await ratings.give(board.dataset.activity, id, target.value);
    target.blur();
    card.drawn = null;
  });
  for (const button of node.querySelectorAll("[data-accepted]")) {
    button.onclick = ({ timeStamp }) => {
      if (timeStamp - card.repliedMs < DOUBLE_TAP_MS) return;
      card.repliedMs = timeStamp;
      const student = card.group.tip.student ?? "";
      act(card, "advice", { student, words: card.words, accepted: button.dataset.accepted });
    };
  }
  card.part(".reword").onclick = () => {
    const choices = wordings(card.group.tip);
    card.words = choices[(choices.indexOf(card.words) + 1) % choices.length];
    card.reworded = true;
    setText(card.part(".tip-say"), card.words);
  };
  cards.set(id, card);
  return card;
}

const wordings = (tip) => (tip ? [tip.words, ...tip.other_words] : []);

function drawTip(card, tip) {
  // Other words that she asked for stay for as long as they fit.
  card.reworded &&= wordings(tip).includes(card.words);
  if (!card.reworded) card.words = tip?.words;
  card.part(".tip").hidden = !tip;
  card.part(".replies").hidden = !tip?.open;
  card.part(".reword").hidden = !tip?.other_words.length;
  setText(card.part(".tip-lead"), tip?.lead);
  setText(card.part(".tip-say"), card.words);
}

function dismissedRow(card, { id, who }) {
  const about = who ?? "the whole group";
  const onclick = ({ timeStamp }) => {
    if (timeStamp - card.repliedMs >= DOUBLE_TAP_MS / 3) act(card, `advice/${id}/undo`);
  };
  const undo = element(
    "button",
    { type: "button", "aria-label": `Undo: advise ${about} again`, onclick },
    "Undo",
  );
  return element("li", { className: "entry muted" }, `Advice for ${about} is dismissed.`, undo);
}

function studentChip({ name, code, fresh }) {
  if (!code) return element("li", {}, name);
  const role = paint(
    element("abbr", { title: code, className: fresh ? "fresh" : "" }, codes[code].short),
    codes[code],
  );
  return element("li", {}, role, ` ${name}`);
}

function drawCard(group) {
  const card = cards.get(group.id) ?? newCard(group.id);
  const { part, node } = card;
  const state = JSON.stringify(group);
  if (state === card.drawn) return node;
  Object.assign(card, { group, drawn: state });
  node.dataset.taps = group.taps;
  const height = group.level / (levels - 1);
  node.dataset.need =
    group.level === null ? "unknown" : height < 0.5 ? "high" : height > 0.5 ? "low" : "some";
  setText(part(".name"), group.name);
  setText(part(".rating"), group.rating);
  const steps = Array.from({ length: levels }, (_, i) => group.level !== null && i <= group.level);
  fill(part(".steps"), steps, (reached) => element("i", { className: reached ? "reached" : "" }));
  const its = group.app_rating ? ` The app says ${group.app_rating}.` : "";
  showText(part(".whose"), group.own_rating ? `Your rating.${its}` : group.source && `From ${group.source}.`);
  setText(part(".observed"), group.observed);
  fill(part(".students"), group.students, studentChip);
  fill(part(".notes"), group.notes, ({ text, alert, personal }) =>
    element("li", { className: `${alert ? "alert" : ""} ${personal ? "personal" : ""}` }, text),
  );
  drawTip(card, group.tip);
  drawTalk(node, group, (action, fields) => act(card, action, fields));
  fill(part(".dismissed"), group.dismissed, (reply) => dismissedRow(card, reply));
  part(".unveil").hidden = !group.veiled;
  part(".why").setAttribute("aria-label", `Why? The evidence for ${group.name}`);
  const own = part("select");
  if (own && own !== document.activeElement) own.value = ratings.of(group.id) ?? group.own_rating ?? "";
  return node;
}

function draw(view) {
  setText(byId("headline"), view.headline);
  showText(byId("visit"), view.over ? "This activity has ended." : view.visit);
  byId("late").hidden = !view.late;
  showText(byId("caution"), view.caution);
  setText(byId("basis"), view.basis);
  setText(byId("talk-caution"), view.talk_caution);
  arrange(byId("cards"), view.groups.map(drawCard));
}

/** Moving a card would close its open menu, so the card that has the focus stays and the others move. */
function arrange(list, nodes) {
  for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
  let place = list.firstElementChild;
  for (const node of nodes) {
    if (node === place || node.contains(document.activeElement)) place = node.nextElementSibling;
    else list.insertBefore(node, place);
  }
}

let following = 0;

async function follow() {
  const turn = ++following;
  let version = -1;
  while (turn === following && !document.hidden) {
    try {
      const view = await getJson(`${base}/board.json?after=${version}&names=${!hideNames.checked}`);
      if (turn !== following) return;
      version = view.version;
      draw(view);
      showText(byId("trouble"), "");
      await pause(0.03);
    } catch (error) {
      showText(byId("trouble"), `The board is not up to date. ${error.message}`);
      version = -1;
      await pause(1);
    }
  }
}

function applyHiding() {
  board.classList.toggle("projected", hideNames.checked);
  for (const card of cards.values()) {
    card.part(".tip").hidden = true;
    card.drawn = null;
  }
  follow();
}

// Each window has its own choice, since one may be on the projector and another in her hand.
hideNames.checked = sessionStorage.getItem(HIDDEN) === "true";
hideNames.addEventListener("change", () => {
  sessionStorage.setItem(HIDDEN, hideNames.checked);
  applyHiding();
});
document.addEventListener("visibilitychange", follow);
ratings.send();
applyHiding();
