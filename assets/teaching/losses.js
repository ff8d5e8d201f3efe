// A fair race, and three spoilt ones that the student uncovers one at a time.

import { el, put, table } from "../player/dom.js";
import { times } from "./chart.js";

export function createLosses() {
  const element = el("div", { class: "rt-figure rt-losses" });
  const shown = new Set([0]);
  let cases = [];

  function render() {
    const top = Math.max(1, ...cases.flatMap((one) => [one.tokens_per_pass, one.cost ?? 0]));
    const meter = (value, text, kind) =>
      el(
        "td",
        {},
        el("b", {}, text),
        el("i", { class: `rt-meter rt-${kind}`, style: `width: ${(100 * value) / top}%` }),
      );
    const row = (one, index) => {
      const name = el("th", { scope: "row" }, one.name, el("small", {}, one.setup));
      const uncover = () => (shown.add(index), render(), element.querySelector("button")?.focus());
      if (!shown.has(index))
        return el(
          "tr",
          {},
          name,
          el("td", { colspan: 3 }, el("button", { type: "button", onclick: uncover }, "Show what happens")),
        );
      const speedup = el(
        "td",
        { class: `rt-outcome ${one.speedup < 0.995 ? "rt-slower" : ""}` },
        el("strong", {}, times(one.speedup)),
      );
      return el(
        "tr",
        {},
        name,
        meter(one.tokens_per_pass, one.tokens_per_pass.toFixed(2), "gain"),
        meter(one.cost, times(one.cost), "price"),
        speedup,
      );
    };
    put(
      element,
      table(["The paper’s rule, with", "Tokens per pass", "÷ cost of a step", "= speedup"], cases.map(row)),
    );
  }

  return {
    title: "One prompt, one change at a time",
    element,
    draw(data) {
      cases = data.cases;
      render();
    },
  };
}
