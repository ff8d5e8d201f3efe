// The figures, by the name that a lesson gives them. rest_demo/teaching/lessons.py lists the same.

import { el } from "../player/dom.js";
import { createCalculator } from "./calculator.js";
import { createCost, createCurve } from "./curves.js";
import { createDraws } from "./draws.js";
import { createControls, createExhibit } from "./exhibit.js";
import { createLosses } from "./losses.js";
import { createMask } from "./mask.js";
import { createPublished } from "./published.js";
import { createRivals } from "./rivals.js";
import { createSuffixArray, createTrie } from "./toy.js";
import { createViewer } from "./viewer.js";

const OF_A_STUDY = {
  calculator: createCalculator,
  compare: createRivals,
  cost: createCost,
  "datastore-size": createCurve,
  draws: createDraws,
  losses: createLosses,
  mask: createMask,
  story: createRivals,
  suffix: createCurve,
  temperature: createCurve,
  "tree-size": createCurve,
};
const ON_THEIR_OWN = { published: createPublished, "suffix-array": createSuffixArray, trie: createTrie };

/** `controls` can give a live run its options. */
export function createFigure(lab, block, controls) {
  if (!block.study) return ON_THEIR_OWN[block.name](block, lab);
  return createExhibit(lab, block.study, OF_A_STUDY[block.name](block, lab), controls);
}

export function createPlayerFigure(lab, { study, panel }) {
  const { buttons, report } = createControls(lab, study);
  const { choices, screen } = createViewer(lab, study, panel);
  return el("figure", { class: "rt-viewer", "data-study": study }, buttons, report, choices, screen);
}
