// @ts-check
// The workbench: a stage's task, the student's file, and the judge's report on it.

import { el, put, write } from "../../player/page/dom.js";
import { save } from "../../player/saving/files.js";
import { createCharts } from "./charts.js";
import { createEditor } from "./editor.js";
import { Python } from "./python.js";
import { explain } from "./report.js";
import { Saved } from "./saved.js";
import { findSources } from "./sources.js";

/**
 * @typedef {{ number: number, title: string, task: string, hint: string, starter: string, function: string }} Stage
 * @typedef {import("./report.js").Report} Report
 * @typedef {Report & { uses?: string[], code: string }} Result a report, with the files that it is on
 * @typedef {object} Given see rest_demo/web/workbench/files.py
 * @property {Stage[]} stages
 * @property {Record<string, number | null>} targets
 * @property {Record<string, number>} rivals the scores of our own drafters
 * @property {number} callSeconds
 */

const STARTING = "Starting Python in your browser. The first time, it is a download of about 20 MB.";
const READY = "Press Run to have your file judged. Your code never leaves this browser.";
const NOT_SAVED = "This browser does not let the page store your code. Download it before you leave.";
const ERROR_PLACE = /^(stage\d\.py), line (\d+): /;

/** @type {(stage: Stage) => string} */
const fileOf = (stage) => `stage${stage.number}.py`;
/** @type {(text: string) => (HTMLElement | string)[]} */
const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));
/** @type {(label: string, title: string, onclick: () => void) => HTMLButtonElement} */
const button = (label, title, onclick) => el("button", { type: "button", title, onclick }, label);

