// The page reads and prints without this script, which only saves scrolling.

document.querySelector("#find")?.addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const part of document.querySelectorAll("[data-group]")) {
    part.hidden = !part.dataset.group.toLowerCase().includes(wanted);
  }
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='#g']")?.hash;
  const group = target && document.querySelector(target).closest("details");
  if (group) group.open = true;
});

document.querySelector("#print-cards")?.addEventListener("click", () => {
  document.body.classList.add("only-cards");
  window.print();
});

// Not every browser prints what is folded away.
const unfolded = [];
window.addEventListener("beforeprint", () => {
  unfolded.push(...document.querySelectorAll("details:not([open], .screen)"));
  for (const part of unfolded) part.open = true;
});
window.addEventListener("afterprint", () => {
  for (const part of unfolded.splice(0)) part.open = false;
  document.body.classList.remove("only-cards");
});
