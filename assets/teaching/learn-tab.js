// The lessons, one part on screen at a time. The address follows: ?lesson=NAME&part=N.

import { el, put, write } from "../player/dom.js";
import { setAddress } from "../player/frame.js";
import { createFigure, createPlayerFigure } from "./figures.js";
import { Lab } from "./lab.js";

export function mount(widget) {
  const root = el("div", { class: "rt rt-learn" });
  const lab = new Lab("learn", root, widget);
  const { lessons } = lab.given;
  const screens = new Map(); // a part keeps its answers and its figures while the page is open
  let address = { lesson: null, part: null };
  widget.element.append(root);

  function fromAddress() {
    const query = new URLSearchParams(location.search);
    const asked = query.get("lesson");
    // A file such as 2.md has a number for its name, which comes before its place in the list.
    const lesson =
      lessons.find((one) => one.slug === asked) ?? lessons.find((_, index) => String(index + 1) === asked);
    show(
      lesson,
      Math.min(Math.max(parseInt(query.get("part")) || 1, 1), lesson?.parts.length ?? 1) - 1,
      asked,
    );
  }

  function url({ lesson, part }) {
    const next = new URL(location);
    for (const [name, value] of Object.entries({ lesson, part })) {
      if (value == null) next.searchParams.delete(name);
      else next.searchParams.set(name, value);
    }
    return next;
  }

  const addressOf = (lesson, index) => ({ lesson: lesson?.slug ?? "", part: index ? index + 1 : null });

  /** A real link, which can be copied or opened in a new tab. */
  function link(lesson, index, attributes, ...children) {
    const href = url(addressOf(lesson, index));
    function onclick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      setAddress(href, { push: true });
      show(lesson, index);
      root.querySelector("h2").focus({ preventScroll: true });
      if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
    }
    return el("a", { href, onclick, ...attributes }, children);
  }

  function show(lesson, index, asked) {
    address = addressOf(lesson, index);
    Object.assign(root.dataset, { lesson: address.lesson, part: index + 1 });
    put(root, lesson ? page(lesson, index) : contents(asked));
    showLiveFacts();
  }

  function contents(unknown) {
    const card = (lesson, index) =>
      el(
        "li",
        {},
        link(
          lesson,
          0,
          { class: "rd-card" },
          el("i", { class: "rt-number" }, String(index + 1)),
          markup("b", lesson.title_html),
          markup("small", lesson.parts.map((part) => part.name_html).join(" · ")),
        ),
      );
    return [
      unknown &&
        el("p", { class: "rt-report rt-error" }, `There is no lesson “${unknown}” here. Choose one below.`),
      el(
        "div",
        { class: "rt-lead" },
        el("h2", { tabindex: -1 }, "Learn how it works"),
        el(
          "p",
          {},
          "Predict, try it, then see it in a real run. The lessons open from recordings, so they need no model.",
        ),
      ),
      el("ol", { class: "rt-contents" }, lessons.map(card)),
    ].filter(Boolean);
  }

  function page(lesson, index) {
    const number = lessons.indexOf(lesson);
    const [part, following] = [lesson.parts[index], lessons[number + 1]];
    if (!screens.has(part)) screens.set(part, createScreen(lab, part));
    const { text, figures } = screens.get(part);
    const next = { class: "rt-button rt-primary", rel: "next" };
    const onward = lesson.parts[index + 1]
      ? link(lesson, index + 1, next, markup("span", `Next: ${lesson.parts[index + 1].name_html}`))
      : link(following, 0, next, following ? "Next lesson" : "Finish");
    const back = index > 0 && link(lesson, index - 1, { class: "rt-button" }, "Back");
    const stages = lesson.parts.map((one, each) =>
      link(lesson, each, { "aria-current": each === index && "step" }, markup("span", one.name_html)),
    );
    return [
      el(
        "header",
        { class: "rt-heading" },
        link(null, 0, { class: "rt-button" }, "All lessons"),
        el(
          "h2",
          { tabindex: -1 },
          el("i", { class: "rt-number" }, String(number + 1)),
          markup("span", lesson.title_html),
        ),
        el("nav", { class: "rt-stages", "aria-label": "Parts of this lesson" }, stages),
      ),
      el(
        "div",
        { class: `rt-part ${figures ? "" : "rt-alone"}` },
        text,
        figures,
        el("nav", { class: "rt-onward", "aria-label": "Onward" }, back, onward),
      ),
    ];
  }

  function showLiveFacts() {
    for (const span of root.querySelectorAll("[data-fact]"))
      write(span, lab.fact(span.dataset.fact) ?? span.textContent);
  }

  lab.onChange = showLiveFacts;
  addEventListener("popstate", () => {
    if (!root.offsetParent) return;
    fromAddress();
    setAddress(new URL(location));
  });
  fromAddress();
  // On another tab the address must not name a lesson, or a reload would come back here.
  new ResizeObserver(() => {
    const now = url(root.offsetParent ? address : {});
    if (now.href !== location.href) setAddress(now);
  }).observe(root);
}

function createScreen(lab, { blocks }) {
  const build = (makers) =>
    blocks.filter((block) => makers[block.kind]).map((block) => makers[block.kind](block));
  const text = build({ text: (block) => markup("div", block.html), question: createQuestion });
  const figures = build({
    figure: (block) => createFigure(lab, block),
    player: (block) => createPlayerFigure(lab, block),
  });
  return {
    text: el("div", { class: "rt-prose" }, text),
    figures: figures.length ? el("div", { class: "rt-stage" }, figures) : null,
  };
}

/** The server rendered this from Markdown with HTML turned off. */
function markup(tag, html, attributes = {}) {
  const element = Object.assign(el(tag, attributes), { innerHTML: html });
  for (const anchor of element.querySelectorAll("a"))
    Object.assign(anchor, { target: "_blank", rel: "noreferrer" });
  return element;
}

function createQuestion({ choices, answer }) {
  const marked = choices.some((choice) => choice.right);
  const verdict = el("b", { class: "rt-verdict" });
  const reveal = el("div", { class: "rt-reveal", hidden: true }, verdict, markup("div", answer));
  const buttons = choices.map(({ html }, index) =>
    el(
      "button",
      { type: "button", onclick: () => choose(index) },
      el("i", { class: "rt-number" }, String.fromCharCode(65 + index)),
      markup("span", html),
    ),
  );

  function choose(index) {
    buttons.forEach((button, each) => {
      button.ariaPressed = String(each === index);
      if (marked) button.dataset.right = choices[each].right;
    });
    if (marked) verdict.dataset.verdict = choices[index].right ? "meets" : "misses";
    write(verdict, !marked ? "" : choices[index].right ? "✓ Yes" : "✗ Not quite");
    reveal.hidden = !marked && !answer;
  }

  return el(
    "div",
    { class: "rt-question" },
    el("div", { class: "rt-choices", role: "group", "aria-label": "Your prediction" }, buttons),
    el("div", { role: "status" }, reveal),
  );
}
