// Gradio's own controls across a reload: the Race tab's prompt and settings, and the open tab.
// They are read from the document, because Gradio runs no listener once its connection is lost.
// Folded settings may not be in the document, so for those Gradio's last word counts.

import { keep, kept } from "./kept.js";

const UNCHANGED = { __type__: "update" };
const noted = kept("controls") ?? {};

/**
 * `defaults` has each control's first value, by its element's id. Returns an update for each.
 * Only what the visitor changed is kept, so a server that restarts with new defaults shows them.
 */
export function restoreControls(defaults) {
  keep("controls", () => {
    const now = Object.entries(defaults).map(([id, usual]) => [id, read(id, usual)]);
    return Object.fromEntries(now.filter(([id, value]) => `${value}` !== `${defaults[id]}`));
  });
  return Object.keys(defaults).map((id) => (id in noted ? noted[id] : UNCHANGED));
}

export function noteControls(ids, values) {
  ids.forEach((id, index) => (noted[id] = values[index]));
}

function read(id, usual) {
  const inputs = [...document.querySelectorAll(`#${id} :is(input, textarea)`)];
  const [first] = inputs;
  const ticked = inputs.filter((input) => input.checked);
  if (!first) return id in noted ? noted[id] : usual;
  if (Array.isArray(usual)) return ticked.map((input) => input.name);
  if (first.type === "radio") return ticked[0]?.value ?? null;
  if (first.type === "checkbox") return first.checked;
  if (first.type === "number") return first.value === "" ? null : first.valueAsNumber;
  return first.value;
}

/** An update for the tabs. An address that is opened afresh decides the tab by itself. */
export function restoreTab() {
  const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
  const selected = reloaded && kept("tab");
  keep("tab", () => document.querySelector("#tabs [role=tab][aria-selected=true]")?.dataset.tabId);
  return selected ? { ...UNCHANGED, selected } : UNCHANGED;
}
