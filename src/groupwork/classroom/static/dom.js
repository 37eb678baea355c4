// Building and changing elements. Text only ever goes in as text.

/** `role` and `aria-*` are set as attributes, since older browsers have no properties for them. */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name === "role" || name.startsWith("aria-")) made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children);
  return made;
}

/** Leaves the node alone if nothing changed, so that screen readers and selections are not disturbed. */
export function setText(node, text) {
  if (node.textContent !== (text ?? "")) node.textContent = text ?? "";
}

/** Shows a node that has text, and hides one that has none. */
export function showText(node, text) {
  setText(node, text);
  node.hidden = !text;
}

const drawnFrom = new WeakMap();

/** Rebuilds a node's children, but only when `items` differ from last time. */
export function fill(node, items, build) {
  const state = JSON.stringify(items);
  if (drawnFrom.get(node) === state) return;
  drawnFrom.set(node, state);
  node.replaceChildren(...items.map(build));
}

export function paint(node, code) {
  node.style.setProperty("--colour", code.colour);
  node.style.setProperty("--on-colour", code.ink);
  return node;
}

export function minutesAndSeconds(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  return [Math.floor(whole / 60), whole % 60].map((part) => String(part).padStart(2, "0")).join(":");
}
