// A table's page: it listens, pauses, and learns each student's voice.

import { Capture } from "./capture.js";
import { Clock } from "./clock.js";
import { element, fill, setText, showText } from "./dom.js";
import { getJson, pause, post } from "./server.js";
import { SoundSender, sendSamples } from "./sound_sender.js";

const byId = (id) => document.getElementById(id);
const { root } = byId("table").dataset;
const SENTENCE_S = 5;
const POLL_S = 3;
// These two outlast a reload, and are all that the device stores.
const [DEVICE, LISTENING] = ["groupwork-device", "groupwork-listening"];
const device = sessionStorage.getItem(DEVICE) ?? Math.random().toString(36).slice(2);
sessionStorage.setItem(DEVICE, device);

const clock = new Clock();
const sender = new SoundSender(`${root}sound?device=${device}`, clock, ({ message }) => stop(message));
// Each student's sentence stays in memory, so that a laptop that was restarted can learn the voices again.
const sentences = new Map();
let table = { closed: null, students: [] };
let capture = null;
let opening = false;
let wanted = sessionStorage.getItem(LISTENING) === root;
let paused = false;
let pauseToSend = false;
let speaking = null;
let wakeLock = null;

function want(listening) {
  wanted = listening;
  sessionStorage.setItem(LISTENING, listening ? root : "");
}

function draw() {
  const listening = Boolean(capture?.running);
  const idle = wanted ? "Not listening yet" : paused ? "Paused" : "Not listening";
  byId("table").classList.toggle("listening", listening);
  setText(byId("status"), listening ? "Listening" : idle);
  showText(byId("closed"), table.closed);
  byId("start").hidden = listening || Boolean(table.closed);
  setText(byId("start"), paused ? "Listen again" : "Start listening");
  byId("pause").hidden = !capture;
  byId("awake").hidden = !listening || Boolean(wakeLock && !wakeLock.released);
  byId("voices").hidden = !listening;
  byId("sentence").hidden = !speaking;
  byId("kept").hidden = !table.keeps;
  const names = table.students.map(({ id, name, known }) => ({ id, name, known, busy: Boolean(speaking) }));
  fill(byId("students"), names, nameButton);
  const shares = table.students.filter(({ share }) => share !== null);
  byId("balance").hidden = !shares.length;
  fill(byId("shares"), shares, ({ name, share }) =>
    element("li", {}, element("label", {}, name, element("meter", { value: share }))),
  );
}

function nameButton({ id, name, known, busy }) {
  const onclick = () => {
    speaking = { id, name, seconds: null };
    setText(byId("speaker"), name);
    showText(byId("learned"), "");
    draw();
  };
  const className = known ? "known" : "primary";
  return element(
    "button",
    { type: "button", className, disabled: busy, onclick },
    known ? `✓ ${name}` : name,
  );
}

function onSecond(samples) {
  const loudest = samples.reduce((peak, sample) => Math.max(peak, sample), 1) / 2 ** 15;
  byId("level").value = 1 + Math.log10(loudest) / 3;
  if (!speaking) sender.add(samples);
  // The second in which the name was tapped may hold someone else's voice.
  else if (!speaking.seconds) speaking.seconds = [];
  else if (speaking.seconds.push(samples) === SENTENCE_S) learnVoice(speaking);
  draw();
}

async function learnVoice({ id, name, seconds }) {
  const sentence = new Int16Array(seconds.flatMap((second) => [...second]));
  try {
    await sendSamples(`${root}voices/${id}`, sentence);
    sentences.set(id, sentence);
    showText(byId("learned"), `Thank you, ${name}.`);
  } catch (error) {
    showText(byId("learned"), error.message);
  }
  speaking = null;
  sender.interrupt();
  await refresh();
}

async function start() {
  if (opening) return;
  opening = true;
  want(true);
  release();
  showText(byId("trouble"), "");
  try {
    const opened = await Capture.open(root, (samples) => capture && onSecond(samples));
    // The device's clock may have stood still while it slept.
    await clock.synchronise(root).catch(() => {});
    if (wanted) [capture, paused, pauseToSend] = [opened, false, false];
    else opened.close();
    wakeLock = await navigator.wakeLock?.request("screen").catch(() => null);
  } catch (error) {
    stop(error.message);
  }
  opening = false;
  draw();
}

function release() {
  capture?.close();
  wakeLock?.release();
  [capture, wakeLock, speaking] = [null, null, null];
  sender.interrupt();
  byId("level").value = 0;
}

function stop(reason) {
  want(false);
  release();
  showText(byId("trouble"), reason);
  draw();
}

async function refresh() {
  try {
    await clock.synchronise(root);
    table = await getJson(`${root}state`);
    showText(byId("offline"), "");
    if (table.closed) stop("");
    await teachForgottenVoices();
    if (pauseToSend && !table.closed) {
      await sender.sending;
      if (pauseToSend) await post(`${root}pause?device=${device}`);
      pauseToSend = false;
    }
  } catch (error) {
    if (error.status === 403) {
      table = { closed: error.message, students: [] };
      sentences.clear();
      stop("");
    } else showText(byId("offline"), error.message);
  }
  draw();
}

async function teachForgottenVoices() {
  for (const [id, sentence] of sentences) {
    const student = table.students.find((other) => other.id === id);
    if (!student) sentences.delete(id);
    else if (!student.known) await sendSamples(`${root}voices/${id}`, sentence);
  }
}

async function follow() {
  await refresh();
  if (wanted) start();
  for (;;) {
    await pause(POLL_S);
    await refresh();
  }
}

byId("start").onclick = start;
byId("pause").onclick = () => {
  [paused, pauseToSend] = [true, true];
  stop("");
  refresh();
};
// A locked screen takes away the wake lock, and on most phones the microphone.
document.addEventListener("visibilitychange", () => wanted && !document.hidden && start());
follow();