/** @type {(element: HTMLElement, given: Given) => Promise<void>} */
export async function openWorkbench(element, { stages, targets, rivals, callSeconds }) {
  const saved = new Saved((name) => {
    editor?.replace(name, saved.get(name));
    render();
  });
  /** @type {() => Record<string, string>} */
  const files = () =>
    Object.fromEntries(stages.map((of) => [fileOf(of), saved.get(fileOf(of)) ?? of.starter]));
  /** @type {(stage: Stage) => Result | null} */
  const resultOf = ({ number }) =>
    running?.number === number ? running.result : saved.get(`result-${number}`);
  /** @type {() => string[]} the versions of this file that "Start again" has put aside, the latest last */
  const earlier = () => saved.get(`earlier-${fileOf(stage)}`) ?? [];

  let stage = stages.find(({ number }) => number === saved.get("stage")) ?? stages[0];
  /** @type {{ number: number, result: Result } | null} */
  let running = null;
  /** @type {import("./sources.js").Sources} */
  let sources;
  /** @type {Python | undefined} */
  let python;
  /** @type {Awaited<ReturnType<typeof createEditor>> | undefined} */
  let editor;
  let [isStarting, startError] = [true, ""];
  let drawn = ""; // what `details` shows, so that typing does not reset its scrolling

  const pills = stages.map((choice) => button("", `Stage ${choice.number}`, () => choose(choice)));
  const [task, code] = [el("div", { class: "rw-task" }), el("div")];
  const [name, status, details] = [
    el("code"),
    el("div", { role: "status" }),
    el("div", { class: "rw-details" }),
  ];
  const progress = el("progress", { "aria-label": "Progress" });
  const verdict = el("div", { class: "rw-status" }, status, progress);
  const warning = el("p", { class: "rt-report rt-error", role: "alert" }, NOT_SAVED);
  const runButton = button("Run", "Judge this file (Ctrl-Enter)", run);
  const stopButton = button("Stop", "End this run", () => python?.end("You stopped the run."));
  const resetButton = button("Start again", "Put your code aside, and bring the starter back", () =>
    switchTo(stage.starter),
  );
  const restoreButton = button("Bring it back", "Swap your present code for the earlier code", () =>
    switchTo(earlier().at(-1) ?? stage.starter),
  );
  const downloadButton = button("Download", "Save this file, and any that it imports", download);
  const putAside = el("p", { class: "rt-report" }, "Your earlier code is kept.", restoreButton);
  const controls = el("div", { class: "rt-controls" }, resetButton, downloadButton, stopButton, runButton);
  const charts = createCharts();
  const chartCard = el("section", { class: "rd-card" }, charts.element);
  const tracks = ["Write a drafter", "Write the verifier"].map((title, isVerifier) => {
    const own = pills.filter((_, at) => Boolean(stages[at].function) === Boolean(isVerifier));
    return el("div", { class: "rt-switch", role: "group", "aria-label": title }, el("h2", {}, title), own);
  });
  const toolbar = el("div", { class: "rt-row" }, name, controls);
  const root = el(
    "div",
    { class: "rt rw" },
    el("div", { class: "rt-row" }, tracks),
    warning,
    el(
      "div",
      { class: "rw-columns" },
      el(
        "section",
        { class: "rd-card rw-work" },
        task,
        toolbar,
        putAside,
        el("div", { class: "rw-editor" }, code),
      ),
      el("div", { class: "rw-result" }, verdict, details, chartCard),
    ),
  );
  runButton.className = "rt-primary";
  root.addEventListener("keydown", onKey, { capture: true });
  element.append(root);
  choose(stage);

  try {
    sources = await findSources();
    python = new Python(sources, callSeconds);
    await Promise.all([python.ready, openEditor()]);
  } catch (error) {
    startError = `The workbench cannot start. ${/** @type {Error} */ (error).message} Reload the page to try again.`;
  }
  isStarting = false;
  render();

  async function openEditor() {
    editor = await createEditor(code, sources.editor, files, (file, text) => {
      saved.set(file, text);
      render();
    });
    choose(stage);
  }

  /** @param {Stage} chosen */
  function choose(chosen) {
    stage = chosen;
    saved.set("stage", stage.number);
    name.textContent = fileOf(stage);
    const hint = el("details", {}, el("summary", {}, "Hint"), el("p", {}, withCode(stage.hint)));
    put(task, el("p", {}, withCode(stage.task)), hint);
    editor?.show(fileOf(stage));
    render();
  }

  /**
   * Replace the file, and keep what it held. Bringing code back goes round all the kept versions.
   * @param {string} text
   */
  function switchTo(text) {
    const [file, present] = [fileOf(stage), files()[fileOf(stage)]];
    const versions = text === stage.starter ? [...earlier(), present] : [present, ...earlier()];
    const kept = versions.filter((version) => version !== text && version !== stage.starter);
    saved.set(`earlier-${file}`, [...new Set(kept)]);
    saved.set(file, text);
    editor?.replace(file, text);
    render();
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    run();
  }

  async function run() {
    verdict.scrollIntoView({ block: "nearest" }); // on a phone it is below the editor
    if (running || !python || startError) return;
    const [{ number }, file, sent] = [stage, fileOf(stage), files()];
    /** @type {{ number: number, result: Result }} */
    const current = { number, result: { passed: false, summary: "", done: 0, code: sent[file] } };
    running = current;
    editor?.unmark();
    render();
    try {
      if (python.isEnded) python = new Python(sources, callSeconds);
      await python.ready;
      /** @type {string[]} */
      const uses = await python.call(["neededFiles", file, sent]);
      await python.call(["judge", number, sent], (/** @type {Report} */ report) => {
        current.result = { ...report, uses, code: uses.map((used) => sent[used]).join("") };
        render();
      });
    } catch (error) {
      const summary = /** @type {Error} */ (error).message;
      current.result = { ...current.result, passed: false, failed: true, summary, done: 0 };
    }
    running = null;
    saved.set(`result-${number}`, current.result);
    const place = ERROR_PLACE.exec(current.result.summary);
    if (place) editor?.mark(place[1], Number(place[2]), current.result.summary.replace(ERROR_PLACE, ""));
    render();
  }

  /** When Python is not free to say what the file imports, every file that has been edited comes along. */
  async function download() {
    const [file, present] = [fileOf(stage), files()];
    const edited = stages.filter((other) => present[fileOf(other)] !== other.starter).map(fileOf);
    const isFree = python && !python.isBusy && !running;
    const names = isFree ? await python?.call(["neededFiles", file, present]) : new Set([file, ...edited]);
    for (const name of names) save(name, new Blob([present[name]], { type: "text/x-python" }));
  }

  /** @type {(stage: Stage, result: Result) => boolean} */
  function isEditedSince(stage, { uses = [fileOf(stage)], code }) {
    const present = files();
    return code !== uses.map((file) => present[file]).join("");
  }

  function render() {
    stages.forEach((choice, at) => {
      const result = resultOf(choice);
      const passed = result?.passed && choice.number !== running?.number && !isEditedSince(choice, result);
      const tick = result?.warning ? " (slow)" : el("b", { class: "rw-tick" }, " ✓");
      pills[at].ariaPressed = String(choice === stage);
      put(pills[at], `${choice.number}. ${choice.title}`, passed ? tick : null);
    });
    const [result, isRunning] = [resultOf(stage), stage.number === running?.number];
    warning.hidden = !saved.unsaved.size;
    putAside.hidden = !earlier().length;
    runButton.ariaDisabled = String(Boolean(running || !python || startError));
    stopButton.hidden = !running || isStarting;
    progress.hidden = !isRunning && !isStarting;
    if (isRunning && result?.done) progress.value = result.done;
    else progress.removeAttribute("value");

    const [kind, text] = headline(result);
    verdict.dataset.kind = kind;
    write(status, text);
    const shown = JSON.stringify([stage.number, result?.difference, result?.comparison, result?.printed]);
    if (shown !== drawn) put(details, result ? explain(result) : []);
    drawn = shown;
    chartCard.hidden = Boolean(stage.function) && !result?.comparison?.is_histogram;
    if (result?.comparison?.is_histogram) charts.drawHistogram(result.comparison);
    else if (!stage.function) charts.drawScores(bars(), targets[stage.number]);
  }

  /** @type {(result: Result | null) => [kind: string, text: string]} */
  function headline(result) {
    if (startError) return ["failed", startError];
    if (isStarting) return ["waiting", STARTING];
    if (!result) return ["waiting", READY];
    if (stage.number === running?.number) return ["waiting", "Judging…"];
    const edited = isEditedSince(stage, result) ? "You have edited the file since." : "";
    const said = [result.summary, result.warning, edited].filter(Boolean).join(" ");
    if (result.failed) return ["failed", said];
    if (!result.passed) return ["unfinished", `Not yet. ${said}`];
    if (result.warning) return ["unfinished", said];
    return [edited ? "waiting" : "passed", `Stage ${stage.number} is passed. ${said}`];
  }

  function bars() {
    const yours = stages.map((choice) => {
      const result = resultOf(choice);
      const score = (result?.done === 1 && result.tokens_per_pass) || 0;
      return { label: `Your stage ${choice.number}`, score, isCurrent: choice === stage };
    });
    const ours = Object.entries(rivals).map(([lane, score]) => ({ label: lane, lane, score }));
    return [...yours.filter((bar) => bar.score), ...ours];
  }
}
