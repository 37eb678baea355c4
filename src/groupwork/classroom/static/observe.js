// The observer's page. It works from what it already has while the network is down.

import { Clock } from "./clock.js";
import { element, fill, minutesAndSeconds, paint, setText } from "./dom.js";
import { Outbox } from "./outbox.js";
import { PendingRatings } from "./pending.js";
import { randomId } from "./random.js";
import { getJson, pause, saving } from "./server.js";

const byId = (id) => document.getElementById(id);
const { root, activity, state: firstState } = byId("observe").dataset;
const RECENT = 30;
// With a long list of codes, only the chosen student's buttons are shown.
const oneAtATime = byId("students").matches(".one-at-a-time");

let state = JSON.parse(firstState);
let groupId = location.hash.slice(1);
let row = 0;
let unsent = null;
let unreachable = null;
let ratingsGiven = 0;
let notice = "";
let ratingRefused = "";
let undone = "";
const taps = new Map();
const clock = new Clock();
clock.set(state.now, performance.getEntriesByType("navigation")[0]?.responseStart);
const outbox = new Outbox(
  root,
  activity ? "teacher" : state.groups[0].id,
  clock,
  ({ error, refused = {} }) => {
    unsent = error;
    if (!error) unreachable = null;
    for (const [id, reason] of Object.entries(refused)) {
      taps.delete(id);
      notice = `A tap was not saved. ${reason}`;
    }
    draw();
  },
);

const ratings = activity
  ? new PendingRatings((refusal) => {
      if (refusal) ratingRefused = `Your rating was not saved. ${refusal.message}`;
      draw();
    })
  : null;

const trouble = () => (outbox.waiting().length && unsent) || unreachable;
const group = () => state.groups.find(({ id }) => id === groupId) ?? state.groups[0];
const groupTaps = (id = group().id) =>
  [...taps.values()].filter((tap) => tap.group === id).sort((a, b) => b.at - a.at);

// Once its link no longer works, or the activity is over, a page takes no new taps.
const closed = () => Boolean(state.ended_at) || trouble()?.status === 403;
// After the end, only the teacher can change a tap.
const canCorrect = (tap) => !tap.locked && (Boolean(activity) || !closed());

/** The student's last tap since they last joined the group. */
const lastTapOf = (student) =>
  groupTaps().find((tap) => tap.student === student.id && tap.code && tap.at >= student.since);

/** The tap that Undo would take back, with its student. Only those who are on the page come into it. */
function undoable() {
  const students = new Map(group().students.map((student) => [student.id, student]));
  const tap = groupTaps().find((t) => t.code && canCorrect(t) && t.at >= students.get(t.student)?.since);
  return tap && { tap, student: students.get(tap.student) };
}

function remember(known) {
  for (const tap of known) if (!(taps.get(tap.id)?.revision > tap.revision)) taps.set(tap.id, tap);
}

function keep(tap) {
  try {
    outbox.put({ ...tap, link: state.link });
    taps.set(tap.id, tap);
    [notice, undone] = ["", ""];
  } catch {
    notice = "This browser has no room to keep taps. Allow site data, or use another browser.";
  }
  draw();
}

function record(student, code) {
  if (!student || !code || closed()) return;
  const tap = {
    id: randomId(),
    group: group().id,
    student: student.id,
    code: code.name,
    revision: 0,
  };
  keep({ ...tap, ...clock.stamp() });
}

function correct(id, code) {
  const tap = taps.get(id);
  keep({ ...tap, code, revision: tap.revision + 1, revised_at: clock.now() });
}

function undo() {
  const { tap, student } = undoable() ?? {};
  if (!tap) return;
  row = group().students.indexOf(student);
  correct(tap.id, null);
  undone = `Undone: ${student.name}, ${tap.code}. `;
  draw();
}

