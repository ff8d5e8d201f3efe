// Checking records, which may come from any file, and filling in the fields they leave out.
// The shapes mirror rest_demo/tracing/records.py.

import { SOURCES } from "./words.js";

const FORMAT = "rest-demo-trace";
const VERSION = 1;
const MAX_LANES = 16;
const MAX_NODES = 512;

export class TraceError extends Error {}

function damaged(where, problem) {
  throw new TraceError(`This trace is damaged: ${where} ${problem}. Download it again.`);
}

// A shape is a function that returns the checked value, or throws.
const check = (kind, test) => (value, where) => (test(value) ? value : damaged(where, `should be ${kind}`));
const text = check("text", (value) => typeof value === "string");
const number = check("a number, 0 or more", (value) => Number.isFinite(value) && value >= 0 && value < 1e15);
const integer = check("a whole number", Number.isSafeInteger);
const flag = check("true or false", (value) => typeof value === "boolean");
const array = check("a list", Array.isArray);
const object = check("an object", (value) => value?.constructor === Object);
const oneOf = (...names) => check(names.join(" or "), (value) => names.includes(value));
const maybe = (shape) => (value, where) => (value == null ? null : shape(value, where));
const list = (shape) => (value, where) =>
  array(value ?? [], where).map((item, i) => shape(item, `${where}[${i}]`));
const record = (shapes) => (value, where) => {
  const checked = { ...object(value, where) };
  for (const [name, shape] of Object.entries(shapes)) checked[name] = shape(value[name], `${where}.${name}`);
  return checked;
};

const HEADER = record({
  created: text,
  prompt: text,
  prompt_ids: list(integer),
  settings: (value, where) =>
    record({ temperature: maybe(number), acceptance: maybe(text) })(value ?? {}, where),
  drafters: list(text),
  model: record({ name: text, device: text, dtype: text }),
  hardware: text,
  datastores: list(record({ name: text, tokens: number })),
});

const STEP = record({
  lane: text,
  index: integer,
  root: text,
  tokens: list(integer),
  pieces: list(text),
  accepted: integer,
  seconds: record({ draft: number, verify: number, commit: number }),
  clock: number,
  finish_reason: maybe(text),
  matches: list(
    record({
      suffix: list(text),
      source: text,
      count: number,
      rows: list(record({ rank: integer, hit: flag, passage: integer })),
    }),
  ),
  nodes: list(
    record({
      parent: integer,
      token: integer,
      text,
      source: oneOf(...Object.keys(SOURCES)),
      datastore: maybe(text),
      match: number,
      count: number,
      estimate: number,
      fate: oneOf("accepted", "rejected", "unreached"),
      p: maybe(number),
      q: maybe(number),
      chance: maybe(number),
      coin: maybe(number),
      passages: list(integer),
    }),
  ),
  choices: list(list(record({ token: integer, text, p: number }))),
  passages: list(
    record({ id: integer, source: text, document: text, before: text, match: text, after: text }),
  ),
});

const LANE = record({
  speedup: maybe(number),
  end_to_end_speedup: maybe(number),
  verdict: maybe(record({ kind: text, message: text })),
});

export function readHeader(data) {
  const header = HEADER(data, "trace");
  const lanes = header.drafters.length;
  if (!lanes || lanes > MAX_LANES || new Set(header.drafters).size < lanes) {
    damaged("trace.drafters", `should name 1 to ${MAX_LANES} different lanes`);
  }
  return header;
}

/** `lanes` maps each lane's name to what it holds so far. */
export function readStep(data, lanes, where) {
  const step = STEP(data, where);
  const earlier = lanes.get(step.lane)?.steps ?? damaged(where, "belongs to no lane");
  if (step.index !== earlier.length || step.clock < (earlier.at(-1)?.clock ?? 0))
    damaged(where, "is out of order");
  if (step.nodes.length > MAX_NODES) damaged(where, `has over ${MAX_NODES} nodes`);
  if (step.nodes.some(({ parent }, i) => parent < -1 || parent >= i))
    damaged(where, "has a node before its parent");
  const kept = step.nodes.filter((node) => node.fate === "accepted").length;
  const added = step.tokens.length - step.accepted;
  if (
    step.pieces.length !== step.tokens.length ||
    step.accepted < 0 ||
    step.accepted > kept ||
    added < 0 ||
    added > 1
  ) {
    damaged(where, "has tokens that do not fit its tree");
  }
  return step;
}

export function readResults(lanes) {
  const entries = Object.entries(object(lanes ?? {}, "trace.lanes"));
  return new Map(entries.map(([name, lane]) => [name, LANE(lane, `trace.lanes.${name}`)]));
}

/** Split a whole trace into the records that a live run would have sent. */
export function splitTrace(trace) {
  if (trace?.format !== FORMAT) {
    throw new TraceError(
      "This file is not a REST Demo trace. Open one made by “Save trace”, or by rest-demo generate --json.",
    );
  }
  if (trace.version !== VERSION) {
    throw new TraceError(
      `This trace is not in version ${VERSION} of the format. Open it with the REST Demo that made it.`,
    );
  }
  const { steps, lanes, ...header } = trace;
  return { header, steps: array(steps, "trace.steps"), lanes };
}

export function joinTrace(header, steps, lanes) {
  const own = steps.filter((step) => step.lane === header.drafters[0]);
  return {
    format: FORMAT,
    version: VERSION,
    ...header,
    token_ids: own.flatMap((step) => step.tokens),
    text: own.flatMap((step) => step.pieces).join(""),
    finish_reason: lanes[header.drafters[0]]?.finish_reason ?? null,
    steps,
    lanes,
  };
}
