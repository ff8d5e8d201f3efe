// The experiments' plots, each with a sentence on how to read it.

import { el, write } from "../player/dom.js";
import { literal } from "../player/plot.js";
import { count, laneName, milliseconds } from "../player/words.js";
import { createChart, laneColour, plainLine, times } from "./chart.js";

const SYMBOLS = ["circle", "diamond", "square", "triangle-up"];
const SIZE = "Guesses in the tree";

const CURVES = {
  "datastore-size": {
    title: "Datastore size",
    x: { title: "Tokens in the datastore", type: "log", dtick: 1, tickformat: "~s" },
    y: "Tokens per pass",
    ofDatastores: true,
    reading:
      "Each line is the paper’s rule on more and more of one datastore. A line that lies higher at the same size holds text that is more like the model’s own.",
  },
  "tree-size": {
    title: "Tree size",
    x: { title: SIZE, type: "log", tickvals: [1, 2, 4, 8, 16, 32, 64, 128] },
    y: "Tokens per pass",
    reading:
      "Each mark to the right doubles the tree. The likeliest guesses go in first, so see how little the last doubling adds for what it costs.",
  },
  suffix: {
    title: "Longest suffix",
    x: { title: "Longest suffix looked up, in tokens", tickvals: [1, 2, 4, 6, 8, 12, 16] },
    y: "Tokens per pass",
    reading:
      "A longer suffix says more about what comes next, but is found less often. Where a line stops rising, matching further back no longer helps. One matching token is enough here.",
  },
  temperature: {
    title: "Temperature",
    x: { title: "Temperature", dtick: 0.5 },
    y: "Speedup",
    reading:
      "The higher the temperature, the less often any guess is the token that gets drawn. Above the dashed line, drafting still beats plain decoding.",
  },
};

/** Each series is a drafter that `methods` describes, or with no `methods` a datastore. */
function lines(series, colours, methods) {
  const palette = [colours.datastore, colours.own, colours.model, colours.context];
  return series.map(({ name, points }, index) => ({
    name: literal(laneName(name, methods)),
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    mode: "lines+markers",
    cliponaxis: false,
    line: { width: 3, color: methods ? laneColour(colours, name) : palette[index % palette.length] },
    marker: { size: 0.55 * colours.size, symbol: SYMBOLS[index % SYMBOLS.length] },
    hovertemplate: "%{x:,}: %{y:.2f}<extra></extra>",
  }));
}

const spoken = (series, methods) =>
  series
    .map(
      ({ name, points }) =>
        `${laneName(name, methods)}: ${points.map(([x, y]) => `${y.toFixed(2)} at ${x}`).join(", ")}`,
    )
    .join(". ");
const highest = (series) => Math.max(1.1, ...series.flatMap(({ points }) => points.map(([, y]) => y)));

export function createCurve({ name }, lab) {
  const { title, x, y, reading, ofDatastores } = CURVES[name];
  const methods = ofDatastores ? null : lab.methods;
  const [chart, basis] = [createChart(), el("span", { class: "rt-muted" })];
  const isSpeedup = y === "Speedup";
  return {
    title,
    element: el(
      "div",
      { class: "rt-figure" },
      chart.element,
      el("p", { class: "rt-reading" }, reading, " ", basis),
    ),
    draw({ series, basis: text }) {
      write(basis, text);
      const top = highest(series);
      const range = isSpeedup ? [0, 1.1 * top] : [1 - 0.05 * (top - 1), top + 0.1 * (top - 1)];
      chart.draw((colours) => ({
        traces: lines(series, colours, methods),
        layout: {
          showlegend: true,
          xaxis: x,
          yaxis: { title: y, range, ticksuffix: isSpeedup ? "×" : "" },
          shapes: [plainLine(colours)],
        },
        summary: `${y}. ${spoken(series, methods)}`,
      }));
    },
  };
}

/** What a pass costs by the size of its tree, with a ring at `marked`. */
export function costChart({ measured, seconds }, colours, marked) {
  const last = seconds.length - 1;
  const dots = measured.filter(([size]) => size <= last);
  const top = 1100 * Math.max(seconds[last], ...dots.map(([, time]) => time));
  const quiet = { mode: "lines", hoverinfo: "skip" };
  return {
    traces: [
      {
        ...quiet,
        name: "One pass",
        y: seconds.map((time) => 1000 * time),
        line: { color: colours.ink, width: 3 },
      },
      {
        ...quiet,
        name: "A pass for each token",
        y: seconds.map((_, size) => 1000 * seconds[0] * (size + 1)),
        line: { color: colours.plain, dash: "dot", width: 2 },
      },
      {
        mode: "markers",
        showlegend: false,
        x: dots.map(([size]) => size),
        y: dots.map(([, time]) => 1000 * time),
        marker: { color: colours.ink, size: 0.5 * colours.size },
        hovertemplate: "%{x} guesses: %{y:.1f} ms, measured<extra></extra>",
      },
      ring([marked, 1000 * seconds[marked]], colours.accent, colours),
    ],
    layout: {
      showlegend: true,
      xaxis: { title: SIZE, range: [-1.5, last + 1.5] },
      yaxis: { title: "Milliseconds", range: [0, top] },
    },
    summary: `A pass takes ${dots.map(([size, time]) => `${milliseconds(time)} with ${size} guesses`).join(", ")}`,
  };
}

function ring([x, y], color, colours) {
  const marker = { symbol: "circle-open", size: 1.25 * colours.size, color, line: { width: 3 } };
  return { mode: "markers", hoverinfo: "skip", showlegend: false, cliponaxis: false, x: [x], y: [y], marker };
}

export function createCost(_, { methods }) {
  const [costs, gains, basis] = [createChart(), createChart(), el("span", { class: "rt-muted" })];
  const reading =
    "The first plot is measured at the dots: the flatter it is, the cheaper a guess. The second is the speedup that those costs give, and a ring marks the best size.";
  return {
    title: "What a pass costs, and the best tree size",
    element: el(
      "div",
      { class: "rt-figure" },
      el("div", { class: "rt-pair" }, costs.element, gains.element),
      el("p", { class: "rt-reading" }, reading, " ", basis),
    ),
    draw(data) {
      const best = data.series.map(({ points }) => points.reduce((a, b) => (b[1] > a[1] ? b : a)));
      const last = data.seconds.length - 1;
      write(
        basis,
        `${data.basis} A replay lacks the recycled guesses of REST + context, so it understates that line.`,
      );
      costs.draw((colours) => costChart(data, colours, best[0][0]));
      gains.draw((colours) => ({
        traces: [
          ...lines(data.series, colours, methods),
          ...best.map((point, i) => ring(point, laneColour(colours, data.series[i].name), colours)),
        ],
        layout: {
          showlegend: true,
          xaxis: { title: SIZE, range: [-1.5, last + 1.5] },
          yaxis: { title: "Speedup", ticksuffix: "×", range: [0, 1.25 * highest(data.series)] },
          shapes: [plainLine(colours)],
          annotations: best.slice(0, 1).map(([x, y]) => ({
            x,
            y,
            text: `<b>Best: ${count(x, "guess", "guesses")}, ${times(y)}</b>`,
            showarrow: false,
            xanchor: x < last / 2 ? "left" : "right",
            yshift: 1.4 * colours.size,
            font: { color: colours.accent },
          })),
        },
        summary: `Speedup. ${spoken(data.series, methods)}`,
      }));
    },
  };
}
