// Each lane's text, growing on its own clock. A token carries its fate in `data-fate`.

import { el, put, scroller, visible, write } from "./dom.js";
import { acceptedPath } from "./run.js";
import { count, laneName } from "./words.js";

// Beyond Latin script, a gap after a step could cut a joined word or an emoji in two.
const MAY_JOIN = /[^\p{ASCII}\p{Script=Latin}]$/u;
const CUT_SHORT = new Map([
  ["length", "Ended at the token limit"],
  ["context", "Ended at the model’s context limit"],
]);
const characters = new Intl.Segmenter();

export function createLanes(playback) {
  const element = el("div", { class: "rp-lanes" });
  let run = null;
  let views = [];
  return {
    element,
    draw() {
      if (run !== playback.run) {
        run = playback.run;
        views = [...run.lanes.values()].map((lane) => createLane(lane, playback));
        put(
          element,
          views.map((view) => view.element),
        );
      }
      // All writes come before the first read, so that the browser lays the page out once.
      for (const view of views) view.draw();
      for (const view of views) view.scroll();
    },
  };
}

function createLane(lane, playback) {
  const { methods, sources } = playback.run.header;
  const label = laneName(lane.name, methods);
  const text = el("div", { class: "rp-text", onclick: inspect });
  const cut = el("p", { class: "rp-hint rp-cut" });
  const view = scroller(`Text of ${label}`, "rp-lane-text", text, cut);
  const progress = el("span", { class: "rp-progress" });
  const copier = el("button", { type: "button", class: "rp-copy", onclick: copy }, "Copy");
  const element = el(
    "section",
    { class: "rd-card rp-lane", "data-lane": lane.name },
    el("header", {}, el("h2", {}, el("i", { class: "rp-lane-key" }), el("bdi", {}, label)), progress),
    view,
    copier,
  );
  const spans = []; // one for each step that has been on show, kept for scrubbing
  let shown = 0;
  let marked = null;
  let target = null;

  function inspect(event) {
    const span = event.target.closest("[data-step]");
    if (span && getSelection().isCollapsed) playback.select(lane, Number(span.dataset.step));
  }

  async function copy() {
    const clean = lane.steps
      .slice(0, shown)
      .flatMap((step) => step.pieces)
      .join("");
    try {
      await navigator.clipboard.writeText(clean);
      write(copier, "Copied");
    } catch {
      // A page served over plain HTTP, as in a classroom, has no clipboard object.
      getSelection().selectAllChildren(text);
      write(copier, document.execCommand("copy") ? "Copied" : "Press Ctrl-C");
    }
    setTimeout(write, 1500, copier, "Copy");
  }

  function draw() {
    const last = lane.indexAt(playback.time);
    while (shown > last + 1) spans[--shown].remove();
    for (; shown <= last; shown++) {
      target = spans[shown] ??= drawStep(lane.steps[shown], lane.steps[shown - 1], sources);
      text.append(target);
    }
    const current = playback.playing ? null : spans[Math.min(counterpart(), last)];
    if (current !== marked) {
      marked?.classList.remove("rp-current");
      marked = current;
      target = current ?? target;
    }
    current?.classList.toggle("rp-current", playback.lane === lane);
    const ending = lane.steps[last]?.finish_reason;
    const tokens = last < 0 ? 0 : lane.totals[last] + lane.steps[0].tokens.length;
    const seconds = `${Math.min(playback.time, lane.end).toFixed(1)} s`;
    write(
      progress,
      `${count(tokens, "token")} · ${count(last + 1, "pass", "passes")} · ${ending ? "✓ " : ""}${seconds}`,
    );
    write(cut, CUT_SHORT.get(ending) ?? "");
    element.classList.toggle("rp-finished", Boolean(ending));
  }

  /** The inspected step; in another lane, the step that wrote the same token. */
  function counterpart() {
    return playback.lane === lane ? playback.index : lane.indexToReach(playback.lane.totals[playback.index]);
  }

  function scroll() {
    if (!target) return;
    const line = target.offsetTop + target.offsetHeight;
    if (playback.playing) view.scrollTop = line;
    else if (target.offsetTop < view.scrollTop || line > view.scrollTop + view.clientHeight) {
      view.scrollTop = line - view.clientHeight / 2;
    }
    target = null;
  }

  return { element, draw, scroll };
}

function drawStep(step, previous, sources) {
  const path = acceptedPath(step);
  const token = (fate, text, title, source) =>
    el("span", { "data-fate": fate, "data-from": source, title }, text);
  const from = (node) => `source: ${sources.describe(step.lane, node.source).label}`;
  const own = step.pieces[step.accepted];
  // The tree shows every rejected node. The text shows the best guess at where the walk stopped.
  const stop = path.at(-1)?.[0] ?? -1;
  const [guess] = step.nodes
    .filter((node) => node.fate === "rejected" && node.parent === stop)
    .sort((a, b) => b.estimate - a.estimate);
  const before = step.pieces[step.accepted - 1] ?? previous?.pieces.at(-1) ?? "";
  const splitsCharacter =
    own && characters.segment(before + own).containing(before.length).index < before.length;
  return el(
    "span",
    {
      class: MAY_JOIN.test(step.pieces.join("") || "\u200d") ? "rp-step rp-joined" : "rp-step",
      "data-step": step.index,
    },
    path.map(([, node], i) => token("accepted", step.pieces[i], `Accepted, ${from(node)}`, node.source)),
    guess &&
      !splitsCharacter &&
      token(
        "rejected",
        visible(guess.text === ` ${own}` ? guess.text : guess.text.replace(/^ (?=\S)/, "")),
        `Rejected, ${from(guess)}`,
      ),
    own !== undefined && token("model", own),
  );
}
