// Draws #preview again from the server whenever the form with `data-preview` changes.

import { element, setText } from "./dom.js";
import { ask } from "./server.js";

const form = document.querySelector("[data-preview]");
const preview = document.getElementById("preview");
const announcer = element("p", { className: "spoken", role: "status" });
let latest = 0;

async function draw() {
  const own = ++latest;
  const [url, fields] = [form.dataset.preview, new URLSearchParams(new FormData(form))];
  try {
    const asked =
      form.method === "post" ? ask(url, { method: "POST", body: fields }, 60) : ask(`${url}?${fields}`);
    const html = await (await asked).text();
    if (own !== latest) return;
    preview.innerHTML = html; // The server has escaped all that people typed.
    setText(announcer, preview.querySelector("#summary").textContent);
  } catch (error) {
    if (own === latest)
      preview.replaceChildren(element("p", { className: "caution message", role: "alert" }, error.message));
  }
}

preview.after(announcer);
form.addEventListener("change", draw);
