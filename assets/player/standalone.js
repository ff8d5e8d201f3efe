// The entry point of an exported page.

import { el } from "./dom.js";
import { mount as mountMasthead } from "./masthead.js";
import { createPlayer } from "./player.js";

const { trace, view } = JSON.parse(document.getElementById("run").textContent);
const [header, main] = [el("header"), el("main")];
document.body.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.body.append(header, main);
mountMasthead({ element: header });
createPlayer(main).load(trace, view);
main.querySelector(".rp-asked").open = true;
