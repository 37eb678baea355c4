// A student's phone: asks for agreement, then sends its motion twice a second.

import { Clock } from "./clock.js";
import { Cue } from "./cue.js";
import { showText } from "./dom.js";
import { Pending } from "./pending.js";
import { ask, pause, post } from "./server.js";

const SEND_S = 0.5;
const MOST_READINGS = 3000;
const SILENT_S = 3;
const NO_MOTION =
  "This phone gives no motion. Allow motion sensors for this page in the browser's settings, and keep the screen on.";

const part = (id) => document.getElementById(id);
const { root, phone } = part("phone").dataset;
const ios = /iPhone|iPad|iPod|Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 1;
const clock = new Clock();
const cue = new Cue(part("cue"), clock, () => navigator.vibrate?.(60));

// Readings wait here, timed by the steady clock, until they are put in a batch. A batch never changes, so
// the server knows one that it has had, and it is kept until the server says that it is on disk.
const waiting = [];
let batch = null;
let recording = false;
let clockKnown = false;
let lastReadingMs = 0;
let wakeLock;
let sending;

// A Stop or a deletion waits on the phone until the laptop has it, even if the page is closed.
const wishes = new Pending(root, phone, reportWishes);
let lastWish = wishes.waiting().pop()?.path;

function reportWishes(refusal) {
  if (wishes.waiting().length) {
    const wish =
      lastWish === "delete" ? "delete your movement data" : "stop, and delete anything from after your Stop";
    show("asking", "Stopped on this phone. If you use Sensor Logger, stop recording there too.");
    showText(
      part("trouble"),
      `The laptop does not know yet. Keep this page open: once it connects, the laptop will ${wish}.`,
    );
  } else if (refusal) {
    show("asking", "Stopped on this phone.");
    showText(part("trouble"), `${refusal.message} Your teacher can delete your movement data.`);
  } else {
    const deleted = lastWish === "delete";
    part("delete").hidden = deleted;
    show(
      "asking",
      deleted
        ? "Stopped. Your movement data from this activity is deleted."
        : "Stopped. Nothing more is recorded.",
    );
    showText(part("trouble"), "");
  }
}

async function agree() {
  await wishes.send();
  if (wishes.waiting().length) throw new Error("The laptop cannot be reached. Check the Wi-Fi.");
  await post(`${root}agree`, { ios });
}

function show(section, status) {
  for (const id of ["asking", "sending", "pushing"]) part(id).hidden = id !== section;
  part("stop").hidden = section === "asking";
  part("delete").hidden &&= section === "asking";
  showText(part("status"), status);
}

function record({ accelerationIncludingGravity: pull, timeStamp }) {
  const axes = [pull?.x, pull?.y, pull?.z];
  if (!axes.every(Number.isFinite)) return;
  lastReadingMs = timeStamp;
  const at = timeStamp / 1000 + (clockKnown ? clock.steadyOffset : 0);
  waiting.push({ at, dated: clockKnown, axes });
}

/** The steady clock may stop while a phone sleeps, so it is set again on every return. */
async function wake() {
  await clock.synchronise(root);
  for (const reading of waiting.filter(({ dated }) => !dated)) {
    Object.assign(reading, { at: reading.at + clock.steadyOffset, dated: true });
  }
  clockKnown = true;
  wakeLock = await navigator.wakeLock?.request("screen").catch(() => undefined);
}

async function sendBatch() {
  if (!clockKnown) await wake();
  const rounded = ({ at, axes }) => [at, ...axes].map((value) => Math.round(value * 1000) / 1000);
  batch ??= JSON.stringify({ readings: waiting.splice(0, MOST_READINGS).map(rounded) });
  const options = { method: "POST", body: batch, headers: { "content-type": "application/json" } };
  cue.take = (await (await ask(`${root}readings`, options, 5)).json()).cue;
  batch = null;
}

async function sendAll() {
  while (recording) {
    const due = pause(SEND_S);
    try {
      do await sendBatch();
      while (waiting.length >= MOST_READINGS);
      showText(part("trouble"), performance.now() - lastReadingMs > SILENT_S * 1000 ? NO_MOTION : "");
    } catch (error) {
      if (!recording) return;
      const lost = !error.status || error.status >= 500;
      showText(part("trouble"), lost ? `${error.message} Your readings wait on this page.` : error.message);
      if (error.status === 400) [batch, clockKnown] = [null, false];
      else if (!lost) {
        [batch, waiting.length] = [null, 0];
        halt("Not recording.");
      }
    }
    await due;
  }
}

function halt(status) {
  recording = false;
  removeEventListener("devicemotion", record);
  wakeLock?.release();
  cue.take = null;
  show("asking", status);
}

async function start() {
  // An iPhone asks only in answer to a tap, so this comes before anything is awaited.
  const permission = await globalThis.DeviceMotionEvent?.requestPermission?.();
  if (!globalThis.DeviceMotionEvent || permission === "denied") throw new Error(NO_MOTION);
  await sending;
  await agree();
  await wake();
  [recording, lastReadingMs] = [true, performance.now()];
  addEventListener("devicemotion", record);
  show("sending", "Recording your phone's movement.");
  sending = sendAll();
}

async function useApp() {
  await agree();
  showText(part("push-address"), new URL(`${root}push`, location.href).href);
  show("pushing", "Waiting for Sensor Logger.");
}

/** `wish` is "stop" or "delete". The last half second of readings is dropped, so that nothing delays it. */
async function end(wish) {
  halt("Stopping...");
  lastWish = wish;
  await wishes.put(wish);
  await sending;
  [batch, waiting.length, cue.take] = [null, 0, null];
  if (wishes.waiting().length) reportWishes();
}

const actions = { agree: start, "use-app": useApp, stop: () => end("stop"), delete: () => end("delete") };
for (const [id, act] of Object.entries(actions)) {
  part(id).addEventListener("click", async () => {
    showText(part("trouble"), "");
    part("controls").disabled = true; // One at a time, or a "stop" could overtake an "agree".
    await act().catch((error) => showText(part("trouble"), error.message));
    part("controls").disabled = false;
  });
}

wishes.send();
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) clockKnown = false;
});
