import assert from "node:assert/strict";
import { test } from "node:test";

import { raceLink } from "../../../assets/player/conversation/race-link.js";
import { ANSWER_IDS, Page, USUAL } from "./page.js";

const ASKED = { prompt: "Say it.", drafter: "blend" };

function linkOf(page) {
  const showsRecording = page.state.shown === page.recording;
  const { fields, notes } = raceLink(page.state, {
    position: { step: 3 },
    typed: page.form,
    usual: USUAL,
    showsRecording,
  });
  const { max_new_tokens: tokens, ...others } = fields;
  return { fields: others, tokens, notes: notes.join(" ") };
}

function raced(settings = {}) {
  const page = new Page();
  Object.assign(page.form, settings);
  page.hear(page.ask("generate"));
  return page;
}

test("a race's link has that race's settings, whatever was typed since, and after a reload too", async () => {
  const page = raced({ temperature: 0.5 });
  Object.assign(page.form, { prompt: "Other.", temperature: 2 });
  for (const one of [page, await page.reloaded()]) {
    assert.deepEqual(linkOf(one).fields, { ...ASKED, temperature: 0.5, step: 3 });
    assert.match(linkOf(one).notes, /changed in the form since is left out/);
  }
});

test("the recording's link has its step only while the form is untouched", () => {
  const page = new Page();
  assert.deepEqual(linkOf(page).fields, ASKED);
  assert.match(linkOf(page).notes, /as typed, and not the race on show/);
  page.form = USUAL;
  assert.deepEqual(linkOf(page).fields, { ...ASKED, prompt: USUAL.prompt, step: 3, recorded: 1 });
});

test("after Go on it asks for the whole answer, and names no step", () => {
  const page = raced();
  const { tokens } = linkOf(page);
  page.hear(page.ask("goOn"));
  assert.deepEqual([linkOf(page).fields, linkOf(page).tokens], [ASKED, ANSWER_IDS.length + tokens]);
  assert.match(linkOf(page).notes, /cannot continue an answer/);
});

test("on turn 2 it says that it asks for turn 1, and on turn 1 it has the step", () => {
  const page = raced();
  page.dispatch({ type: "typed", text: "Again." });
  page.form.temperature = 1;
  page.hear(page.ask("reply"));
  assert.deepEqual(linkOf(page).fields, ASKED);
  assert.match(linkOf(page).notes, /asks for turn 1, and not for turn 2/);
  page.dispatch({ type: "shown", run: page.state.turns[0].run });
  assert.deepEqual(linkOf(page).fields, { ...ASKED, step: 3 });
});

test("an upload is left out, with its name", () => {
  const link = linkOf(raced({ datastores: ["answers", "diary"] }));
  assert.deepEqual(link.fields, ASKED);
  assert.match(link.notes, /cannot carry your own diary/);
  assert.deepEqual(linkOf(raced({ datastores: ["diary"] })).fields, ASKED);
  assert.deepEqual(linkOf(raced({ datastores: [] })).fields, { ...ASKED, datastores: [], step: 3 });
});
