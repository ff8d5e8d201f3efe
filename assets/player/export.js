// One HTML file that holds a run, this player and plotly.js, and asks no server for anything.

import { TraceError } from "./trace.js";

const ENTRY = "standalone.js";
const SHEETS = ["inspector", "lanes", "panels", "player", "score", "theme", "turns"].map(
  (name) => `${name}.css`,
);
const IMPORT = /^(import [^;]*? from )"\.\/([\w-]+\.js)";$/gm;
const POLICY =
  "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data: blob:";

/** `view` is the `{ lane, step }` that the page opens at. */
export async function standalonePage(trace, view) {
  const [plotly, ...sheets] = await Promise.all(
    [document.getElementById("plotly-js").src, ...SHEETS].map(source),
  );
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>REST Demo: a recorded run</title>
<style>${sheets.join("\n")}</style>
<script type="importmap">${inert({ imports: await modules(ENTRY, {}) })}</script>
</head>
<body class="rp-standalone">
<script type="application/json" id="run">${inert({ trace, view })}</script>
<script>${plotly.replace(/<(?=\/script|!--)/gi, "\\x3c")}</script>
<script type="module">import "${ENTRY}";</script>
</body>
</html>
`;
}

/** JSON that cannot close the script element around it. */
function inert(value) {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}

/** Add a module and all that it imports to `found`, as data URLs under their bare names. */
async function modules(name, found) {
  if (name in found) return found;
  found[name] = "";
  const text = await source(name);
  found[name] = `data:text/javascript;charset=utf-8,${encodeURIComponent(text.replace(IMPORT, '$1"$2";'))}`;
  await Promise.all([...text.matchAll(IMPORT)].map((match) => modules(match[2], found)));
  return found;
}

async function source(name) {
  const response = await fetch(new URL(name, import.meta.url)).catch(() => null);
  if (!response?.ok)
    throw new TraceError("The server did not send the player’s files. “Save trace” works without it.");
  return response.text();
}
