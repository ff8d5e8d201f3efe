// @ts-check
// Three analyses of the REST paper, with its values beside ours.
// rest_demo/teaching/studies/analyses.py records ours.

import { el, put, table, write } from "../player/page/dom.js";
import { count, percent, whole } from "../player/page/words.js";
import { createChart, plainLine } from "./chart.js";
import { createExhibit, onFinding, outsideLink } from "./exhibit.js";

/** @typedef {{ value: number, low: number, high: number }} Estimate with its 95% interval */
/** @typedef {Estimate & { tokens: number, bytes: number }} Size */
/**
 * @typedef {object} Corpus
 * @property {"own" | "packages"} name
 * @property {Size[]} sizes The rest is measured at the last of these.
 * @property {Estimate} random
 * @property {Estimate} trie_over_random
 * @property {number[]} matches Passes by the length of their match, where 0 is no match.
 */
/**
 * @typedef {object} Analyses
 * @property {[Corpus, Corpus]} corpora The model's own text, and then the packages.
 * @property {string} own_text
 * @property {number} answers
 * @property {number} tokens
 * @property {boolean} is_code
 */
/** @typedef {Record<string, any>} Theme */

// He et al., 2024 (arXiv 2311.08252): CodeLlama 7B, greedy, on HumanEval.
const PAPER = {
  gigabytes: [0.9, 4.4, 8.7, 14, 27], // Table 2
  tokensPerPass: [1.96, 2.18, 2.35, 2.45, 2.65],
  random: 2.51, // Table 3
  trie: 2.65,
  longMatch: 10, // Appendix B: 15% of the matches have 10 to 16 tokens
  longShare: 0.15,
};
const NAMES = { own: "Model’s own text", packages: "Python packages", paper: "The paper" };
const COLOURS = { own: "accent", packages: "earlier", paper: "ink" };
const SYMBOLS = { own: "circle", packages: "diamond", paper: "square-open" };
const FEW_TOKENS = 1000;
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", compactDisplay: "long" });

/** @param {Corpus} corpus */
const largest = ({ sizes }) => sizes[sizes.length - 1];
/** @param {Size} size */
const inTokens = ({ tokens }) => `${COMPACT.format(tokens)} tokens`;
/** @param {number} ratio */
const gain = (ratio) => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {Analyses} data */
function datastoreSize({ corpora, answers, tokens }, withPaper = true) {
  const [own, packages] = corpora;
  const curves = [
    ...corpora.map(({ name, sizes }) => ({
      name,
      x: sizes.map((size) => (withPaper ? size.bytes : size.tokens)),
      y: sizes.map(({ value }) => value),
      text: sizes.map(inTokens),
      error_y: {
        array: sizes.map(({ value, high }) => high - value),
        arrayminus: sizes.map(({ value, low }) => value - low),
        thickness: 1,
      },
    })),
    {
      name: /** @type {const} */ ("paper"),
      x: PAPER.gigabytes.map((size) => size * 1e9),
      y: PAPER.tokensPerPass,
      text: PAPER.gigabytes.map((size) => `${size} GB`),
    },
  ].slice(0, withPaper ? 3 : 2);
  const [best, other] = [largest(own), largest(packages)];
  const equal = own.sizes.find(({ value }) => value >= other.value);
  const ours = equal
    ? `${inTokens(equal)} of the model’s own text do as well as ${inTokens(other)} of other people’s code.`
    : `${inTokens(other)} of other people’s code give ${other.value.toFixed(2)}, and ${inTokens(best)} of the model’s own text ${best.value.toFixed(2)}.`;
  /** @param {Theme} colours */
  const plot = (colours) => ({
    traces: curves.map(({ name, ...points }) => ({
      ...points,
      name: NAMES[name],
      mode: "lines+markers",
      line: { width: name === "paper" ? 2 : 3, color: colours[COLOURS[name]] },
      marker: { size: 0.55 * colours.size, symbol: SYMBOLS[name] },
      hovertemplate: "%{text}: %{y:.2f}<extra></extra>",
    })),
    layout: {
      showlegend: true,
      xaxis: withPaper
        ? { title: "Size of the datastore’s index", type: "log", dtick: 2, tickformat: "~s", ticksuffix: "B" }
        : { title: "Tokens in the datastore", type: "log", dtick: 1, tickformat: "~s" },
      yaxis: { title: "Tokens per pass" },
      shapes: [plainLine(colours)],
    },
    summary: `Tokens per pass. ${curves.map(({ name, y, text }) => `${NAMES[name]}: ${y.map((value, at) => `${value.toFixed(2)} at ${text[at]}`).join(", ")}`).join(". ")}`,
  });
  const times = (PAPER.gigabytes[0] * 1e9) / Math.max(best.bytes, other.bytes);
  const beyond =
    times >= 2 ? ` The paper’s smallest datastore is ${whole(Math.round(times))} times our largest.` : "";
  const few = tokens < FEW_TOKENS ? " That is too few to trust a small difference." : "";
  const basis = `The paper’s rule with 64 guesses was replayed on ${count(answers, "answer")}.${few}`;
  return { plot, reading: `${withPaper ? ours + beyond : basis} Whiskers are 95% intervals.` };
}

