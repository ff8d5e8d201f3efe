"""The races that lessons open, each at the step that a rule finds most telling."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rest_demo.base.settings import Request, Settings
from rest_demo.core.records import Record, Result, Step
from rest_demo.core.tracing.run import Run
from rest_demo.core.tracing.trace import whole_trace
from rest_demo.teaching.studies import prompts
from rest_demo.teaching.studies.conclusion import explain_speedup
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, count, milliseconds, times
from rest_demo.teaching.studies.running import stores_of, watch_race

Rule = Callable[[Step], Any]  # the step with the highest score is shown

_LATEST_FEATURED = 12  # the opening has to reach this step before a visitor loses patience
MOST_NODES = 7  # a larger tree does not fit a phone
_WHOLE_WORD = re.compile(r" [^\W\d_]+|[,.]")


def most_kept(step: Step) -> tuple[bool, bool, int]:
    """A step that also rejects a guess shows more than a perfect one."""
    readable = step.accepted > 1 and wordy([node.text for node in step.nodes]) > 0.6
    return 0 < step.accepted < len(step.nodes), readable, step.accepted


def best_fork(step: Step) -> float:
    """A match with enough hits to count, a tree that forks, and a few tokens kept."""
    if not step.matches:
        return 0
    rivals = sum(size > 1 for size in Counter(node.parent for node in step.nodes).values())
    hits, length = step.matches[0].count, len(step.matches[0].suffix)
    readable = length <= min(step.index, 8)  # so it does not reach back into the chat template
    shape = 3 * min(step.accepted, 2) + 2 * min(rivals, 3) + 2 * (4 <= hits <= 60)
    return shape + 6 * readable + 6 * wordy([node.text for node in step.nodes])


def open_choice(step: Step) -> tuple[bool, bool, bool, float]:
    """The model was far from sure, a guess was rejected, and then a rival had its turn."""
    tossed = [node for node in step.nodes if 0.1 < (node.chance or 0) < 0.9]
    rejected = {node.parent for node in step.nodes if node.fate == "rejected" and node.p}
    rescaled = any(node.fate == "accepted" and node.parent in rejected for node in tossed)
    doubt = 1 - step.choices[0][0].p if step.choices else 0
    words = wordy([choice.text for first in step.choices[:1] for choice in first])
    return doubt > 0.2, bool(rejected), rescaled, min(doubt, 0.55) + 0.3 * words


def most_wasted(step: Step) -> tuple[int, bool, int]:
    return len(step.nodes) - step.accepted, step.accepted == 0, step.index


def all_kept(step: Step) -> tuple[bool, int]:
    """With no rejection, the bonus token goes on from the last guess, and draws no fork."""
    return 0 < step.accepted == len(step.nodes) < len(step.tokens), min(step.accepted, 5)


def wordy(labels: list[str]) -> float:
    """The share that are words, which the back row reads more easily than punctuation."""
    return sum(label.strip().isalpha() for label in labels) / max(len(labels), 1)


def featured_step(trace: Mapping[str, Any]) -> int:
    """The index of the step that the opening and the lessons both show, in the first lane.

    Every trace has one. If the drafter never guessed, it is a step with no tree.
    """
    steps = own_steps(trace)
    return int(max(steps[1:] or steps, key=lambda step: _shows_rest(step, steps))["index"])


def own_steps(trace: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [step for step in trace["steps"] if step["lane"] == trace["drafters"][0]]


def forks(step: Mapping[str, Any]) -> bool:
    """Whether two of the step's guesses are rivals for one place, which makes it a real tree."""
    return len({node["parent"] for node in step["nodes"]}) < len(step["nodes"])


