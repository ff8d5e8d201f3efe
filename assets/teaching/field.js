// Today's ways to guess, and the engines that offer them. Nothing here was measured.

import { el, put } from "../player/page/dom.js";
import { cardTable, createCard, outsideLink, withFile } from "./exhibit.js";

// The keys are those of engines.json.
const METHODS = {
  lookup: {
    name: "Prompt lookup",
    source: ["its README", "https://github.com/apoorvumang/prompt-lookup-decoding"],
    from: "The prompt and the answer so far",
    needs: "Nothing",
    shape: "One branch",
    mind: "Helps only where the answer copies",
  },
  rest: {
    name: "REST",
    source: ["He et al., 2024", "https://arxiv.org/abs/2311.08252"],
    from: "A datastore of other text",
    needs: "A corpus, and no training",
    shape: "A tree",
    mind: "The corpus must resemble the answers",
    lacking: "corpus",
  },
  model: {
    name: "Draft model",
    source: ["Leviathan et al., 2023", "https://arxiv.org/abs/2211.17192"],
    from: "A small model, which takes a pass for each guess",
    needs: "A small model with the same vocabulary",
    shape: "One branch",
    mind: "Guesses new text, but drafting is slow",
    lacking: "model",
  },
  medusa: {
    name: "Medusa",
    source: ["Cai et al., 2023", "https://github.com/FasterDecoding/Medusa"],
    from: "Extra heads on the model, one for each place ahead",
    needs: "Heads trained for this model",
    shape: "A tree",
    mind: "Its own rule for sampling is not lossless",
    lacking: "training",
  },
  eagle: {
    name: "EAGLE-3",
    source: ["Li et al., 2025", "https://arxiv.org/abs/2503.01840"],
    from: "One small layer that reads the model’s hidden states",
    needs: "A layer trained for this model",
    shape: "A tree",
    mind: "Guesses well and cheaply",
    lacking: "training",
  },
  mtp: {
    name: "MTP",
    source: ["DeepSeek-AI, 2024", "https://arxiv.org/abs/2412.19437"],
    from: "A drafting layer that was trained with the model",
    needs: "A model that was built with it",
    shape: "A short branch",
    mind: "Only some models have it",
    lacking: "training",
  },
  dflash: {
    name: "DFlash",
    source: ["Chen et al., 2026", "https://arxiv.org/abs/2602.06036"],
    from: "A few layers that guess a whole block in one pass",
    needs: "Layers trained for this model",
    shape: "One long branch",
    mind: "Drafts fast, but has many guesses to check",
    lacking: "training",
  },
};
const LACKS = { training: "Nothing trained for my model", model: "No small model", corpus: "No corpus" };

export function createMethods() {
  const rows = Object.values(METHODS).map(({ name, source, from, needs, shape, mind, lacking }) =>
    el(
      "tr",
      { "data-needs": lacking },
      el("th", { scope: "row" }, name, el("small", {}, outsideLink(source))),
      [from, needs, shape, mind].map((text) => el("td", {}, text)),
    ),
  );
  const lack = ([name, text]) => {
    function onclick({ currentTarget: button }) {
      const pressed = button.ariaPressed !== "true";
      button.ariaPressed = String(pressed);
      for (const row of rows) if (row.dataset.needs === name) row.classList.toggle("rt-ruled-out", pressed);
    }
    return el("button", { type: "button", "aria-pressed": "false", onclick }, text);
  };
  const element = el(
    "div",
    { class: "rt-figure rt-field" },
    el("div", { class: "rt-controls" }, "Rule some out:", Object.entries(LACKS).map(lack)),
    cardTable(["Method", "Guesses come from", "It needs", "Shape", "Keep in mind"], rows),
  );
  return createCard("Ways to guess", element, "From the sources", ["Each method links to its source."]);
}

export function createEngines() {
  const element = el("div", { class: "rt-figure rt-field" });
  withFile("engines.json", element, ({ engines }) => {
    const line = el("p", { class: "rt-flag", role: "status" });
    const buttons = new Map();
    function show(engine, method) {
      for (const [each, button] of buttons) button.ariaPressed = String(each === method);
      put(
        line,
        el("small", {}, `${engine.name}, as read in ${engine.checked}`),
        el("code", {}, method.flag),
        method.note,
      );
    }
    function cell(engine, method) {
      if (!method) return el("td", { class: "rt-muted" }, "not offered");
      buttons.set(method, el("button", { type: "button", onclick: () => show(engine, method) }, method.name));
      return el("td", {}, buttons.get(method));
    }
    const row = ([key, { name }]) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, key === "rest" ? "Nearest to REST" : name),
        engines.map((engine) => cell(engine, engine.methods[key])),
      );
    const heading = ({ name, source, option }) => [
      outsideLink([name, source]),
      el("small", {}, el("code", {}, option)),
    ];
    const names = ["", ...engines.map(({ name }) => name)];
    put(
      element,
      cardTable(["Method", ...engines.map(heading)], Object.entries(METHODS).map(row), names),
      line,
    );
    show(engines[1], engines[1].methods.rest);
  });
  return createCard("What can be switched on", element, "From the sources", [
    "Read in each project’s documentation and source in December 2026. Flags change, so check yours.",
  ]);
}
