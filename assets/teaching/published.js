// Other people's results, kept apart from all that this page measures.

import { el, table } from "../player/dom.js";

const SOURCES = [
  {
    name: "Spec-Bench leaderboard",
    href: "https://github.com/hemingkx/Spec-Bench/blob/main/Leaderboard.md",
    setting: "Vicuna 13B on an A100, the same tasks",
    rows: [
      ["REST", "1.82", "1.38×"],
      ["Prompt lookup", "1.67", "1.56×"],
      ["EAGLE-3, trained", "5.71", "3.02×"],
    ],
  },
  {
    name: "He et al., 2024",
    href: "https://arxiv.org/abs/2311.08252",
    setting: "CodeLlama 7B on an A6000, HumanEval",
    rows: [["REST", "2.65", "2.36×"]],
  },
  {
    name: "Li et al., 2025",
    href: "https://arxiv.org/abs/2503.01840",
    setting: "its best model and task",
    rows: [["EAGLE-3, trained", "–", "6.5×"]],
  },
];

export function createPublished() {
  const row = ([method, perPass, speedup]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, method),
      el("td", {}, perPass),
      el("td", {}, el("b", {}, speedup)),
    );
  const group = ({ name, href, setting, rows }) => [
    el(
      "tr",
      { class: "rt-source" },
      el("td", { colspan: 3 }, el("a", { href, target: "_blank", rel: "noreferrer" }, name), ` · ${setting}`),
    ),
    rows.map(row),
  ];
  return el(
    "figure",
    { class: "rd-card rt-exhibit rt-published" },
    el(
      "header",
      {},
      el("h3", {}, "Published results"),
      el("b", { class: "rt-badge", "data-state": "published" }, "Not measured here"),
    ),
    table(["Method", "Tokens per pass", "Speedup"], SOURCES.map(group)),
    el(
      "p",
      {},
      el("b", {}, "Trained drafters have overtaken REST in practice, and no production engine ships REST."),
    ),
    el(
      "p",
      { class: "rt-reading" },
      "Retrieval still needs no training and no second model. These are larger models on GPUs: compare them neither across sources nor with this page’s own figures.",
    ),
  );
}
