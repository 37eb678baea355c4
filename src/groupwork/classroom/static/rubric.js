// The rubric editor: further rows, and keeping edits from being lost.

const form = document.querySelector(".editor");
let added = 0;
let unsaved = false;

for (const button of form.querySelectorAll("[data-add]")) {
  const template = button.previousElementSibling;
  button.addEventListener("click", () => {
    const row = template.content.firstElementChild.cloneNode(true);
    added += 1;
    for (const input of row.querySelectorAll("input")) input.name = input.name.replace("new", `new${added}`);
    template.before(row);
    row.querySelector("label input").focus();
  });
}

// Enter shows the effect of a change, and only the button saves.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  form.dispatchEvent(new Event("change"));
});
form.addEventListener("input", () => {
  unsaved = true;
});
form.addEventListener("submit", () => {
  unsaved = false;
});
addEventListener("beforeunload", (event) => {
  if (!unsaved) return;
  event.preventDefault();
  event.returnValue = true;
});
