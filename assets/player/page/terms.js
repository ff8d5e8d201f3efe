// The page's terms, each with its meaning on hover, focus or tap.

import { el } from "./dom.js";

export const TERMS = {
  "language model":
    "A program that writes text by predicting what comes next, again and again. Chatbots are built on them.",
  "speculative decoding":
    "Guessing a language model’s next tokens cheaply, and having it check all the guesses in one pass.",
  token: "A word, a piece of a word or a punctuation mark: the unit in which a model reads and writes.",
  pass: "One run through the whole model, which is the slow part. It takes little longer for a few tokens than for one.",
  step: "One round of match, draft, verify and commit. Each step makes exactly one pass.",
  prompt: "The text that the model is asked to answer.",
  prefill:
    "The pass that reads the prompt and writes the first token. It is the same in both lanes, so the race and its counts start after it.",
  "plain decoding": "The usual way for a model to write: one pass for each token, with no guesses.",
  guess:
    "A token that may come next, proposed cheaply and then checked by the model. Also called a draft token.",
  drafter: "The method that makes the guesses.",
  tree: "Guesses arranged so that each branch is one way for the text to go on. One pass checks every branch.",
  match: "Finding the last few tokens of the text somewhere else, to see what followed them there.",
  draft: "Proposing the likeliest next tokens, as a tree of guesses.",
  verify:
    "One pass in which the model says, after the text and after every guess, which token it wants next.",
  commit: "Adding the accepted guesses and the bonus token to the answer, and dropping the other guesses.",
  suffix: "The last few tokens of the text so far.",
  "suffix array":
    "Every position of a datastore, sorted by the text that starts there, so that all matches lie in one block.",
  datastore: "A store of text, indexed in advance so that any phrase can be looked up at once.",
  context: "The prompt, and the answer so far. Answers often repeat phrases from them.",
  "draft model": "A smaller, faster language model that writes guesses for the large one.",
  accepted: "A guess that is just what the model wanted to write there, so it is kept.",
  rejected: "A guess in whose place the model wanted another token. It never enters the answer.",
  "bonus token":
    "The model’s own next token after the last accepted guess. So a pass writes a token even if every guess is wrong.",
  "attention mask": "The table of which tokens each token may look at during a pass.",
  "KV cache":
    "What the model has worked out about each token so far, kept so that it need not read it again.",
  speedup: "Plain decoding’s time divided by the time with guesses, for the same number of tokens.",
  "tokens per pass": "Tokens written, divided by passes made. For plain decoding it is exactly 1.",
  "end to end": "The speedup when the time to read the prompt, the prefill, is counted too.",
  "same output": "Both lanes wrote the very same tokens. Guessing changes the speed, and never the answer.",
  "near-tie": "Two tokens so nearly equal in the model’s eyes that rounding decides between them.",
  distribution: "The chance that the model gives to each possible answer.",
  greedy: "The model always takes its likeliest token, so a prompt always gets the same answer.",
  temperature:
    "How random the choice of each token is. At 0 the likeliest is always taken, and higher is more varied.",
  coupled: "Both lanes use the same random numbers, so they write the same text even when sampling.",
  rejection:
    "The textbook rule for sampling: a coin decides each guess. The text may differ, but every token keeps its probability.",
  weights: "The numbers that a model learnt in training. Every pass has to fetch them all from memory.",
  REST: "Retrieval-based speculative decoding: guesses are looked up in a datastore of text, with no second model.",
  "REST + context":
    "The model with guesses. They are looked up in a datastore, in the prompt and answer so far, and among its earlier top choices.",
};

/** `text`, with the meaning that TERMS has under `name`. */
export const term = (name, text = name) => defined(text, Object.hasOwn(TERMS, name) && TERMS[name]);

/** `text`, with any meaning. Without one it stays as it is. */
export function defined(text, meaning) {
  if (!meaning) return text;
  return el("span", { class: "rd-term", tabindex: 0, "aria-description": meaning }, text);
}

const MARGIN = 8; // pixels from the window's edge
const LINGER_MS = 150; // time for the pointer to cross from a term to its meaning
const tip = el("div", { class: "rd-tip", role: "tooltip", hidden: true });
let explained = null;
let leaving = null;

function explain(element) {
  clearTimeout(leaving);
  explained = element;
  tip.hidden = !element;
  if (!element) return;
  if (!tip.isConnected) document.body.append(tip);
  tip.textContent = element.getAttribute("aria-description");
  const [word] = element.getClientRects();
  if (!word) return explain(null);
  const room = document.documentElement.clientWidth - tip.offsetWidth - MARGIN;
  const fitsBelow = word.bottom + tip.offsetHeight + MARGIN < innerHeight;
  tip.style.left = `${Math.max(MARGIN, Math.min(word.left, room))}px`;
  tip.style.top = `${fitsBelow ? word.bottom + 4 : word.top - tip.offsetHeight - 4}px`;
}

const termAt = ({ target }) => target.closest?.(".rd-term");
for (const kind of ["focusin", "click"]) document.addEventListener(kind, (event) => explain(termAt(event)));
document.addEventListener("pointerover", (event) => {
  clearTimeout(leaving);
  if (termAt(event)) explain(termAt(event));
  else if (explained && event.target !== tip && explained !== document.activeElement)
    leaving = setTimeout(explain, LINGER_MS, null);
});
document.addEventListener("keydown", (event) => event.key === "Escape" && explain(null));
document.addEventListener("scroll", () => explained && explain(explained), { capture: true });
