// One word for one thing, and one format for each kind of number.

export const FATES = {
  accepted: "accepted",
  rejected: "rejected",
  unreached: "never reached",
  own: "bonus token",
};

/** `methods` maps each lane to `{ label, sources }`. */
export const laneName = (lane, methods) => methods?.get(lane)?.label || lane;
const WHOLE = new Intl.NumberFormat("en-US");
export const whole = (number) => WHOLE.format(number);
export const count = (number, singular, plural = `${singular}s`) =>
  `${whole(number)} ${number === 1 ? singular : plural}`;
export const milliseconds = (seconds) => `${(seconds * 1000).toFixed(1)} ms`;

/** With enough digits that one time divided by another gives the speedup. */
export const seconds = (value) => `${value.toFixed(value > 0 && value < 1 ? 3 : 2)} s`;

/** A step's cost in plain steps, with enough digits that a reader's division gives the speedup as shown. */
export function stepCost(tokensPerPass, speedup) {
  const [tokens, shown] = [Number(tokensPerPass.toFixed(2)), Math.max(Number(speedup.toFixed(2)), 0.01)];
  const costs = [2, 3, 4].flatMap((digits) =>
    [tokensPerPass / speedup, tokens / shown].map((cost) => cost.toFixed(digits)),
  );
  return costs.find((cost) => Math.abs(tokens / cost - shown) < 0.0049) ?? costs.at(-1);
}

export function percent(share) {
  if (share == null) return "–";
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${(share * 100).toFixed(share < 0.1 || (share > 0.99 && share < 1) ? 1 : 0)}%`;
}

/** A model's name without its owner or its folder. */
export const shortName = (name) => name.split(/[/\\]/).at(-1);

/** The model's name, and how it ran. `model` is as in a trace's header. */
export function modelLine({ name, dtype, device, weight_bits: bits, graphs }) {
  const usual = bits && dtype === "float32" && device === "cpu"; // and the line has little room
  const precision = dtype === "float32" ? "32-bit arithmetic" : bits ? `${dtype} arithmetic` : dtype;
  const arithmetic = !usual && [precision, device].filter(Boolean).join(" on ");
  const launch = graphs != null && (graphs ? "CUDA graphs" : "eager, no CUDA graphs");
  return [shortName(name), bits && `${bits}-bit weights`, arithmetic, launch].filter(Boolean).join(" · ");
}

export const ROUNDED = "Rounded weights: another model";
export const ROUNDED_HELP =
  "Its weights were rounded, so its text can differ from the published model’s. Every lane uses the same weights.";

/** Whether this step's drafter looks its guesses up, so that having no match means something. */
export function looksUp(step, methods) {
  const sources = methods.get(step.lane)?.sources;
  return Boolean(sources?.has("datastore") || sources?.has("context"));
}

/** Why a step has no tree. */
export function whyNoDraft(step, methods) {
  if (step.index === 0) return "The first pass, the prefill, reads the prompt, so nothing is guessed yet.";
  if (step.lane === "plain") return "Plain decoding never guesses: one pass, one token.";
  if (step.matches.length) return "No guess was worth checking here, so this is a plain step.";
  if (looksUp(step, methods)) return "No match for the last tokens, so this is a plain step.";
  return "The drafter made no guess here, so this is a plain step.";
}

export function caption(step, methods) {
  const added = step.tokens.length - step.accepted;
  if (step.nodes.length)
    return `Guessed ${count(step.nodes.length, "token")}, kept ${step.accepted}, added ${added}`;
  if (step.index === 0) return `Read the prompt (prefill), added ${added}`;
  return `${looksUp(step, methods) && !step.matches.length ? "No match" : "Guessed nothing"}, added ${added}`;
}
