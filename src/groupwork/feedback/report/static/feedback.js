// Search within the themes, and open a theme that a link leads to. The page is whole without this script.

const themes = [...document.querySelectorAll(".theme")];
const search = document.querySelector("#search");
const onlyRequests = document.querySelector("#only-requests");

function openLinkedTheme(hash) {
  const theme = themes.find(({ id }) => `#${id}` === hash);
  if (theme) {
    theme.hidden = false;
    theme.open = true;
  }
}

/** Show only the comments that have every word searched for, and open the themes that hold any. */
function filterComments() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isFiltering = words.length > 0 || onlyRequests.checked;
  const matching = new Set();
  for (const comment of document.querySelectorAll("[data-post]")) {
    const text = comment.querySelector("p").textContent.toLowerCase();
    const isWanted = !onlyRequests.checked || comment.hasAttribute("data-request");
    comment.hidden = !(isWanted && words.every((word) => text.includes(word)));
    if (!comment.hidden) {
      matching.add(comment.dataset.post);
    }
  }
  for (const part of document.querySelectorAll(".theme, .theme section")) {
    part.hidden = !part.querySelector("[data-post]:not([hidden])");
  }
  for (const theme of themes) {
    theme.open = isFiltering;
  }
  const count = matching.size === 1 ? "1 comment matches." : `${matching.size} comments match.`;
  document.querySelector("#matches").textContent = isFiltering ? count : "";
}

document.addEventListener("click", (event) => openLinkedTheme(event.target.closest("a")?.hash));
openLinkedTheme(location.hash);
if (search) {
  search.closest("search").hidden = false;
  search.addEventListener("input", filterComments);
  onlyRequests.addEventListener("change", filterComments);
}
