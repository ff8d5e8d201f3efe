// 2. Draft: the tree, and the passages behind the picked node.

import { chip, el, put, reducedMotion, scroller, write } from "./dom.js";
import { lineage, ownToken } from "./run.js";
import { createTree } from "./tree.js";
import { count, FATES, percent, whyNoDraft } from "./words.js";

const ROOT_CHARACTERS = 16;

export function draftPanel(body, playback, header) {
  const frame = el("div", { class: "rp-tree-frame" });
  const note = el("p", { class: "rp-note" });
  const evidence = el("div", { class: "rp-evidence", hidden: true });
  const tree = createTree(frame, { onPick: (node) => playback.pick(node), toolbar: header });
  put(body, frame, note, evidence);

  return function paint(step, picked) {
    const nodes = [...step.nodes, ownToken(step)].filter(Boolean);
    const { methods, sources } = playback.run.header;
    const sourceOf = (node) => (node.source == null ? null : sources.describe(step.lane, node.source));
    tree.draw({ root: rootText(step), nodes, picked, sourceOf });
    write(note, step.nodes.length ? "" : whyNoDraft(step, methods));
    evidence.hidden = !nodes[picked];
    put(evidence, nodes[picked] && drawEvidence(nodes, picked, sourceOf(nodes[picked]), playback));
    if (nodes[picked])
      evidence.scrollIntoView({ block: "nearest", behavior: reducedMotion() ? "instant" : "smooth" });
    return step.nodes.length
      ? "thicker edges are likelier; click a node to see where it came from"
      : "no tree";
  };
}

/** The matched suffix, or as many of its last tokens as leave room for the tree. */
function rootText(step) {
  const suffix = step.matches[0]?.suffix ?? [];
  let text = suffix.at(-1) ?? step.root;
  for (const token of suffix.slice(0, -1).reverse()) {
    if (token.length + text.length > ROOT_CHARACTERS) return `…${text}`;
    text = token + text;
  }
  return text;
}

function drawEvidence(nodes, picked, source, playback) {
  const node = nodes[picked];
  const passages = (node.passages ?? []).map((id) => playback.run.passages.get(id)).filter(Boolean);
  const stored = ["datastore", "context", "earlier"].includes(node.source);
  const facts = [
    FATES[node.fate],
    source?.help ?? "chosen by the model in this pass, not guessed",
    stored && node.count > 0 && `seen ${count(node.count, "time")}`,
    node.estimate != null && `estimate ${percent(node.estimate)}`,
    node.p != null && `model ${percent(node.p)}`,
  ];
  return [
    el(
      "div",
      { class: "rp-evidence-head" },
      el(
        "p",
        {},
        lineage(nodes, picked).map((i) => chip(nodes[i].text, nodes[i].fate)),
        " ",
        facts.filter(Boolean).join(" · "),
      ),
      el("button", { type: "button", class: "rp-quiet", onclick: () => playback.pick(null) }, "Close"),
    ),
    passages.length > 0 &&
      scroller(
        "Passages",
        "rp-passages",
        passages.map((passage) => drawPassage(passage, node.text)),
      ),
    !passages.length && stored && el("p", { class: "rp-hint" }, "This trace keeps no passage for this node."),
  ];
}

function drawPassage({ source, document, before, match, after }, token) {
  const guessed = match.endsWith(token) ? token : "";
  return el(
    "figure",
    {},
    el("figcaption", {}, el("bdi", {}, document), source !== "context" && [" in ", el("bdi", {}, source)]),
    el(
      "blockquote",
      {},
      before,
      el("mark", {}, match.slice(0, match.length - guessed.length)),
      el("ins", {}, guessed),
      after,
    ),
  );
}
