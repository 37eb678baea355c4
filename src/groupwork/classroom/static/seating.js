// The form that starts an activity: random groups, and saving what is prepared.

import { setText, showText } from "./dom.js";
import { post } from "./server.js";

const form = document.getElementById("start");
const seats = [...document.querySelectorAll("#start select[name=group]")];
const present = () => seats.filter((seat) => seat.selectedIndex > 0);

/** Each group's name and size, in the order of the names. */
function sizes() {
  const found = new Map();
  for (const { value } of present()) found.set(value, (found.get(value) ?? 0) + 1);
  return [...found].sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
}

function describe() {
  const said = sizes().map(([name, size]) => `${name} has ${size}`);
  const absent = seats.length - present().length;
  setText(document.getElementById("sizes"), [...said, ...(absent ? [`${absent} absent`] : [])].join(", "));
}

async function save() {
  describe();
  const unsaved = document.getElementById("unsaved");
  try {
    await post(form.dataset.plan, new FormData(form));
    showText(unsaved, "");
  } catch (error) {
    showText(unsaved, `Not saved. ${error.message}`);
  }
}

function setOrigin(origin) {
  form.elements.origin.value = origin;
  const line = document.getElementById("origin");
  setText(line, line.dataset[origin]);
}

/** Deals students out like cards, so that sizes differ by one at most and nobody is alone. */
function deal() {
  const students = present().length ? present() : seats;
  const size = Math.max(2, form.elements.size.valueAsNumber || 4);
  const groups = Math.max(1, Math.min(Math.round(students.length / size), Math.floor(students.length / 2)));
  const shuffled = students.map((seat) => [Math.random(), seat]).sort(([a], [b]) => a - b);
  for (const [i, [, seat]] of shuffled.entries()) seat.value = `Group ${(i % groups) + 1}`;
  setOrigin("random");
  save();
}

if (form) {
  form.addEventListener("change", ({ target }) => {
    if (target.name === "group") setOrigin("own");
    save();
  });
  // Only the button starts the activity.
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    if (event.target.name === "size") deal();
    else save();
  });
  document.getElementById("shuffle").addEventListener("click", deal);
  // With no groups to go by, they are dealt once, and saved like any others.
  if (form.elements.origin.value === "none") deal();
  describe();
}
