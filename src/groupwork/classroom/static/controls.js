// Turns a page's controls on once all of its scripts have run. If one fails, they stay off and the page says so.
// This is a plain script and no module, so that it runs before the others.

(() => {
  let failed = false;
  const fail = ({ target, filename }) => {
    if (/\/static\//.test(filename) || target.tagName === "SCRIPT") failed = true;
  };
  addEventListener("error", fail, true);
  addEventListener("DOMContentLoaded", () => {
    document.getElementById("controls").disabled = failed;
    document.getElementById("stalled").hidden = !failed;
  });
})();
