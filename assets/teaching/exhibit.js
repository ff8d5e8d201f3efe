// The frame around a figure: where its numbers came from, and the button that measures them again.

import { el, write } from "../player/dom.js";
import { keep, kept } from "../player/kept.js";
import { modelLine, ROUNDED, ROUNDED_HELP } from "../player/words.js";

const STATES = { recorded: "Recorded run", running: "Live", done: "Live run", stopped: "Stopped" };

/** The buttons that start and stop a study, and the line that reports on it. */
export function createControls(lab, study, { label = "Run it live", options = () => ({}) } = {}) {
  // Each button takes the other's place, so a double click or a held key must count once.
  const once = (act) => (event) => event.detail < 2 && act();
  const start = el(
    "button",
    { type: "button", class: "rt-start", onclick: once(() => lab.start(study, options())) },
    label,
  );
  const stop = el("button", { type: "button", onclick: once(() => lab.stop()) }, "Stop");
  for (const button of [start, stop])
    button.addEventListener(
      "keydown",
      (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
    );
  const [message, bar] = [el("span", { role: "status" }), el("progress", { "aria-label": "Progress" })];
  const report = el("p", { class: "rt-report" }, message, bar);
  lab.follow(study, ({ status }) => {
    const running = status.state === "running";
    const [hides, shows] = running ? [start, stop] : [stop, start];
    const focused = document.activeElement === hides;
    start.disabled = Boolean(lab.running) && !running;
    [hides.hidden, shows.hidden, bar.hidden, report.hidden] = [true, false, !running, !status.message];
    if (focused) shows.focus();
    report.classList.toggle("rt-error", status.state === "failed");
    write(message, status.message ?? "");
    if (status.progress == null) bar.removeAttribute("value");
    else bar.value = status.progress;
  });
  return { buttons: el("span", { class: "rt-controls" }, start, stop), report };
}

/** Always beside a figure, so that a recording can never pass for a live run. */
export function createOrigin(lab, study) {
  const [badge, machine] = [el("b", { class: "rt-badge" }), el("span")];
  const rounded = el("b", { class: "rt-rounded", title: ROUNDED_HELP }, ROUNDED);
  const element = el("span", { class: "rt-origin" }, badge, rounded, machine);
  lab.follow(study, ({ finding }) => {
    element.hidden = !finding;
    if (!finding) return;
    const { model: name, hardware, created, ...model } = finding.origin;
    badge.dataset.state = finding.state;
    write(badge, STATES[finding.state]);
    write(machine, [name && modelLine({ name, ...model }), hardware].filter(Boolean).join(" · "));
    rounded.hidden = !model.rounded;
    machine.title = `${machine.textContent}, ${created}`;
  });
  return element;
}

/** Calls `draw(data, finding)` for each new finding of the study, or with "whole" for each finished one. */
export function onFinding(lab, study, draw, which = "finding") {
  let drawn = null;
  lab.follow(study, ({ [which]: finding }) => {
    if (finding && finding !== drawn) draw((drawn = finding).data, finding);
  });
}

/** `figure` is `{ element, draw, title? }`. */
export function createExhibit(lab, study, figure, controls = {}) {
  const { buttons, report } = createControls(lab, study, { label: figure.label, ...controls });
  const head = el("header", {}, figure.title && el("h3", {}, figure.title), buttons);
  const foot = el("footer", {}, createOrigin(lab, study));
  const element = el(
    "figure",
    { class: "rd-card rt-exhibit", "data-study": study },
    head,
    report,
    figure.element,
    foot,
  );
  onFinding(lab, study, (data, finding) => {
    element.dataset.state = finding.state;
    figure.draw(data, finding);
  });
  return element;
}

/** Buttons of which one is pressed. */
export function createSwitch(name, labels, onPick, picked = 0) {
  const pick = (index) => buttons.forEach((button, each) => (button.ariaPressed = String(each === index)));
  const buttons = labels.map((label, index) =>
    el("button", { type: "button", onclick: () => (pick(index), onPick(index)) }, label),
  );
  pick(picked);
  return el("div", { class: "rt-switch", role: "group", "aria-label": name }, buttons);
}

/** A slider that shows its value. */
export function createSlider(name, attributes, onInput) {
  const shown = el("b", { "aria-hidden": "true" }, String(attributes.value));
  const input = el("input", { type: "range", ...attributes, oninput: () => (show(), onInput()) });
  const show = () => write(shown, input.value);
  return { element: el("label", { class: "rt-slider" }, el("span", {}, name), input, shown), input, show };
}

/** Keep what is typed in `field` across a reload. */
export function remember(name, field) {
  field.value = kept(name) ?? field.value;
  keep(name, () => field.value);
}
