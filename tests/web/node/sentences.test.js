import assert from "node:assert/strict";
import { test } from "node:test";

import { stepCost } from "../../../assets/player/page/words.js";
import { explain } from "../../../assets/player/race/explanation.js";
import { Run } from "../../../assets/player/trace/run.js";
import { CURVES } from "../../../assets/teaching/readings.js";
import { sample } from "./page.js";

test("tokens per pass, divided by a step's cost, give the speedup as all three are shown", () => {
  for (let tokens = 1; tokens < 9; tokens += 0.0731)
    for (let speedup = 0.1; speedup < 9; speedup += 0.0377)
      assert.equal((tokens.toFixed(2) / stepCost(tokens, speedup)).toFixed(2), speedup.toFixed(2));
  assert.equal(stepCost(3, 2), "1.50");
});

test("a race that ended early at any step is not explained as if it had finished", () => {
  const { steps, lanes, ...header } = sample("trace-v1.json");
  const run = new Run(header, "stopped");
  assert.match(explain(run, null).cause, /before the first token/);
  for (const step of steps) {
    run.add(step);
    const { cause, advice } = explain(run, run.speedupAt(run.end));
    assert.deepEqual([/^The race ended early/.test(cause), advice], [true, null]);
  }
  run.finish(lanes);
  assert.doesNotMatch(explain(run, run.speedupAt(run.end)).cause, /ended early/);
});

test("the datastore-size sentence gives the plot's best value, and no winner at a tie", () => {
  const read = (series) =>
    CURVES["datastore-size"].read(
      Object.entries(series).map(([name, ys]) => ({ name, points: ys.map((y, at) => [4 ** at, y]) })),
    );
  assert.match(read({ a: [1.1, 1.304], b: [1.2, 1.296] }), /equally well on a and b, with at most 1.30 /);
  assert.match(read({ a: [1.5, 1.2], b: [1.1, 1.3] }), /best on a, with 1.50 tokens per pass when only part/);
  assert.match(read({ a: [1.1, 1.2], b: [1.0, 1.5] }), /best on b, with 1.50 tokens per pass\. .* adds 50%/);
});
