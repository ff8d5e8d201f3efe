// The title, and the two switches that restyle the whole page.

import { el } from "./dom.js";
import { measureWindow } from "./frame.js";
import { kept, store } from "./kept.js";
import { onThemeChange } from "./plot.js";

export function mount({ element }) {
  measureWindow();
  element.classList.add("rd-masthead");
  element.append(
    el("h1", {}, el("b", {}, "REST"), " ", el("span", {}, "retrieval-based speculative decoding")),
    toggle("Large type", document.documentElement, "large-type"),
    toggle("Dark", document.body, "dark"),
  );
}

function toggle(name, target, className) {
  const onclick = () => store(className, target.classList.toggle(className));
  const button = el("button", { type: "button", onclick }, name);
  if (kept(className) !== undefined) target.classList.toggle(className, kept(className));
  const reflect = () => (button.ariaPressed = String(target.classList.contains(className)));
  onThemeChange(reflect);
  reflect();
  return button;
}