/** @param {Analyses} data */
function trieOrRandom({ corpora }) {
  const labels = [...corpora.map(({ name }) => NAMES[name]), NAMES.paper];
  const random = [...corpora.map((corpus) => corpus.random.value), PAPER.random];
  const trie = [...corpora.map((corpus) => largest(corpus).value), PAPER.trie];
  /** @type {(name: string, y: number[], color: string) => object} */
  const bars = (name, y, color) => ({
    type: "bar",
    name,
    x: labels.map((label) => label.replace(" ", "<br>")),
    y,
    marker: { color },
    texttemplate: "%{y:.2f}",
    textposition: "outside",
    constraintext: "none",
    cliponaxis: false,
    hoverinfo: "skip",
  });
  /** @param {Theme} colours */
  const plot = (colours) => ({
    traces: [bars("Eight at random", random, colours.plain), bars("The trie", trie, colours.datastore)],
    layout: {
      showlegend: true,
      xaxis: { showgrid: false },
      yaxis: { title: "Tokens per pass", range: [0, 1.15 * Math.max(...trie, ...random)] },
      shapes: [plainLine(colours)],
    },
    summary: `Tokens per pass. ${labels.map((label, at) => `${label}: ${random[at].toFixed(2)} at random, ${trie[at].toFixed(2)} with the trie`).join(". ")}`,
  });
  const [own, packages] = corpora.map(
    ({ trie_over_random: { value, low, high } }) => `${gain(value)} (${gain(low)} to ${gain(high)})`,
  );
  const reading = `Compared with eight random continuations of the same matches, the trie gives ${own} on the model’s own text, ${packages} on the packages, and ${gain(PAPER.trie / PAPER.random)} in the paper. Brackets hold paired 95% intervals.`;
  return { plot, reading };
}

