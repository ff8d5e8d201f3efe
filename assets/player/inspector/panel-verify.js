// 3. Verify: the attention mask that lets one pass check every path, and what the model preferred.

import { chip, el, put, scroller, visible } from "../page/dom.js";
import { acceptedPath } from "../trace/run.js";
import { colourKey } from "../figures/colour-key.js";
import { createSaver } from "../figures/save-figure.js";
import { term } from "../page/terms.js";
import { count, percent } from "../page/words.js";
import { createMask } from "./mask.js";

export function verifyPanel(body, _, header) {
  const mask = createMask();
  const frame = el("div", { class: "rp-mask" }, mask.element);
  const choices = scroller("The model’s top choices", "rp-choices");
  const hint = el(
    "p",
    { class: "rp-hint" },
    "A filled cell means that the row’s token reads the column’s. The first row is the root. Green rows were kept, red ones rejected.",
  );
  put(
    body,
    el("div", {}, el("h3", {}, term("attention mask", "Attention mask")), frame, hint),
    el("div", {}, el("h3", {}, "The model’s top choices"), choices),
  );
  const makeKey = () => colourKey(["accepted", "rejected", "unreached"], { solid: true });
  header.append(el("div", { class: "rp-zoom" }, createSaver(frame, "Attention mask", makeKey)));

  return function paint(step, picked) {
    mask.draw(step, picked);
    put(
      choices,
      step.choices.length
        ? drawChoices(step, picked)
        : el("p", { class: "rp-hint" }, "No top choices were saved for this step."),
    );
    if (!step.index) return "the prefill: one pass over the whole prompt";
    return step.nodes.length
      ? `one pass checks the last token and ${count(step.nodes.length, "guess", "guesses")}`
      : "one pass over the last token";
  };
}

function drawChoices(step, picked) {
  const path = acceptedPath(step);
  return step.choices.map((choices, depth) => {
    const [parent, node] = path[depth - 1] ?? [-1, null];
    const row = ({ token, text, p }) => {
      const guess = step.nodes.findIndex((each) => each.parent === parent && each.token === token);
      const chosen = depth < step.accepted ? "accepted" : "own";
      const kind = token === step.tokens[depth] ? chosen : (step.nodes[guess]?.fate ?? "plain");
      const bar = kind === "unreached" ? "plain" : kind;
      return el(
        "div",
        { class: `rp-choice${guess === picked ? " rp-picked" : ""}` },
        el("span", {}, chip(text, kind)),
        el(
          "span",
          { class: "rp-meter" },
          el("i", { style: `width: ${Math.min(p, 1) * 100}%; background: var(--rd-${bar})` }),
        ),
        el("span", {}, percent(p)),
      );
    };
    return el(
      "div",
      {},
      el("p", { class: "rp-hint" }, "after ", el("bdi", {}, visible(node?.text ?? step.root))),
      choices.map(row),
    );
  });
}
