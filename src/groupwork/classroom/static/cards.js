// The students' cards. A text box prints only what fits in it, so each card is printed from a copy.

const cards = document.querySelectorAll(".handout");

/** The copy has no headings, so that a card with no next step does not stand out. */
function copyForPrinting() {
  for (const card of cards) {
    const words = [...card.querySelectorAll("textarea")].map((box) => box.value.trim()).filter(Boolean);
    card.querySelector(".printed").textContent = words.join("\n\n");
    card.classList.toggle("screen", !words.length);
  }
}

for (const card of cards) {
  // A box that she emptied gets the words that the server now has for it.
  card.addEventListener("saved", async ({ detail: { response, fields } }) => {
    const words = await response.json();
    const boxes = [...card.querySelectorAll("textarea")];
    if (boxes.some((box) => box.value !== fields.get(box.name))) return; // She has typed on since.
    for (const box of boxes) if (!box.value.trim()) box.value = words[box.name];
    copyForPrinting();
  });
  card.addEventListener("input", copyForPrinting);
}
copyForPrinting();
