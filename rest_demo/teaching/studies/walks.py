"""The opening's featured step, which the lessons follow, and more of its trees to practise on."""

import re
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.core.records import Passage, Step
from rest_demo.core.tracing.run import Run
from rest_demo.model.rows import ROOT, row
from rest_demo.supply.traces import read_trace
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, count
from rest_demo.teaching.studies.moments import MOST_NODES, featured_step, view
from rest_demo.teaching.studies.running import labels, model_of

_SHOWN = 8  # tokens of the text before a tree
_TOY_LINES = 5
# For a step with no passages to quote.
_STAND_IN = "i think the cat", ["the cat sat down", "the cat sat up", "the cat ate", "a dog sat"]


@dataclass(frozen=True)
class Walk:
    """One step. `choices` has a token's text for each row: the root, then the nodes."""

    before: list[str]  # the last tokens of the text, ending with the root
    parents: list[int]
    guesses: list[str]
    choices: list[str]
    path: list[int]
    cached: tuple[int, int, int]  # the KV cache's length before the pass, after it, and at the end

    @property
    def takes_later_branch(self) -> bool:
        return any(self.parents.index(self.parents[node]) != node for node in self.path)

    @property
    def readability(self) -> float:
        """The share of its tokens that start a word."""
        texts = self.guesses + self.choices
        return sum(text[:1] == " " for text in texts) / len(texts)


# Each tree to practise on shows one thing. The walk with the highest score is taken.
_RULES: tuple[Callable[[Walk], Any], ...] = (
    lambda walk: walk.takes_later_branch,
    lambda walk: not walk.path,
)


def walks(setup: Setup, device: Device) -> Findings:
    run = Run.of(read_trace(setup.recordings / "first-screen.json"))
    steps = run.steps()
    shown = view("The opening", run, steps[0])
    shown["step"] = featured_step(shown["trace"])
    every = yield from device.run(_pass_again, setup, run, passes=len(steps))
    chosen = [every.pop(shown["step"])]
    left = [walk for walk in every[:-1] if walk.guesses]  # the answer's end can cut a walk short
    for rule in _RULES[: len(left)]:
        chosen.append(max(left, key=lambda walk: (rule(walk), walk.readability)))
        left.remove(chosen[-1])
    facts = _facts(run, steps[shown["step"]], chosen[0]) | {
        "trees": count(len(chosen), "real tree")
    }
    yield Finding({"walks": list(map(asdict, chosen)), "views": [shown]}, facts)


def _pass_again(setup: Setup, run: Run) -> Generator[Finding, None, list[Walk]]:
    """A trace keeps the model's choices along the kept path only, so the passes are made again."""
    yield Finding(message="Reading the model’s choice after every guess")
    model = model_of(setup)
    if model.info.name != run.header.model.name:
        raise UserError(f"The opening was recorded with {run.header.model.name}. Record it again.")
    sequence, text, answer = model.new_sequence(), list(run.header.prompt_ids), list[int]()
    found = []
    for step in run.steps():
        guesses, parents, path = _small_tree(step)
        before = sequence.length
        choices = sequence.verify(text[before:], guesses, parents).argmax(-1).tolist()
        # Sampling, or a near-tie, can make the token that was written another than the likeliest.
        for node, token in zip((ROOT, *path), step.tokens, strict=False):
            choices[row(node)] = token
        during = sequence.length
        sequence.keep(path)
        ending = labels(model, answer[-_SHOWN:] or text[-1:])
        guessed, chosen = labels(model, guesses), labels(model, choices)
        cached = (before, during, sequence.length)
        found.append(Walk(ending, parents, guessed, chosen, path, cached))
        text += step.tokens
        answer += step.tokens
    return found


def _small_tree(step: Step) -> tuple[list[int], list[int], list[int]]:
    """Its tokens, parents and kept path. A large tree is cut to that path and its first guesses."""
    path = [index for index, node in enumerate(step.nodes) if node.fate == "accepted"]
    path = path[: step.accepted]
    others = [index for index in range(len(step.nodes)) if index not in path]
    shown = sorted(path + others[: max(MOST_NODES - len(path), 1)])
    place = {ROOT: ROOT} | {index: at for at, index in enumerate(shown)}
    nodes = [step.nodes[index] for index in shown]
    parents = [place[node.parent] for node in nodes]
    return [node.token for node in nodes], parents, [place[index] for index in path]


def _facts(run: Run, step: Step, walk: Walk) -> dict[str, str]:
    words = "".join(earlier.text for earlier in run.steps()[: step.index]).split()
    match = next((match for match in step.matches if match.source != "context"), None)
    passages = {passage.id: passage for each in run.steps() for passage in each.passages}
    # A private datastore's rows are not saved, but the passages behind its guesses are.
    found = [hit.passage for hit in match.rows if hit.hit] if match else []
    found = found or [number for node in step.nodes for number in node.passages]
    lines = list(dict.fromkeys(_toy_line(passages[n]) for n in found if n in passages))
    ending, lines = (" ".join(words[-3:]), lines) if words and any(lines) else _STAND_IN
    guessed = count(len(step.nodes), "guess", "guesses")
    return {
        "sentence": " ".join(words if 0 < len(words) <= 16 else ["…", *words[-16:]]),
        "match": f"Here it is “{''.join(match.suffix).strip()}”, which occurs "
        f"{count(match.count, 'time')}."
        if match
        else "Here there is none.",
        "datastore": count(sum(store.tokens for store in run.header.datastores), "token"),
        "guessed": guessed,
        "drawn": f"its {guessed}"
        if len(walk.guesses) == len(step.nodes)
        else f"{len(walk.guesses)} of its {guessed}",
        "ending": ending,
        "passages": "\n".join(lines[:_TOY_LINES]),
    }


def _toy_line(passage: Passage) -> str:
    """A few words around the end of a match, up to the end of their clause."""
    before = re.findall(r"\w[\w'’-]*", passage.before + passage.match)[-2:]
    after = re.match(r"(,? ?\w[\w'’-]*){0,2}", passage.after)
    return (" ".join(before) + (after[0] if after else "")).lower().replace(",", "")
