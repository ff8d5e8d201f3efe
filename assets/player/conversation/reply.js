// The box under the race, in which the conversation goes on. The prompt box always starts a new one.

import { el, put, write } from "../page/dom.js";
import { canGoOn, canReply, latestRun } from "./state.js";

const NAME_CHARACTERS = 60;
const SCRIPTED_PAUSE_MS = 2000; // time to read the first turn's result

export function createReply(playback, conversation) {
  const box = el("textarea", {
    rows: 1,
    dir: "auto",
    "aria-label": "Your reply",
    oninput: () => conversation.dispatch({ type: "typed", text: box.value }),
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      reply();
    },
  });
  // Each of these is about to be disabled or hidden, so the keyboard's focus moves to the box.
  const button = (name, title, act, text) =>
    el("button", { type: "button", class: name, title, onclick: (event) => press(event, act) }, text);
  const send = button("rp-send", "Add this message to the conversation, and race the answer", reply, "Reply");
  const repeat = button("rp-repeat", "Replace the last turn, with the settings as they now are", () =>
    conversation.ask("repeat"),
  );
  const goOn = button("rp-primary", "Race on from where the answer was cut off", () =>
    conversation.ask("goOn"),
  );
  const pastPicker = el("select", {
    "aria-label": "Earlier conversations",
    onchange: () => conversation.dispatch({ type: "reopened", index: pastPicker.selectedIndex - 1 }),
  });
  const back = button(
    "rp-quiet",
    null,
    () => conversation.dispatch({ type: "shown", run: latestRun(conversation.state) }),
    "Back to your conversation",
  );
  const hint = el("span", { class: "rp-hint" }, el("b", {}, "Generate"), " starts a new conversation.");
  const form = el("div", { class: "rp-reply-form" }, goOn, box, send, repeat, hint, pastPicker);
  const element = el("div", { class: "rp-reply", hidden: true }, form, back);
  let timer = null;
  let listed = null; // the past conversations that the picker has

  function press({ detail: clicks }, act) {
    act();
    draw();
    if (!clicks) box.focus({ preventScroll: true }); // after a tap, that would open a phone's keyboard
  }

  function reply() {
    if (!box.value.trim()) box.focus();
    else if (canReply(conversation.state)) conversation.ask("reply");
  }

  function draw() {
    const { state } = conversation;
    const { turns, past, draft, shown } = state;
    const latest = latestRun(state);
    element.hidden = !turns.length;
    element.parentElement.classList.toggle("rp-replying", !element.hidden);
    if (element.hidden) return;
    form.hidden = Boolean(latest) && !turns.some((turn) => turn.run === shown);
    back.hidden = !form.hidden;
    if (box.value !== draft) box.value = draft;
    box.placeholder = turns.length > 1 ? `Reply to turn ${turns.length}` : "Reply to this answer";
    send.disabled = repeat.disabled = pastPicker.disabled = !canReply(state);
    goOn.hidden = !canGoOn(state);
    write(goOn, turns.at(-1).run === shown ? "Go on with this answer" : `Go on with turn ${turns.length}`);
    repeat.hidden = turns.length < 2;
    write(repeat, `Race turn ${turns.length} again`);
    pastPicker.hidden = !past.length;
    if (listed !== past) {
      listed = past;
      const names = [
        "Earlier conversations",
        ...past.map(([{ prompt }]) => prompt.slice(0, NAME_CHARACTERS)),
      ];
      put(
        pastPicker,
        names.map((name) => el("option", {}, name)),
      );
    }

    if (state.sendsItself && shown === latest && latest.state === "done" && playback.atEnd) {
      timer ??= setTimeout(() => {
        timer = null;
        if (conversation.state.sendsItself && conversation.state.shown === latest) reply();
      }, SCRIPTED_PAUSE_MS);
    }
  }

  return { element, draw };
}
