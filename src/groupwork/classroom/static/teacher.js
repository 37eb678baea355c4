// What all of the teacher's pages share: forms that keep their input when refused, and what waits to be sent.

import { Clock } from "./clock.js";
import { element } from "./dom.js";
import { Outbox } from "./outbox.js";
import { PendingRatings } from "./pending.js";
import { ask, change, saving } from "./server.js";

function tell(form, text, className) {
  form.querySelector(".outcome")?.remove();
  const role = className.includes("toast") ? "status" : "alert";
  const line = element("p", { className: `outcome screen ${className}`, role }, text);
  form.append(line);
  if (line.matches(".saved")) setTimeout(() => line.remove(), 2000);
  if (role === "alert") line.scrollIntoView({ block: "nearest" });
}

/** Makes what a form's boxes and menus show their default, which is what the server has. */
function remember(form, fields) {
  for (const box of form.querySelectorAll("[type=checkbox]"))
    box.defaultChecked = fields.get(box.name) === "on";
  for (const option of form.querySelectorAll("option")) {
    const { name, value } = option.closest("select");
    option.defaultSelected = fields.get(name) === option.value;
    option.closest("select").value = value;
  }
}

/** A box or menu must not show a choice that was not saved. Typed words stay, to be mended. */
function revert(form) {
  for (const box of form.querySelectorAll("[type=checkbox]")) box.checked = box.defaultChecked;
  for (const option of form.querySelectorAll("option")) option.selected = option.defaultSelected;
}

async function submit(form) {
  const fields = new FormData(form);
  for (const box of form.querySelectorAll("[type=checkbox]:not(:checked)")) fields.set(box.name, "off");
  const upload = form.enctype === "multipart/form-data";
  const options = { method: "POST", body: upload ? fields : new URLSearchParams(fields), keepalive: !upload };
  const [url, { autosave }, focused] = [form.getAttribute("action"), form.dataset, document.activeElement];
  // A page that is about to be replaced takes no further change, which would be lost or made twice.
  const controls = document.getElementById("controls");
  controls.disabled ||= autosave !== "";
  try {
    if (autosave === undefined) {
      tell(form, "Working...", "toast");
      await saving();
      location.assign((await ask(url, options, 3600)).url);
    } else {
      const response = await change(url, options, 120);
      remember(form, fields);
      form.dispatchEvent(new CustomEvent("saved", { detail: { response, fields } }));
      if (autosave === "reload") location.reload();
      else tell(form, "Saved", "toast saved");
    }
  } catch (error) {
    controls.disabled = false;
    if (document.activeElement === document.body) focused.focus();
    if (autosave !== undefined) revert(form);
    tell(form, autosave === undefined ? error.message : `Not saved. ${error.message}`, "caution message");
  }
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (!form.dataset.confirm || confirm(form.dataset.confirm)) submit(form);
});

addEventListener("change", ({ target }) => {
  if (target.form?.dataset.autosave === undefined) return;
  const question = target.checked ? target.dataset.confirm : target.dataset.confirmOff;
  if (question && !confirm(question)) target.checked = !target.checked;
  else submit(target.form);
});

// The server refuses too much before it is sent whole, which a browser may show as a lost connection.
addEventListener("change", ({ target }) => {
  const { mostMb } = target.dataset;
  if (!mostMb) return;
  const bytes = [...target.files].reduce((sum, { size }) => sum + size, 0);
  target.setCustomValidity(bytes > mostMb * 1e6 ? `These files hold over ${mostMb} MB. Choose fewer.` : "");
});

addEventListener("load", () => {
  if (!document.querySelector("[data-print-now]")) return;
  history.replaceState(null, "", location.href.replace(/&?printing=true/, ""));
  print();
});

addEventListener("click", async ({ target }) => {
  if (target.matches("[data-print]")) {
    await saving(); // What is printed may depend on the answer.
    setTimeout(print, 100);
  }
  if (target.matches("[data-back]")) history.back();
});

// The next page must show a change that is still being saved, and a failure must be seen on this one.
addEventListener("click", async (event) => {
  const link = event.target.closest("a[href], form:not([method]) button:not([type])");
  if (!link || !saving() || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (await saving()) link.click();
});

// Words that are still being typed are saved when the tab is left or closed.
document.addEventListener("visibilitychange", () => {
  if (document.hidden && document.activeElement.form?.dataset.autosave === "") document.activeElement.blur();
});

// A page that the browser kept for its Back button is out of date.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

if (!document.getElementById("observe")) new Outbox("/", "teacher", new Clock()).send();
if (!document.querySelector("#observe, #board")) new PendingRatings().send();