function showGroup(id) {
  groupId = id;
  row = 0;
  history.replaceState(null, "", `#${id}`);
  draw();
  byId("groups").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

function studentRow(student, index) {
  const buttons = state.codes.map((code, i) => {
    const onclick = () => {
      row = oneAtATime && state.hold_s ? (index + 1) % group().students.length : index;
      record(student, code);
    };
    const button = element(
      "button",
      { type: "button", title: code.definition, onclick },
      element("b", {}, code.short),
      element(
        "small",
        {},
        i < 9 ? element("kbd", { "aria-hidden": true }, i + 1) : "",
        code.short === code.name ? "" : ` ${code.name}`,
      ),
    );
    return paint(button, code);
  });
  const choose = () => {
    row = index;
    draw();
  };
  const who = oneAtATime ? element("button", { type: "button", onclick: choose }) : element("p");
  who.className = "who";
  who.append(element("b", {}, student.name), element("span", { className: "now muted" }));
  return element(
    "li",
    {},
    who,
    element("div", { className: "codes", role: "group", "aria-label": student.name }, ...buttons),
  );
}

function drawStudents(now) {
  if (row >= group().students.length) row = 0;
  fill(byId("students"), group().students, studentRow);
  for (const [index, student] of group().students.entries()) {
    const item = byId("students").children[index];
    const last = lastTapOf(student);
    const left = last && !state.ended_at ? last.at + (state.hold_s || 3) - now : 0;
    const counting = state.hold_s
      ? `${last?.code}, ${Math.min(Math.ceil(left), state.hold_s)} s`
      : last?.code;
    setText(item.querySelector(".now"), left > 0 ? counting : state.hold_s ? "unobserved" : "");
    item.classList.toggle("chosen", index === row);
    if (oneAtATime) item.firstChild.setAttribute("aria-pressed", index === row);
    for (const [i, button] of item.querySelectorAll(".codes button").entries()) {
      button.setAttribute("aria-pressed", left > 0 && state.codes[i].name === last.code);
      button.disabled = closed();
    }
  }
}

function historyRow({ id, time, name, code, locked }) {
  const options = state.codes.map((known) => new Option(known.name, known.name, false, known.name === code));
  const onchange = ({ target }) => correct(id, target.value || null);
  const select = element(
    "select",
    { onchange, disabled: locked },
    new Option("Does not count", ""),
    ...options,
  );
  return element(
    "li",
    {},
    element("label", { className: "entry" }, element("span", {}, `${time} ${name}`), select),
  );
}

function drawHistory() {
  const names = new Map(group().students.map(({ id, name }) => [id, name]));
  const rows = groupTaps()
    .filter((tap) => names.has(tap.student))
    .slice(0, RECENT)
    .map((tap) => {
      const { id, at, student, code } = tap;
      return {
        id,
        code,
        locked: !canCorrect(tap),
        name: names.get(student),
        time: minutesAndSeconds(at - state.started_at),
      };
    });
  fill(byId("history"), rows, historyRow);
}

function drawGroups(now) {
  const button = ({ id, name }) =>
    element("button", { type: "button", onclick: () => showGroup(id) }, name, element("small"));
  const groups = state.groups.length > 1 ? state.groups : [];
  fill(
    byId("groups"),
    groups.map(({ id, name }) => ({ id, name })),
    button,
  );
  for (const [i, { id }] of groups.entries()) {
    const last = groupTaps(id).find((tap) => tap.code);
    const minutes = last && Math.max(0, Math.floor((now - last.at) / 60));
    byId("groups").children[i].setAttribute("aria-pressed", id === group().id);
    setText(
      byId("groups").children[i].lastChild,
      last ? (minutes ? `${minutes} min ago` : "just now") : "not yet",
    );
  }
}

function lateTaps() {
  const late = [...taps.values()].some((tap) => tap.code && tap.at > state.ended_at);
  if (!late) return "";
  return ` Your taps since then count only if ${activity ? "you move the end" : "the teacher chooses"}.`;
}

function statusLine() {
  const counts = { tap: outbox.waiting().length, rating: ratings?.waiting().length };
  const waiting = Object.entries(counts).filter(([, count]) => count);
  const things = waiting.map(([noun, count]) => `${count} ${noun}${count === 1 ? "" : "s"}`);
  const verb = waiting.length === 1 && waiting[0][1] === 1 ? "is" : "are";
  const kept = waiting.length ? ` ${things.join(" and ")} ${verb} kept on this device.` : "";
  if (trouble()?.status) return trouble().message + kept;
  if (notice || ratingRefused) return notice || ratingRefused;
  if (trouble()) return `${undone}No connection. Keep tapping here.${kept}`;
  if (state.ended_at && !waiting.length) return `${undone}This activity has ended.${lateTaps()}`;
  return undone + (waiting.length ? "Saving..." : "All taps are saved.");
}

function draw() {
  const now = clock.now();
  setText(byId("group-name"), group().name);
  setText(byId("timer"), minutesAndSeconds((state.ended_at ?? now) - state.started_at));
  setText(byId("status"), statusLine());
  byId("status").classList.toggle("trouble", Boolean(trouble() || notice || ratingRefused || state.ended_at));
  const next = undoable();
  byId("undo").disabled = !next;
  setText(byId("undo"), next ? `Undo ${next.student.name}` : "Undo");
  drawGroups(now);
  drawStudents(now);
  if (byId("corrections").open) drawHistory();
  const own = byId("own-rating");
  if (own && own !== document.activeElement) own.value = ratings.of(group().id) ?? group().own_rating ?? "";
}

function onKey(event) {
  const modified = event.altKey || ((event.ctrlKey || event.metaKey) && event.key !== "z");
  if (modified || event.repeat || event.target.matches("select, input, textarea")) return;
  const { students } = group();
  const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (/^[1-9]$/.test(event.key) && state.codes[event.key - 1]) {
    record(students[row], state.codes[event.key - 1]);
    row = (row + 1) % students.length || 0;
  } else if (["ArrowUp", "ArrowDown"].includes(event.key)) {
    row = (row + step + students.length) % students.length || 0;
  } else if (step) {
    const { groups } = state;
    showGroup(groups[(groups.indexOf(group()) + step + groups.length) % groups.length].id);
  } else if (["u", "U", "z"].includes(event.key)) {
    undo();
  } else {
    return;
  }
  event.preventDefault();
  draw();
}

function rate({ target }) {
  group().own_rating = target.value;
  ratingsGiven += 1;
  ratingRefused = "";
  ratings.give(activity, group().id, target.value);
  target.blur();
  draw();
}

function networkChange() {
  return new Promise((resolve) => Object.assign(window, { ononline: resolve, onoffline: resolve }));
}

async function follow() {
  for (;;) {
    try {
      await clock.synchronise(root);
      while (saving()) await saving();
      const before = ratingsGiven;
      const told = await getJson(activity ? `/activities/${activity}/state` : `${root}state`);
      if (before === ratingsGiven) state = told; // Otherwise it may lack the rating that she just gave.
      remember(state.groups.flatMap((known) => known.taps));
      unreachable = null;
    } catch (error) {
      unreachable = error;
    }
    draw();
    await Promise.race([pause(4), networkChange()]);
  }
}

remember([...state.groups.flatMap((known) => known.taps), ...outbox.waiting()]);
addEventListener("keydown", onKey);
// Without a connection, the page could not be opened again.
addEventListener("beforeunload", (event) => trouble() && !trouble().status && event.preventDefault());
byId("undo").addEventListener("click", undo);
byId("corrections").addEventListener("toggle", draw);
byId("own-rating")?.addEventListener("change", rate);
setInterval(draw, 500);
draw();
outbox.send();
ratings?.send();
follow();