def _shows_rest(step: dict[str, Any], steps: list[dict[str, Any]]) -> tuple[float, ...]:
    """What a featured step should have, most important first."""
    nodes, index = step["nodes"], step["index"]
    kept = [node for node in nodes if node["fate"] == "accepted"]
    best = max(nodes, key=lambda node: node["estimate"], default=None)
    match = next((match for match in step["matches"] if match["source"] != "context"), None)
    written = sum(len(earlier["tokens"]) for earlier in steps[:index])
    # The first piece of the next step tells whether this step's last word is whole.
    following = [piece for later in steps[index + 1 : index + 2] for piece in later["pieces"][:1]]
    labels = [step["root"], *(node["text"] for node in nodes), *step["pieces"], *following]
    readable = sum(bool(_WHOLE_WORD.fullmatch(label)) for label in labels) / len(labels)
    return (
        bool(nodes),
        bool(kept),
        bool(match and best and all(node["source"] == "datastore" for node in (best, *kept[:1]))),
        any(node["fate"] == "rejected" for node in nodes),
        index <= _LATEST_FEATURED,
        -max(len(nodes), MOST_NODES),
        forks(step),
        readable >= 0.75,
        any(node["parent"] >= 0 for node in nodes),  # a guess that follows a guess
        written >= 3,
        bool(match and len(match["suffix"]) <= written),  # it stays out of the chat template
        len(kept) <= 3,  # a deeper tree is too wide for a phone
        min(sum(node["source"] == "datastore" for node in kept), 2),
        bool(match and match["count"] > 1),
        readable + wordy([node["text"] for node in kept]) - index / 50,
    )


def telling(run: Run, rule: Rule) -> Step:
    first, *later = run.steps()
    return max(later or [first], key=rule)


def view(name: str, run: Run, step: Step) -> dict[str, Any]:
    """What the player needs to open `run` at `step`."""
    records: list[Record] = [run.header, *run.all_steps, Result(run.lanes, run.failures)]
    return {"name": name, "trace": whole_trace(records), "step": step.index}


def eight(setup: Setup, device: Device) -> Findings:
    """Passes over eight tokens: the last one of the text, and seven guesses."""
    settings = Settings(max_new_tokens=56, draft_tokens=7)
    request = setup.request(prompts.CODE, ("blend", "plain"), settings)
    yield from device.run(_race, setup, request, most_kept, passes=_passes(request))


def paper(setup: Setup, device: Device) -> Findings:
    """The paper's rule on one datastore, so that the match and the tree count the same hits."""
    settings = Settings(max_new_tokens=56, draft_tokens=10, continuation=4)
    request = setup.request(prompts.CODE, ("rest", "plain"), settings)
    race = partial(_race, one_store=True)
    yield from device.run(race, setup, request, best_fork, passes=_passes(request))


def coins(setup: Setup, device: Device) -> Findings:
    """Rejection sampling. With top-k this small, a step records the whole distribution."""
    settings = Settings(
        max_new_tokens=48, draft_tokens=4, temperature=1, top_k=4, acceptance="rejection"
    )
    request = setup.request(prompts.EXPLAIN, ("blend", "plain"), settings)
    yield from device.run(_race, setup, request, open_choice, passes=_passes(request))


def _passes(request: Request) -> int:
    return len(request.drafters) * request.settings.max_new_tokens


def _race(setup: Setup, request: Request, rule: Rule, one_store: bool = False) -> Findings:
    request = replace(request, details=True)
    stores = stores_of(setup)[:1] if one_store else None
    run = yield from watch_race(request, "Racing against plain decoding", stores=stores)
    step, plain = telling(run, rule), run.lanes["plain"]
    match = step.matches[0] if step.matches else None
    facts = {
        "guessed": count(len(step.nodes), "guess", "guesses"),
        "kept": str(step.accepted),
        "written": count(len(step.tokens), "token"),
        "rows": str(len(step.nodes) + 1),
        "branches": count(len(step.nodes) - len({n.parent for n in step.nodes} - {-1}), "path"),
        "suffix": count(len(match.suffix) if match else 0, "token"),
        "hits": count(match.count if match else 0, "time"),
        "datastore": count(sum(store.tokens for store in run.header.datastores), "token"),
        "draft_time": milliseconds(step.seconds.draft),
        "pass_time": milliseconds(step.seconds.verify),
        "step_time": milliseconds(step.seconds.total),
        "plain_time": milliseconds(plain.seconds.total / max(plain.passes, 1)),
        "tokens_per_pass": f"{run.own.tokens_per_pass:.2f}",
        "speedup": times(run.own.speedup),
        "conclusion": explain_speedup(run.own.tokens_per_pass, run.own.speedup),
    }
    yield Finding({"views": [view(step.lane, run, step)]}, facts)
