// Each experiment's axis, and the sentence that is worked out from its points.

import { count } from "../player/page/words.js";

export const SIZE = "Guesses checked";
const CLOSE = 0.02; // a line within this share of its top has stopped rising

const figure = ([, y]) => y.toFixed(2);
export const top = (points) => points.reduce((a, b) => (b[1] > a[1] ? b : a));
const change = (from, to) =>
  `${to[1] < from[1] ? "takes away" : "adds"} ${Math.abs(100 * (to[1] / from[1] - 1)).toFixed(0)}%`;

// `read` gets the series, with at least two points each and with the names that the legend shows.
export const CURVES = {
  "datastore-size": {
    title: "Datastore size",
    x: { title: "Tokens in the datastore", type: "log", dtick: 1, tickformat: "~s" },
    ofDatastores: true,
    read(series) {
      const best = figure(top(series.flatMap(({ points }) => points)));
      const winners = series.filter(({ points }) => figure(top(points)) === best);
      const names = new Intl.ListFormat("en-GB").format(winners.map(({ name }) => name));
      if (winners.length > 1)
        return `The paper’s rule does equally well on ${names}, with at most ${best} tokens per pass.`;
      const [{ points }] = winners;
      const where = figure(points.at(-1)) === best ? "" : " when only part of it is used";
      const growth = (points.at(-1)[0] / points.at(-2)[0]).toFixed(0);
      return `The paper’s rule does best on ${names}, with ${best} tokens per pass${where}. At the end of that line, ${growth} times as much text ${change(points.at(-2), points.at(-1))}.`;
    },
  },
  "tree-size": {
    title: "Tree size",
    x: { title: SIZE, type: "log", tickvals: [1, 2, 4, 8, 16, 32, 64] },
    read: ([{ name, points }]) =>
      `For ${name}, going from ${points[0][0]} to ${points[1][0]} guesses ${change(points[0], points[1])}. Going from ${points.at(-2)[0]} to ${points.at(-1)[0]} ${change(points.at(-2), points.at(-1))}.`,
  },
  suffix: {
    title: "Longest match",
    x: { title: "Longest match looked for, in tokens", tickvals: [1, 2, 4, 8, 16] },
    read([{ name, points }]) {
      const enough = points.find(([, y]) => y >= (1 - CLOSE) * top(points)[1]);
      const rule = "A longer match says more, but is found less often.";
      return enough === points.at(-1)
        ? `${rule} ${name} still gains at ${count(enough[0], "token")}.`
        : `${rule} For ${name}, looking back further than ${count(enough[0], "token")} adds at most ${100 * CLOSE}%.`;
    },
  },
  temperature: {
    title: "Temperature",
    x: { title: "Temperature: higher is more random", dtick: 0.5 },
    read([{ points }]) {
      const [first, last] = [points[0], points.at(-1)];
      const cause =
        last[1] < 0.9 * first[1] ? "A random token is harder to guess." : "So it did little harm here.";
      return `Tokens per pass go from ${figure(first)} at temperature ${first[0]} to ${figure(last)} at ${last[0]}. ${cause}`;
    },
  },
};
