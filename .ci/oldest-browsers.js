// Fails if a script or style sheet uses what the oldest browsers in docs/teachers.md lack.
// esbuild knows the syntax, and MDN's compatibility data the functions.

import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { transformSync } from "esbuild";

const compatibility = createRequire(import.meta.url)("@mdn/browser-compat-data");
const OLDEST = { safari_ios: 15, safari: 15, chrome: 92, firefox: 91 };
const TARGETS = ["ios15", "safari15", "chrome92", "firefox91"];

function works({ support }) {
  return Object.entries(OLDEST).every(([browser, oldest]) =>
    [support[browser] ?? []]
      .flat()
      .some(
        ({ version_added: added, flags, prefix }) =>
          !flags && !prefix && parseFloat(`${added}`.replace("≤", "")) <= oldest,
      ),
  );
}

// A method is known by its name alone, so it counts as missing only if no type had it then.
const [present, missing] = [new Set(), new Set()];
for (const [type, members] of Object.entries({
  ...compatibility.api,
  ...compatibility.javascript.builtins,
})) {
  if (members.__compat && !works(members.__compat)) missing.add(type);
  else present.add(type);
  for (const [member, { __compat: facts }] of Object.entries(members)) {
    if (!facts) continue;
    const name = member.replace(/_static$/, "");
    for (const use of [`${type}.${name}`, `.${name}`]) (works(facts) ? present : missing).add(use);
  }
}

/** The functions that a script calls, as `Type.name`, `.name` or `name`, and the ARIA properties that it uses. */
function uses(code) {
  const patterns = [/\b[A-Z]\w+\.\w+/g, /\.\w+(?=\()/g, /(?<![.\w])\w+(?=\()/g, /\.aria[A-Z]\w+/g];
  return new Set(patterns.flatMap((pattern) => code.match(pattern) ?? []));
}

const paths = readdirSync("src", { recursive: true }).filter((path) => /\.(js|css)$/.test(path));
const sources = paths.map((path) => [`src/${path}`, readFileSync(`src/${path}`, "utf8")]);
// The scripts' own functions and methods may share a name with a browser's.
const definitions = /(?:function |const |^ +(?:async )?)(\w+)(?:\(.*\) \{$| = )/gm;
const own = new Set(sources.flatMap(([, text]) => [...text.matchAll(definitions)].map((found) => found[1])));
const faults = [];
for (const [path, text] of sources) {
  const loader = path.split(".").pop();
  const [asWritten, lowered] = ["esnext", TARGETS].map(
    (target) => transformSync(text, { loader, target }).code,
  );
  const lines = new Set(lowered.split("\n"));
  // Style sheets may gain prefixed lines, which only add polish.
  const changed = asWritten.split("\n").find((line) => !lines.has(line));
  if (changed) faults.push(`${path}: the syntax of "${changed.trim()}"`);
  for (const use of loader === "js" ? uses(asWritten) : []) {
    if (missing.has(use) && !present.has(use) && !own.has(use.replace(/^\./, "")))
      faults.push(`${path}: ${use}`);
  }
}
if (faults.length) {
  console.error(`Too new for ${TARGETS.join(", ")}:\n${faults.join("\n")}`);
  process.exit(1);
}