/** @param {Analyses} data */
function matchLengths({ corpora }) {
  /** @param {Theme} colours */
  const plot = (colours) => ({
    traces: corpora.map(({ name, matches }) => ({
      type: "bar",
      name: NAMES[name],
      y: matches.map((passes) => passes / sum(matches)),
      marker: { color: colours[COLOURS[name]] },
      hovertemplate: "%{x} tokens: %{y:.1%}<extra></extra>",
    })),
    layout: {
      showlegend: true,
      xaxis: {
        title: "Longest match, in tokens",
        tickvals: [0, 2, 4, 6, 8, 10, 12, 14, 16],
        ticktext: ["none", "2", "4", "6", "8", "10", "12", "14", "16"],
        tickangle: 0,
      },
      yaxis: { title: "Share of passes", tickformat: ".0%" },
    },
    summary: `Passes by the length of the match, from 0. ${corpora.map(({ name, matches }) => `${NAMES[name]}: ${matches.join(", ")}`).join(". ")}`,
  });
  const matched = corpora.map(({ matches }) => sum(matches.slice(1)));
  const found = corpora.map(({ matches }, at) => percent(matched[at] / sum(matches)));
  const long = corpora.map(({ matches }, at) =>
    percent(sum(matches.slice(PAPER.longMatch)) / (matched[at] || 1)),
  );
  const reading = `In the model’s own text, ${found[0]} of passes find a match, and ${long[0]} of the matches have ${PAPER.longMatch} tokens or more. In the packages it is ${found[1]} and ${long[1]}. In the paper almost every pass finds one, and ${percent(PAPER.longShare)} are that long.`;
  return { plot, reading };
}

/**
 * @param {Analyses} data
 * @param {string} model
 */
function setUps({ corpora: [own, packages], own_text: ownText, answers, tokens, is_code: isCode }, model) {
  const rows = [
    ["Model", model.split("/").at(-1) || "not known", "CodeLlama 7B"],
    [
      "Tested on",
      `${count(answers, "answer")}${isCode ? " to coding prompts" : ""}, ${count(tokens, "token")} in all, replayed${tokens < FEW_TOKENS ? ": too few to trust a small difference" : ""}`,
      "164 HumanEval functions of up to 512 tokens, run on a GPU",
    ],
    [
      "Datastore",
      `up to ${inTokens(largest(own))} of ${ownText}, or ${inTokens(largest(packages))} of installed Python packages`,
      "up to 2.7 million Python files of The Stack",
    ],
    ["Rule", "suffixes of up to 16 tokens, continuations of 10, and a trie of 64 guesses", "the same"],
  ];
  return table(
    ["Set-up", "Here", NAMES.paper],
    rows.map(([what, ...cells]) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, what),
        cells.map((cell) => el("td", {}, cell)),
      ),
    ),
  );
}

const ANALYSES = {
  "Whose text, and how much": datastoreSize,
  "The trie against chance": trieOrRandom,
  "How long the matches are": matchLengths,
};

/** @type {(title: string, analyse: (data: Analyses) => { plot: Function, reading: string }) => object} */
function createAnalysis(title, analyse) {
  const [chart, sentence] = [createChart(), el("p", { class: "rt-reading" })];
  /** @param {Analyses} data */
  function draw(data) {
    const { plot, reading } = analyse(data);
    chart.draw(plot);
    write(sentence, reading);
  }
  return { title, element: el("div", { class: "rt-figure" }, chart.element, sentence), draw, runs: false };
}

export const createWhoseText = () =>
  createAnalysis("Whose text makes the better datastore", (data) => datastoreSize(data, false));
export const createHowMuch = () => createAnalysis("Our curves, and the paper’s", datastoreSize);

/** @param {import("./lab.js").Lab} lab */
export function createAnalyses(lab) {
  const differences = el("div", { class: "rd-card rt-set-ups" });
  onFinding(lab, "analyses", (/** @type {Analyses} */ data, /** @type {any} */ { origin }) =>
    put(differences, setUps(data, origin.model)),
  );
  const exhibits = Object.entries(ANALYSES).map(([title, analyse]) =>
    createExhibit(lab, "analyses", createAnalysis(title, analyse)),
  );
  const paper = outsideLink(["The REST paper", "https://arxiv.org/abs/2311.08252"]);
  return [
    el("h2", {}, "The paper’s analyses, repeated"),
    el(
      "p",
      { class: "rt-muted" },
      paper,
      "’s values stand beside ours. Its model and its datastore are far larger, so compare the trends and not the heights. The table says how the set-ups differ.",
    ),
    el("div", { class: "rt-grid rt-analyses" }, exhibits),
    differences,
  ];
}
