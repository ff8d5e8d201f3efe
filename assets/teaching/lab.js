// A tab's findings: recorded ones at first, and live ones once the viewer asks.
// rest_demo/ui/lab.py is the other end.

import { readMethods } from "../player/trace.js";

const LOST = "The run broke off: the server failed, or the connection to it did. Try again.";
const MISSING = "The recording did not load. Reload the page, or run it live.";

export class Lab {
  running = null; // the name of the study under way; one at a time
  #studies = new Map();

  constructor(root, { props, watch, trigger, server }) {
    Object.assign(this, { given: JSON.parse(props.given), trigger, server });
    this.methods = readMethods(this.given.methods); // every registered drafter
    watch("value", () => props.value && this.#receive(JSON.parse(props.value)));
    root.addEventListener("lost", () => this.#receive({ state: "failed", message: LOST }));
  }

  /** `listener` gets `{ finding, whole, status }`, now and at every change. `whole` is the last finished finding. */
  follow(name, listener) {
    if (!this.#studies.has(name)) {
      this.#studies.set(name, { finding: null, whole: null, status: {}, listeners: [] });
      this.#fetch(name);
    }
    const study = this.#studies.get(name);
    study.listeners.push(listener);
    listener(study);
  }

  start(name, options = {}) {
    if (this.running) return;
    this.running = name;
    this.#receive({ state: "running", message: "Starting" });
    this.trigger("start", { study: name, ...options });
  }

  stop() {
    this.trigger("halt");
  }

  /** A number of the last finished run, named as in a lesson: "cost.one_time". */
  fact(path) {
    const [study, name] = path.split(".");
    return this.#studies.get(study)?.whole?.facts[name];
  }

  async #fetch(name) {
    const study = this.#studies.get(name);
    const response = await fetch(`${this.given.recordings}/${name}.json`, { cache: "no-cache" }).catch(
      () => null,
    );
    const recording = response?.ok ? await response.json().catch(() => null) : null;
    if (recording) study.whole ??= { ...recording, state: "recorded" };
    study.finding ??= study.whole;
    if (!study.finding && this.running !== name) study.status = { state: "failed", message: MISSING };
    this.#tell();
  }

  #receive(update) {
    if (!this.running) return;
    const study = this.#studies.get(this.running);
    study.status = update;
    if (update.data) study.finding = update;
    else if (study.finding?.state === "running" && update.state !== "running")
      study.finding = { ...study.finding, state: "stopped" };
    if (update.state === "done") study.whole = update;
    if (update.state !== "running") this.running = null;
    this.#tell();
  }

  #tell() {
    for (const study of this.#studies.values()) for (const listener of study.listeners) listener(study);
    this.onChange?.();
  }
}
