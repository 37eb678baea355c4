// The part of a group's card, and of Why?, that shows what its microphone heard.

import { element, fill, setText, showText } from "./dom.js";

// The second tap of a double tap would answer a moment that she has not read.
const DOUBLE_TAP_MS = 1000;
let answeredMs = -Infinity;

function shareRow({ name, share, percent }) {
  const bar = element("i");
  bar.style.width = `${100 * share}%`;
  return element("li", {}, element("span", {}, name), element("span", { className: "track" }, bar), percent);
}

function momentRow({ text, quotes }, answer) {
  const button = (title, confirmed) => {
    const onclick = ({ timeStamp }) => {
      if (timeStamp - answeredMs < DOUBLE_TAP_MS) return;
      answeredMs = timeStamp;
      answer(confirmed);
    };
    return element("button", { type: "button", onclick }, title);
  };
  const lines = quotes.map(({ who, words }) =>
    element("p", { className: "quote personal" }, `${who}: `, element("q", {}, words)),
  );
  const buttons = [button("That's right", true), button("That's wrong", false)];
  return element(
    "li",
    {},
    element("p", {}, element("b", {}, text)),
    ...lines,
    element("p", { className: "row personal screen" }, ...buttons),
  );
}

const latestMoments = new WeakMap();

/** Fills in `talk_card.html` within `node`. `act` posts fields to one of the group's addresses. */
export function drawTalk(node, { talk, microphone, tip }, act) {
  const part = (selector) => node.querySelector(selector);
  part(".talk").hidden = !talk && !microphone;
  part(".talk").dataset.heard = talk?.heard_until_s ?? 0;
  part(".talk").dataset.words = talk?.words_until_s ?? 0;
  showText(part(".microphone"), microphone?.text);
  part(".microphone").classList.toggle("trouble", Boolean(microphone?.trouble));
  showText(part(".heard"), talk && [`${talk.heard}.`, talk.unrated ?? ""].join(" "));
  fill(part(".shares"), talk?.shares ?? [], shareRow);
  // A moment's times move on as it lasts, which is no reason to rebuild the buttons under her finger.
  latestMoments.set(node, talk?.moments);
  const shown = (talk?.moments ?? []).map(({ text, quotes }) => ({ text, quotes }));
  fill(part(".moments"), shown, (moment, index) =>
    momentRow(moment, (confirmed) => {
      const { kind, start_s, end_s } = latestMoments.get(node)[index];
      act("moments", { kind, start_s, end_s, confirmed });
    }),
  );
  showText(part(".more"), talk?.more ? `${talk.more} more to check under Why?` : "");
  // There is one thing to say, and what she has seen comes before what was heard.
  part(".suggestion").hidden = !talk?.action || Boolean(tip);
  setText(part(".noticed"), talk?.noticed);
  setText(part(".action"), talk?.action);
}
