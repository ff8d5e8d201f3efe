// Why a race ended as it did, in one sentence that its own figures choose.
// The speedup is the tokens that a pass writes, divided by what it costs beside a plain pass.

import { count, percent, stepCost } from "../page/words.js";

const WIN = 1.05; // below this, the gain is within a race's noise
const FEW_TOKENS = 24;
const GOOD_YIELD = 1.5; // tokens per pass
const DEAR_PASS = 1.3; // plain passes
const SLOW_DRAFTING = 0.25; // of the lane's time
const FEW_GUESSES = 0.25; // in a pass
const SOURCES = new Map([
  ["datastore", "a datastore"],
  ["context", "the prompt and the answer itself"],
  ["earlier", "earlier turns"],
  ["recycled", "the model’s earlier top choices"],
  ["model", "the draft model"],
]);
const EASIER = "try a text to correct, or some code";

/** `{ cause, advice }`: two clauses. The advice names the Race tab's controls, and a win has none. */
export function explain(run, speedup) {
  const { own, plain, header } = run;
  const steps = own.steps.slice(1);
  if (!run.results.size) return { cause: unfinished(run, speedup), advice: null };
  if (!steps.length)
    return { cause: "Only the first token was written, so there was no race", advice: "ask for more" };
  if (own.name === "plain")
    return { cause: "Plain decoding writes one token per pass", advice: "choose a drafter in Settings" };

  const tokens = own.totals.at(-1);
  const perPass = tokens / steps.length;
  const wrote = `each pass wrote ${perPass.toFixed(2)} tokens`;
  const guesses = sum(steps, (step) => step.nodes.length);
  const right = sum(steps, (step) => step.accepted);
  const verb = right === 1 || guesses === 1 ? "was" : "were";
  const hits = `${right} of ${count(guesses, "guess", "guesses")} ${verb} right`;
  if (speedup == null) {
    const advice = plain ? null : "tick “Race plain decoding” in Settings to see what that saves";
    return { cause: `${hits}, so ${wrote}`, advice };
  }

  const { draft_tokens: size, temperature } = header.settings;
  const easier = own.name === "rest" ? "try “REST + context” in Settings" : EASIER;
  if (!guesses) {
    const cause =
      "Nothing was guessed, so the lanes made the same passes and differ only by lookups and noise";
    return { cause, advice: size === 0 ? "set Tree size to auto" : easier };
  }

  const cost = own.end / steps.length / (plain.end / plain.totals.at(-1));
  const took =
    plain.totals.at(-1) === tokens
      ? `took ${stepCost(perPass, speedup)} times as long as a plain one`
      : `took ${cost.toFixed(2)} times as long as a plain one (the speedup compares only as many tokens as both wrote)`;
  if (speedup >= WIN && perPass >= WIN) {
    const [source, most] = [...own.credits.at(-1)].reduce((a, b) => (b[1] > a[1] ? b : a));
    const from = SOURCES.has(source) && 2 * most > right ? `, mostly from ${SOURCES.get(source)},` : "";
    return { cause: `With right guesses${from} ${wrote} and ${took}`, advice: null };
  }
  if (speedup >= WIN) return { cause: `Only ${hits}, so this gain is noise in the timing`, advice: easier };

  const drafting = sum(steps, (step) => step.seconds.draft) / own.end;
  if (drafting > SLOW_DRAFTING) {
    const cause = `Guessing used ${percent(drafting)} of the time, so ${wrote} but ${took}`;
    return { cause, advice: "try another drafter, or a smaller Tree size" };
  }
  if (Number.isInteger(size) && cost > DEAR_PASS) {
    const trees = count(Math.round(guesses / steps.length), "guess", "guesses");
    return { cause: `With about ${trees} to check, ${wrote} but ${took}`, advice: "set Tree size to auto" };
  }
  if (perPass >= GOOD_YIELD)
    return {
      cause: `The guesses were good and ${wrote}, but it ${took}`,
      advice: "another program may have been using the device, so try again",
    };
  const outcome = `${wrote} and ${took}`;
  if (tokens < FEW_TOKENS)
    return {
      cause: `A short answer has little to repeat: ${hits}, so ${outcome}`,
      advice: "ask for a longer one, or give it a text to correct",
    };
  if (size === "auto" && guesses < FEW_GUESSES * steps.length)
    return {
      cause: `Few guesses were likely enough to be worth checking on this device: ${hits}, so ${outcome}`,
      advice: easier,
    };
  if (temperature > 0.5)
    return {
      cause: `Random choices are hard to guess: ${hits}, so ${outcome}`,
      advice: "lower the Temperature",
    };
  return { cause: `This wording was hard to guess: ${hits}, so ${outcome}`, advice: easier };
}

/** The lanes of a race that ended early are at different tokens, so its figures do not divide. */
function unfinished({ own, plain }, speedup) {
  if (!own.steps.length) return "The race ended before the first token";
  if (speedup == null) return "The race ended early, so there is no speedup";
  const both = count(Math.min(own.totals.at(-1), plain.totals.at(-1)), "token");
  return `The race ended early, so the speedup covers only the ${both} that both lanes wrote`;
}

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
