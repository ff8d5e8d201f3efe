// Pasted text and dropped files, read in the browser and sent as one upload.

import { el, put } from "../player/page/dom.js";
import { keep, kept } from "../player/page/kept.js";
import { count, whole } from "../player/page/words.js";

const KEPT_CHARACTERS = 1e6; // of pasted text, across a reload: the browser's storage is small
const BROKE_OFF =
  "The connection broke during the build. If the datastore does not appear in the list, build it again.";
// For each setting of the reader, how to answer its question on this page.
const ANSWERS = {
  fields: "Pick one, or type several in the Column box, with commas between them.",
  encoding: "Or name its encoding above, such as cp1251, gbk or shift_jis.",
  header_line: "Or give the header's line above, which is 0 if there is none.",
  as_text: "Or tick “Read tables as plain text” above.",
};

export function size(bytes) {
  if (bytes < 1e6) return `${whole(Math.ceil(bytes / 1e3))} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () =>
      reject(new Error(`${file.name} cannot be read. If it is a folder, zip it or choose the files in it.`));
    reader.readAsDataURL(new Blob([file]));
  });
}

/** Files may be dropped anywhere on `dropZone`, since a near miss would make the browser open them. */
export function createForm(send, dropZone) {
  const boxes = {
    text: el("textarea", {
      rows: 3,
      "aria-label": "Text to index",
      placeholder: "Paste text here, or drop files",
    }),
    name: el("input", { type: "text", maxlength: 60, placeholder: "optional" }),
    column: el("input", { type: "text", placeholder: "of a table; detected" }),
    encoding: el("input", { type: "text", placeholder: "detected" }),
    header_line: el("input", { type: "text", inputmode: "numeric", placeholder: "detected" }),
  };
  const asText = el("input", { type: "checkbox" });
  const picker = el("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange: () => take(picker.files),
  });
  const chosen = el("span", { class: "ds-note" });
  const options = el(
    "details",
    {},
    el("summary", { class: "ds-note" }, "If a file is misread"),
    el(
      "div",
      { class: "ds-row" },
      el("label", {}, "Encoding", boxes.encoding),
      el("label", {}, "Header line", boxes.header_line),
      el("label", {}, asText, "Read tables as plain text"),
    ),
  );
  const submit = el("button", { type: "submit", class: "ds-primary" }, "Build datastore");
  const rules = el("p", { class: "ds-note" });
  const message = el("div", { role: "status" });
  const element = el(
    "form",
    { class: "rd-card", onsubmit },
    el("h2", {}, "Make your own"),
    rules,
    boxes.text,
    el(
      "div",
      { class: "ds-row" },
      el("button", { type: "button", onclick: () => picker.click() }, "Choose files"),
      picker,
      chosen,
    ),
    el(
      "div",
      { class: "ds-row" },
      el("label", {}, "Name", boxes.name),
      el("label", {}, "Column", boxes.column),
    ),
    options,
    submit,
    message,
  );
  let files = [];
  let limits = { bytes: Infinity, files: Infinity };
  let building = null; // what was sent, while its answer is awaited
  let droppedMeanwhile = false;

  const typed = () => Object.fromEntries(Object.entries(boxes).map(([key, box]) => [key, box.value]));
  const allowance = () => `${whole(limits.bytes / 1e6)} MB and ${count(limits.files, "file")}`;

  function say(className, words, ...more) {
    message.className = `ds-message ${className}`;
    put(message, words && el("p", {}, words), more);
    if (words) message.scrollIntoView({ block: "nearest" });
  }

  function showFiles(list) {
    files = list;
    const label = files.length === 1 ? files[0].name : count(files.length, "file");
    const clear = el(
      "button",
      { type: "button", "aria-label": "Clear the files", onclick: () => showFiles([]) },
      "×",
    );
    put(chosen, files.length > 0 && [el("bdi", {}, label), " ", clear]);
  }

  /** New files replace those that were chosen, but join any that wait for a build to end. */
  function take(list) {
    const waiting = building ? files.filter((file) => !building.files.includes(file)) : [];
    showFiles([...waiting, ...list]);
    picker.value = ""; // so that choosing the same file again counts as a change
    if (building) say("ds-note", "Indexing… The new files wait here until this build ends.");
  }

  function ondragover(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("ds-over");
  }

  function ondrop(event) {
    element.classList.remove("ds-over");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take(event.dataTransfer.files);
    if (building) droppedMeanwhile = true;
    else element.requestSubmit();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (building) return;
    const { text, ...settings } = typed();
    // The text goes as a file too, so that its size on the wire is known.
    const all = text.trim() ? [new File([text], "pasted text"), ...files] : files;
    const bytes = all.reduce((sum, file) => sum + file.size, 0);
    if (bytes > limits.bytes || all.length > limits.files) {
      say(
        "ds-error",
        `That is ${size(bytes)} in ${count(all.length, "file")}. An upload holds at most ${allowance()}. Send less.`,
      );
      return;
    }
    building = { typed: typed(), files, asText: asText.checked };
    droppedMeanwhile = false;
    submit.disabled = true;
    say("ds-note", "Indexing…");
    try {
      const sent = await Promise.all(
        all.map(async (file) => ({ name: file.name, data: await base64(file) })),
      );
      send({ ...settings, as_text: building.asText, files: sent });
    } catch (error) {
      refuse({ error: error.message });
    }
  }

  function endBuild() {
    building = null;
    submit.disabled = false;
  }

  function refuse({ error, setting, choices = [] }) {
    endBuild();
    if (setting && setting !== "fields") options.open = true;
    const pick = (column) => {
      boxes.column.value = column;
      element.requestSubmit();
    };
    const buttons = choices.map((column) =>
      el("button", { type: "button", onclick: () => pick(column) }, column),
    );
    say(
      "ds-error",
      [error, ANSWERS[setting]].filter(Boolean).join(" "),
      buttons.length > 0 && el("div", { class: "ds-row" }, buttons),
    );
  }

  /** Clear only what was built. Whatever was typed or chosen since then stays. */
  function succeed(store) {
    for (const [key, box] of Object.entries(boxes)) {
      if (box.value === building.typed[key]) box.value = "";
    }
    if (asText.checked === building.asText) asText.checked = false;
    showFiles(files.filter((file) => !building.files.includes(file)));
    endBuild();
    const skipped = store.skipped
      ? ` It leaves out ${count(store.skipped, "file")}: see “What was read”.`
      : "";
    const left = files.length || boxes.text.value.trim() ? " What you added meanwhile is not built yet." : "";
    say("ds-done", `Built ${store.name} from ${count(store.documents, "document")}.${skipped}${left}`);
    if (droppedMeanwhile && files.length && !boxes.text.value.trim()) element.requestSubmit();
  }

  function receive(reply) {
    if (reply.limits) {
      limits = reply.limits;
      rules.textContent = `Text, code, notebooks, JSONL, JSON, CSV or TSV, also zipped or compressed, up to ${allowance()}. Only you see it, and it is deleted after you close this tab.`;
    }
    if (reply.event === "remove" && !building) say("ds-note", "");
    if (reply.event !== "build" || !building) return;
    if (reply.error) refuse(reply);
    else if (reply.added) succeed(reply.datastores.find(({ name }) => name === reply.added[0]));
    else if (reply.status) say("ds-note", `Waiting for the server to start. ${reply.status}`);
  }

  dropZone.addEventListener("dragover", ondragover);
  dropZone.addEventListener("dragleave", () => element.classList.remove("ds-over"));
  dropZone.addEventListener("drop", ondrop);
  addEventListener("rd-offline", () => building && refuse({ error: BROKE_OFF }));

  const before = kept("datastore-form");
  for (const [key, box] of Object.entries(boxes)) box.value = before?.typed[key] ?? "";
  if (before?.brokeOff) say("ds-note", BROKE_OFF);
  else if (before?.lost)
    say("ds-note", "The page was reloaded, so choose your files or paste your text again.");
  keep("datastore-form", () => {
    const tooLong = boxes.text.value.length > KEPT_CHARACTERS;
    const brokeOff = building != null || (message.textContent === BROKE_OFF && message.matches(".ds-error"));
    return {
      typed: { ...typed(), ...(tooLong && { text: "" }) },
      brokeOff,
      lost: tooLong || files.length > 0,
    };
  });

  return { element, receive, isBuilding: () => building != null };
}
