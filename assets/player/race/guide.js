// The inspected step in plain words, and the guided walk and the opening, which take them one at a time.

import { linkTo, SAVED } from "../page/address.js";
import { el, put, reducedMotion, write } from "../page/dom.js";
import { anyStep, inBrief, STAGES, thisStep } from "./sentences.js";
import { term } from "../page/terms.js";
import { count } from "../page/words.js";

const [OWN_LANE, TREE] = [".rp-lane:first-child", ".rp-draft"];
// The stops of the walk, and what each one lights up.
const LIT = {
  plain: ".rp-lane[data-lane=plain]",
  match: `${OWN_LANE}, ${TREE}`,
  draft: TREE,
  verify: TREE,
  commit: `${OWN_LANE}, ${TREE}`,
  result: ".rp-score",
};

export function createGuide(playback) {
  const lines = Object.fromEntries(STAGES.map((stage) => [stage, el("span")]));
  const title = (stage) => [
    el("i", { class: "rp-number" }, String(STAGES.indexOf(stage) + 1)),
    el("b", {}, stage[0].toUpperCase() + stage.slice(1)),
  ];
  const list = el(
    "ol",
    { class: "rp-stages" },
    STAGES.map((stage) => el("li", {}, title(stage), lines[stage])),
  );
  const button = (text, onclick, kind) => el("button", { type: "button", class: kind, onclick }, text);
  const [heading, said, place] = [el("h2"), el("p"), el("span", { class: "rp-hint" })];
  const [back, next] = [button("Back", () => move(-1)), button("Next", () => move(1), "rp-primary")];
  const lessons = el(
    "a",
    { class: "rp-primary", ...(!SAVED && linkTo({ tab: "learn" })) },
    "Start the lessons",
  );
  lessons.addEventListener("click", leave);
  const close = button("Close", leave, "rp-quiet");
  const walk = el(
    "div",
    { class: "rp-walk", role: "group", "aria-label": "Guided walk" },
    el("div", { "aria-live": "polite" }, heading, said),
    el("footer", {}, place, close, back, next, lessons),
  );
  const element = el("section", { class: "rd-card rp-guide" }, list, walk);
  let drawn = {};
  let opener = null; // gets the focus back

  const stops = () => Object.keys(LIT).filter((stop) => stop !== "plain" || playback.run.plain);

  function start(index) {
    opener = document.activeElement;
    playback.stopAt(index, stops()[0]);
  }

  function move(by) {
    const stop = stops()[stops().indexOf(playback.stage) + by];
    if (stop) playback.stopAt(playback.index, stop);
  }

  function leave() {
    playback.toEnd(playback.index);
    opener?.focus({ preventScroll: true });
  }

  function draw() {
    const { run, stage, opening } = playback;
    const step = playback.playing ? null : playback.step;
    if (drawn.step === step && drawn.stage === stage && drawn.opening === opening) return;
    drawn = { step, stage, opening };
    const sentences = step ? thisStep(step, run.header.methods) : anyStep();
    const root = element.closest(".rp");
    root.classList.toggle("rp-walking", Boolean(stage));
    root.classList.toggle("rp-opening", Boolean(opening));
    for (const card of root.querySelectorAll(".rd-card"))
      card.classList.toggle("rp-lit", Boolean(stage) && card.matches(opening ? LIT.match : LIT[stage]));
    [list.hidden, walk.hidden] = [Boolean(stage), !stage];
    if (opening) drawOpening(stage, step);
    else if (stage) drawStop(stage, sentences);
    else for (const name of STAGES) put(lines[name], sentences[name]);
  }

  function drawOpening(stage, step) {
    const sentences = step.index === playback.opening.first && inBrief(step, playback.run.header.methods);
    const titles = STAGES.map((name) =>
      el("span", { "aria-current": name === stage && "step" }, title(name)),
    );
    put(heading, titles);
    put(said, sentences ? sentences[stage] : "And again, step after step, until the answer is written.");
    write(place, "Slow motion. Click or press a key to skip.");
  }

  function drawStop(stop, sentences) {
    const { run, step } = playback;
    const number = stops().indexOf(stop) + 1;
    const last = number === stops().length;
    put(heading, { plain: "Without guesses", result: "Again and again" }[stop] ?? title(stop));
    put(said, sentences[stop], " ", comment(stop, run, step));
    write(place, `${number} of ${stops().length}`);
    [back.hidden, next.hidden, lessons.hidden] = [number === 1, last, !last || SAVED];
    if (!walk.contains(document.activeElement) || document.activeElement.hidden)
      [next, lessons, close].find((each) => !each.hidden).focus({ preventScroll: true });
    // On a phone the stylesheet puts the sentence first, and what it speaks of under it.
    const block = getComputedStyle(element).order < 0 ? "start" : "nearest";
    element.scrollIntoView({ block, behavior: reducedMotion() ? "instant" : "smooth" });
  }

  return { element, draw, start, move, leave };
}

/** What the walk adds to the step's own sentence. */
function comment(stop, { own, plain }, step) {
  const passes = (lane) => count(lane.steps.length - 1, "pass", "passes");
  switch (stop) {
    case "plain":
      return [
        ["A ", term("language model"), " writes one ", term("token"), " for each ", term("pass")],
        `, and passes are slow. This answer took ${passes(plain)}. Now follow one step with guesses.`,
      ];
    case "match":
      return step.matches.length > 0 && "What followed there may well follow here.";
    case "draft":
      return "Read each branch from left to right. Nobody knows yet which guesses are right.";
    case "verify":
      return "The pass tells what the model wants after every guess at once, and a guess that agrees is accepted.";
    case "commit":
      return step.tokens.length > 1
        ? `Plain decoding needs ${count(step.tokens.length, "pass", "passes")} for the same tokens.`
        : "So even a step with no right guess keeps up with plain decoding, pass for pass.";
    default:
      return [
        `Step after step, that wrote ${count(own.totals.at(-1), "token")} in ${passes(own)}. `,
        "The model checked every guess, so the answer is its own.",
      ];
  }
}
