// What the viewer is looking at: one sentence, where the run came from, and the legend.

import { el, put, write } from "./dom.js";
import { glyphOf } from "./sources.js";
import { FATES, modelLine, ROUNDED, ROUNDED_HELP } from "./words.js";

const STATES = { recorded: "Recorded run", live: "Live run", done: "Live run", stopped: "Stopped" };

export function createIntro() {
  const sentence =
    "with drafts it checks many looked-up guesses in one pass, and without them it writes one token per pass.";
  return {
    element: el("p", { class: "rp-intro" }, el("b", {}, "One model races itself: "), sentence),
    draw() {},
  };
}

/** Always on show, so that a recording can never pass for a live run. */
export function createOrigin(playback) {
  const [badge, machine, pace] = [el("b", { class: "rp-badge" }), el("span"), el("b", { class: "rp-pace" })];
  const rounded = el("b", { class: "rp-rounded", title: ROUNDED_HELP }, ROUNDED);
  const prompt = el("blockquote", { tabindex: 0 });
  const details = el("details", { class: "rp-asked" }, el("summary", {}, "Its prompt"), prompt);
  return {
    element: el("div", { class: "rp-origin" }, badge, pace, rounded, machine, details),
    draw() {
      const { header, state } = playback.run;
      const slowed = playback.slowdown / playback.speed;
      const factor = (value) => `${Number(value.toFixed(1))}×`;
      write(badge, STATES[state]);
      const { model, settings, hardware } = header;
      const sampling = settings.temperature
        ? `temperature ${settings.temperature}, ${settings.acceptance}`
        : "greedy";
      write(machine, [modelLine(model), hardware, sampling].join(" · "));
      rounded.hidden = !model.rounded;
      write(
        pace,
        slowed > 1
          ? `Playback slowed ${factor(slowed)}`
          : slowed < 1
            ? `Playback sped up ${factor(1 / slowed)}`
            : "",
      );
      write(prompt, header.prompt);
      machine.title = `${model.name}, ${hardware}, ${header.created}`;
    },
  };
}

export function createLegend(playback, onRejectedShown) {
  const sources = el("span", { class: "rp-legend-sources" });
  const shown = el("input", {
    type: "checkbox",
    checked: true,
    onchange: () => onRejectedShown(shown.checked),
  });
  const element = el(
    "div",
    { class: "rp-legend" },
    Object.entries(FATES).map(([fate, name]) => el("span", { class: `rp-chip rp-${fate}` }, name)),
    sources,
    el("label", {}, shown, "Show rejected"),
  );
  let run = null;
  let keys = null;
  let read = null; // for each lane, how many of its steps have been searched for sources

  function add(source) {
    const key = JSON.stringify([source.name, source.label]);
    if (keys.has(key)) return;
    keys.add(key);
    const attributes = { title: source.help, "data-from": source.name };
    sources.append(el("span", attributes, glyphOf(source), " ", el("bdi", {}, source.label)));
  }

  /** The sources that the drafters declare, and any others that their guesses name. */
  function draw() {
    const described = playback.run.header.sources;
    if (run !== playback.run) {
      [run, keys, read] = [playback.run, new Set(), new Map()];
      put(sources);
      for (const name of run.lanes.keys()) described.declaredBy(name).forEach(add);
    }
    for (const { name, steps } of run.lanes.values()) {
      const nodes = steps.slice(read.get(name)).flatMap((step) => step.nodes);
      for (const source of new Set(nodes.map((node) => node.source))) add(described.describe(name, source));
      read.set(name, steps.length);
    }
  }

  return { element, draw };
}
