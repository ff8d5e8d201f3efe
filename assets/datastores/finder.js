// A phrase, and what the chosen datastore holds for it. No model runs.

import { el, put, visible } from "../player/page/dom.js";
import { createTree } from "../player/inspector/tree.js";
import { count, percent, whole } from "../player/page/words.js";
import { onChoose } from "./chosen.js";
import { whatWasRead } from "./reading.js";

const PAUSE_MS = 200;
const ROOT_TOKENS = 4;

const chip = (text) => el("bdi", { class: "ds-chip" }, visible(text));

export function mount({ element, props, watch, trigger }) {
  const phrase = el("input", {
    type: "text",
    id: "ds-phrase",
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 10000,
    oninput,
  });
  const label = el("label", { for: "ds-phrase" }, "Phrase");
  const summary = el("div", { class: "ds-summary", role: "status" });
  const next = el("section", { class: "ds-next" });
  const caption = el("p", { class: "ds-note" });
  const frame = el("div", { class: "ds-tree" });
  const passages = el("section", { class: "ds-passages" });
  const results = el(
    "div",
    { class: "ds-results", hidden: true },
    next,
    el("section", {}, el("h3", {}, "Draft tree"), caption, frame),
    passages,
  );
  element.className = "ds";
  const read = el("div", { hidden: true });
  put(element, read, el("section", { class: "rd-card" }, el("h2", {}, label), phrase, summary, results));
  const tree = createTree(frame);
  let name = null;
  let examples = [];
  let timer = null;

  // The box is one line, so \n stands for a line break and \t for a tab.
  const typed = () =>
    phrase.value.replace(/\\([nt\\])/g, (_, letter) => ({ n: "\n", t: "\t" })[letter] ?? letter);

  function type(text) {
    phrase.value = text.replace(/[\n\t\\]/g, (character) => JSON.stringify(character).slice(1, -1));
    phrase.focus();
    search();
  }

  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
  }

  function search() {
    if (name != null && typed()) {
      trigger("find", { name, phrase: typed() });
      return;
    }
    results.hidden = true;
    const example = (text) => el("button", { type: "button", onclick: () => type(text) }, text);
    const how =
      "See what REST sees: how often a phrase occurs, and what follows it. The model is not run. Type \\n for a line break.";
    put(
      summary,
      el("p", { class: "ds-note" }, how),
      examples.length > 0 && el("div", { class: "ds-row" }, "Try", examples.map(example)),
    );
  }

  function bar({ text, count: times, share }, found) {
    const whollyText = !/^<\d+>$|<0x[0-9A-F]{2}>/.test(text);
    const attributes = { type: "button", disabled: !whollyText, onclick: () => type(found.phrase + text) };
    const width = (100 * share) / found.next_tokens[0].share;
    return el(
      "button",
      { ...attributes, style: `--share: ${width}%` },
      el("bdi", {}, visible(text)),
      el("span", {}, `${whole(times)} · ${percent(share)}`),
    );
  }

  function passage({ document, before, match, after }) {
    const flat = (text) => text.replaceAll("\n", "↵").replace(/\s+/g, " ");
    return el(
      "li",
      {},
      el("bdi", { class: "ds-note" }, document),
      el("code", {}, flat(before), el("mark", {}, flat(match)), flat(after)),
    );
  }

  function hint({ hint: words, suggestion }) {
    const button = el("button", { type: "button", onclick: () => type(suggestion) }, "Look that up");
    return el("div", { class: "ds-row ds-hint" }, el("span", {}, words), suggestion && button);
  }

  function show(found) {
    const total = el("b", { class: "ds-count" }, count(found.count, "occurrence"));
    put(summary, el("p", {}, total, " of ", found.pieces.slice(-40).map(chip)), found.hint && hint(found));
    results.hidden = !found.count && !found.nodes.length;
    next.hidden = passages.hidden = !found.count;
    const basis = found.counted
      ? `Out of ${whole(found.counted)}. Pick a token to add it to the phrase.`
      : "Nothing follows: the document ends.";
    put(
      next,
      el("h3", {}, "Next token"),
      el("p", { class: "ds-note" }, basis),
      found.next_tokens.map((token) => bar(token, found)),
    );
    put(passages, el("h3", {}, "Passages"), el("ul", {}, found.passages.map(passage)));
    const { length = 0, occurrences = 0 } = found.suffix ?? {};
    caption.textContent =
      length === found.pieces.length
        ? "The commonest continuations, which REST would hand to the model."
        : `REST drafts from the longest suffix that it finds: the last ${count(length, "token")}, with ${count(occurrences, "occurrence")}.`;
    const root =
      (length > ROOT_TOKENS ? "…" : "") + found.pieces.slice(-Math.min(length, ROOT_TOKENS)).join("");
    tree.draw({ root, nodes: found.nodes });
  }

  watch("value", () => {
    const reply = JSON.parse(props.value || "{}");
    if (reply.error || reply.status) {
      results.hidden = true;
      put(summary, el("p", { class: reply.error ? "ds-error" : "ds-note" }, reply.error ?? reply.status));
    } else if (reply.name === name && reply.phrase === typed()) {
      show(reply); // any other answers an earlier phrase
    }
  });
  onChoose((chosen) => {
    name = chosen.name;
    examples = chosen.examples ?? [];
    read.hidden = !chosen.read;
    put(read, chosen.read && whatWasRead(chosen));
    put(label, "Phrase to look up in ", el("bdi", {}, name));
    search();
  });
  search();
}
