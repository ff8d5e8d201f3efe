// Thousands of draws by each acceptance rule, against the model's own distribution.
// The server drew them (rest_demo/teaching/studies/draws.py). This only counts, and shows more of them.

import { el, put, reducedMotion, write } from "../player/page/dom.js";
import { literal } from "../player/figures/plot.js";
import { count, whole } from "../player/page/words.js";
import { createChart } from "./chart.js";
import { createSwitch } from "./exhibit.js";
import { label, textSoFar } from "./tokens.js";

const RULES = [
  {
    name: "rejection",
    title: "Rejection rule",
    how: "If rejected, draw from the other tokens.",
  },
  {
    name: "coupled",
    title: "Coupled rule",
    how: "Draw first. Keep the guess if it matches.",
  },
  { name: "careless", title: "Careless rule", how: "If rejected, draw from all the tokens." },
];
const SPREAD = 3.5; // standard errors: a fair rule strays further in about one sample of 500
const FRAME_MS = 120;

export function createDraws({ onPaper }) {
  const panels = RULES.map((rule) => ({
    ...rule,
    chart: createChart(),
    verdict: el("p", { class: "rt-verdict" }),
  }));
  const [context, guesses, buttons] = [el("div"), el("span"), el("span", { class: "rt-controls" })];
  const tally = el("b", { class: "rt-tally" });
  const section = ({ name, title, how, chart, verdict }) =>
    el("section", { "data-rule": name }, el("h4", {}, title), el("small", {}, how), chart.element, verdict);
  const reading = el(
    "p",
    { class: "rt-reading" },
    "A bar shows how often a token was drawn. A dark mark is the model’s probability, with the range of random error.",
  );
  let [data, guess, shown, timer] = [null, 0, onPaper ? Infinity : 0, null];

  /** Grows by a share of what is on show, so that the first draws can be followed. */
  function showUpTo(target) {
    clearTimeout(timer);
    shown = reducedMotion() || target < shown ? target : Math.min(target, Math.ceil(shown * 1.3) + 1);
    render();
    if (shown < target) timer = setTimeout(showUpTo, FRAME_MS, target);
  }

  function render() {
    const drawn = Math.min(shown, data.drawn[guess].rejection.length);
    write(tally, count(drawn, "draw"));
    for (const { name, chart, verdict } of panels) {
      const digits = [...data.drawn[guess][name].slice(0, drawn)];
      const shares = data.choices.map(
        (_, token) => digits.filter((digit) => Number(digit) === token).length / (drawn || 1),
      );
      const slack = data.choices.map(({ p }) => SPREAD * Math.sqrt((p * (1 - p)) / (drawn || 1)));
      const judged = drawn >= 100;
      const misses = data.choices.some(
        ({ p }, token) => Math.abs(shares[token] - p) > slack[token] + 1 / drawn,
      );
      verdict.dataset.verdict = judged ? (misses ? "misses" : "meets") : "";
      write(
        verdict,
        !judged ? "Too few draws to tell" : misses ? "✗ Misses the model" : "✓ Within chance of the model",
      );
      chart.draw((colours) => histogram(data.choices, shares, judged && slack, guess, colours));
    }
  }

  return {
    title: "One position, drawn again and again",
    label: "Draw afresh",
    element: el(
      "div",
      { class: "rt-figure" },
      context,
      el(
        "div",
        { class: "rt-row" },
        el("span", { class: "rt-controls" }, "The guess", guesses),
        buttons,
        tally,
      ),
      el("div", { class: `rt-thirds ${onPaper ? "rt-covered" : ""}` }, panels.map(section)),
      reading,
    ),
    draw(next, { state }) {
      if (!data) {
        const more = (name, target) =>
          el("button", { type: "button", onclick: () => showUpTo(Math.min(target(), next.draws)) }, name);
        put(
          buttons,
          more("Draw 1", () => shown + 1),
          more("Draw 100", () => shown + 100),
          more(`Draw all ${whole(next.draws)}`, () => next.draws),
          more("Clear", () => 0),
        );
        put(
          guesses,
          createSwitch(
            "The guess",
            next.drawn.map((_, token) => label(next.choices[token].text)),
            (token) => ((guess = token), render()),
          ),
        );
        put(context, textSoFar(next.before));
      }
      data = next;
      if (state !== "recorded") shown = data.draws;
      render();
    },
  };
}

function histogram(choices, shares, slack, guess, colours) {
  const x = choices.map((_, token) => token);
  const ticktext = choices.map(({ text }, token) =>
    token === guess ? `<b>${literal(label(text))}</b>` : literal(label(text)),
  );
  return {
    traces: [
      {
        type: "bar",
        x,
        y: shares,
        marker: { color: colours.plain, opacity: 0.65 },
        hovertemplate: "Drawn: %{y:.1%}<extra></extra>",
      },
      {
        mode: "markers",
        x,
        y: choices.map(({ p }) => p),
        marker: { symbol: "line-ew", size: 1.6 * colours.size, line: { color: colours.ink, width: 3 } },
        error_y: {
          visible: Boolean(slack),
          array: slack || [],
          color: colours.ink,
          thickness: 1.5,
          width: 3,
        },
        hovertemplate: "The model: %{y:.1%}<extra></extra>",
      },
    ],
    layout: {
      bargap: 0.2,
      xaxis: {
        tickvals: x,
        ticktext,
        showgrid: false,
        range: [-0.5, x.length - 0.5],
        tickangle: -35,
        tickfont: { family: colours.mono, size: 0.75 * colours.size },
      },
      yaxis: { range: [0, 1.02], tickformat: ".0%", dtick: 0.25 },
    },
    summary: choices
      .map(
        ({ text, p }, token) =>
          `${text}: drawn ${(100 * shares[token]).toFixed(1)}%, model ${(100 * p).toFixed(1)}%`,
      )
      .join(". "),
  };
}
