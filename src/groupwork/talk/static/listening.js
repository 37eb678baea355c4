// The listening report: playing clips, naming voices, and saving the page with those names.

for (const button of document.querySelectorAll(".play")) {
  const audio = button.nextElementSibling;
  const show = () => {
    button.textContent = audio.paused ? "Play" : "Stop";
    button.setAttribute("aria-pressed", !audio.paused);
  };
  for (const event of ["play", "pause", "ended"]) audio.addEventListener(event, show);
  button.addEventListener("click", () => {
    const wasPlaying = !audio.paused;
    for (const other of document.querySelectorAll("audio")) other.pause();
    audio.currentTime = 0;
    if (!wasPlaying) audio.play();
  });
  show();
}

/** Wrap each "Speaker 1" in a span that remembers it, so that a name can be typed and typed again. */
function markPlaceholders(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter((text) => !text.parentElement.closest("[data-speaker], .voices, q"))) {
    const parts = node.data.split(/(Speaker \d+)/).map((part, index) => {
      if (index % 2 === 0) return part;
      const span = document.createElement("span");
      span.textContent = span.dataset.speaker = part;
      return span;
    });
    if (parts.length > 1) node.replaceWith(...parts);
  }
}

for (const part of document.querySelectorAll("[data-names]")) markPlaceholders(part);

for (const input of document.querySelectorAll("[data-placeholder]")) {
  const { placeholder } = input.dataset;
  const mentions = `[data-names="${input.closest(".group").id}"] [data-speaker="${placeholder}"]`;
  input.addEventListener("input", () => {
    input.setAttribute("value", input.value);
    for (const span of document.querySelectorAll(mentions)) {
      span.textContent = input.value.trim() || placeholder;
    }
  });
}

for (const button of document.querySelectorAll(".save")) {
  button.addEventListener("click", () => {
    const page = new Blob([`<!doctype html>\n${document.documentElement.outerHTML}`], { type: "text/html" });
    const link = document.createElement("a");
    link.href = URL.createObjectURL(page);
    link.download = `${document.title.replaceAll(":", "")}.html`;
    link.click();
  });
}
