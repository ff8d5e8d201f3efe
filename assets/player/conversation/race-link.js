// @ts-check
// The link to what the served Race tab shows, and what the sender should know that it leaves out.

/**
 * @import { Form, State } from "./state.js"
 * @typedef {{ step?: number, lane?: string }} Position
 * @typedef {{ fields: Form, notes: string[] }} Link
 */

const ALWAYS = ["prompt", "drafter", "max_new_tokens"]; // since servers differ in these
const SEND_A_FILE = "To send the race itself, use Save HTML.";

/**
 * @param {State} state
 * @param {object} page
 * @param {Position} page.position of the player
 * @param {Form} page.typed the form as it now is
 * @param {Form} page.usual the form as the page starts
 * @param {boolean} page.showsRecording
 * @returns {Link}
 */
export function raceLink({ turns, shown }, { position, typed, usual, showsRecording }) {
  /** @type {(form: Form) => Form} */
  const fieldsOf = (form) =>
    Object.fromEntries(
      Object.entries(form).filter(
        ([name, value]) => value != null && (ALWAYS.includes(name) || `${value}` !== `${usual[name]}`),
      ),
    );
  /** @type {(first: Form, second: Form) => boolean} */
  const agree = (first, second) =>
    Object.keys(usual).every((name) => name === "max_new_tokens" || `${first[name]}` === `${second[name]}`);

  const at = turns.findIndex((turn) => turn.run === shown);
  if (at < 0 && showsRecording && agree(typed, usual))
    return { fields: { ...fieldsOf(typed), ...position, recorded: 1 }, notes: ["It opens this recording."] };

  const asked = at < 0 ? typed : turns[0].form;
  /** @type {string[]} */
  const ticked = asked.datastores;
  const uploads = ticked.filter((name) => !usual.datastores.includes(name));
  const served = ticked.filter((name) => !uploads.includes(name));
  const form = { ...asked, datastores: served.length || !uploads.length ? served : usual.datastores };
  const lacks = [
    at < 0 && "It holds the prompt and the settings as typed, and not the race on show.",
    at > 0 && `A link cannot carry replies, so it asks for turn 1, and not for turn ${at + 1}.`,
    at === 0 && turns[0].wentOn && "A link cannot continue an answer, so it races the whole answer at once.",
    uploads.length > 0 && `A link cannot carry your own ${uploads.join(", ")}, so its guesses will differ.`,
  ].filter((note) => note !== false);
  if (lacks.length) return { fields: fieldsOf(form), notes: [...lacks, `It names no step. ${SEND_A_FILE}`] };

  const step = position.step == null ? "" : `, and step ${position.step}`;
  const notes = [
    `It holds this race’s prompt and settings${step}.`,
    !agree(typed, asked) && "What you have changed in the form since is left out.",
    step !== "" && asked.draft_tokens === "auto" && "Trees are sized for each run, so that step may differ.",
  ].filter((note) => note !== false);
  return { fields: { ...fieldsOf(form), ...position }, notes };
}
