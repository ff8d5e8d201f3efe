// The last live run, across a reload. A tab can store about five million characters.

import { kept, store } from "./kept.js";

const MOST_CHARACTERS = 3_500_000; // the rest is for the other tabs' findings
const packed = new WeakMap();
const extent = (run) => `${run.state} ${run.own.steps.length}`; // a run that resumes outgrows its pack

/** Compress a run that has ended. It takes a moment, which a page that is leaving does not have. */
export async function packRun(run) {
  const before = extent(run);
  const stream = new Blob([JSON.stringify(run.toTrace())]).stream();
  const zipped = await new Response(stream.pipeThrough(new CompressionStream("gzip"))).blob();
  const reader = new FileReader();
  reader.readAsDataURL(zipped);
  await new Promise((resolve) => (reader.onload = resolve));
  packed.set(run, { extent: before, base64: reader.result.split(",").at(-1) });
}

/** `run` may be null. `message` says what broke off, if anything did. */
export function storeRun(run, message) {
  const fits = (value) => JSON.stringify(value).length < MOST_CHARACTERS && store("run", value);
  if (run?.own.steps.length) {
    const state = run.state === "done" ? "done" : "stopped";
    const zipped = packed.get(run);
    if (zipped?.extent === extent(run) && fits({ base64: zipped.base64, state, message })) return;
    let trace = run.toTrace();
    if (fits({ trace, state, message })) return;
    const cut = `${message} It was too long to keep whole across the reload, so this is its first part.`;
    while (trace.steps.length > 1) {
      trace = { ...trace, steps: trace.steps.slice(0, trace.steps.length >> 1), lanes: {} };
      if (fits({ trace, state: "stopped", message: cut.trim() })) return;
    }
  }
  store("run", { message });
}

/** `{ trace, state, message }`, any of which may be missing. */
export async function keptRun() {
  const { base64, ...rest } = kept("run") ?? {};
  if (!base64) return rest;
  const zipped = new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]);
  const trace = await new Response(zipped.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return { ...rest, trace };
}
