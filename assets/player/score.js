// The measured speedup, the rates behind it, who gets the credit, and the verdict.

import { el, put, write } from "./dom.js";
import { createRaceChart } from "./race-chart.js";
import { glyphOf } from "./sources.js";

export const VERDICTS = new Map([
  ["identical", "✓ Same output, token for token"],
  ["near_tie", "≈ Outputs split at a near-tie"],
  ["different_draw", "≈ Same distribution, another draw"],
  ["mismatch", "✗ Outputs differ: this is a bug"],
]);

export function createScore(playback) {
  const figure = el("strong", { class: "rp-speedup" });
  const meaning = el("span", { class: "rp-meaning" });
  const [perPass, perSecond, perSecondName] = [el("b"), el("b"), el("span")];
  const credit = el("div", { class: "rp-credit" });
  const verdict = el("div", { class: "rp-verdict", role: "status" });
  const chart = createRaceChart(playback);
  const element = el(
    "section",
    { class: "rd-card rp-score" },
    el(
      "div",
      { class: "rp-figures" },
      el("div", { class: "rp-headline" }, figure, meaning),
      el("div", { class: "rp-rates" }, perPass, el("span", {}, "tokens per pass"), perSecond, perSecondName),
    ),
    credit,
    chart.element,
    verdict,
  );
  let drawnCredits = null;
  let drawnVerdict = null;

  function draw() {
    const { run, time } = playback;
    const result = playback.atEnd ? run.results.get(run.own.name) : null;
    const speedup = result?.speedup ?? run.speedupAt(time);
    const slower = speedup != null && speedup < 0.995;
    write(figure, speedup == null ? "–" : `${speedup.toFixed(2)}×`);
    write(
      meaning,
      !run.plain
        ? "no plain lane to compare with"
        : slower
          ? "slower than plain decoding"
          : "speedup over plain decoding",
    );
    element.classList.toggle("rp-slower", slower);

    const last = run.own.indexAt(time);
    write(perPass, last > 0 ? (run.own.totals[last] / last).toFixed(2) : "–");
    write(perSecond, rate(run.own, time));
    write(perSecondName, run.plain ? `tokens/s, plain ${rate(run.plain, time)}` : "tokens/s");
    if (drawnCredits !== run.own.credits[last]) {
      drawnCredits = run.own.credits[last];
      put(credit, drawCredits(run, drawnCredits ?? new Map()));
    }
    const outcome = result ?? pending(playback);
    if (drawnVerdict !== outcome) {
      drawnVerdict = outcome;
      verdict.dataset.verdict = result?.verdict?.kind ?? "";
      put(verdict, result ? drawVerdict(result) : outcome);
    }
    chart.draw();
  }

  return { element, draw };
}

function rate(lane, time) {
  const last = lane.indexAt(time);
  return lane.times[last] > 0 ? (lane.totals[last] / lane.times[last]).toFixed(1) : "–";
}

function pending({ run, atEnd }) {
  if (atEnd) return "Stopped early, so there is no verdict.";
  return run.plain ? "The outputs are compared at the finish." : "";
}

function drawVerdict({ verdict, end_to_end_speedup: overall }) {
  if (!verdict) return "With one lane there are no outputs to compare.";
  return [
    el("b", {}, VERDICTS.get(verdict.kind) ?? verdict.kind),
    overall != null &&
      el(
        "span",
        { title: "End to end, counting the prefill: the pass that reads the prompt" },
        `${overall.toFixed(2)}× end to end`,
      ),
    verdict.kind !== "identical" && el("p", {}, verdict.message),
  ];
}

function drawCredits({ own, header: { sources } }, credits) {
  // That the datastore or the context gave nothing is worth saying. Other sources wait for a credit.
  const names = new Set([...sources.declaredBy(own.name).map(({ name }) => name), ...credits.keys()]);
  const listed = [...names]
    .filter((name) => credits.has(name) || name === "datastore" || name === "context")
    .map((name) => ({ ...sources.describe(own.name, name), tokens: credits.get(name) ?? 0 }));
  const share = ({ tokens, colour }) =>
    tokens > 0 && el("i", { style: `flex-grow: ${tokens}; background: var(--rd-${colour})` });
  const key = (source) =>
    el("span", { "data-source": source.name, title: source.help }, [
      glyphOf(source),
      " ",
      el("bdi", {}, source.label),
      " ",
      el("b", {}, String(source.tokens)),
    ]);
  return [
    el("div", { class: "rp-shares" }, listed.map(share)),
    el("p", {}, el("span", {}, listed.length ? "Accepted from" : "No guess accepted"), listed.map(key)),
  ];
}
