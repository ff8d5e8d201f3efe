"""The races that lessons open, each at the step that a rule finds most telling."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rest_demo.datastore.store import Datastore
from rest_demo.settings import Settings
from rest_demo.teaching import prompts
from rest_demo.teaching.device import Device
from rest_demo.teaching.finding import Finding, Findings, Setup, count, milliseconds, times
from rest_demo.teaching.running import Run, documents_of, model_of, stores_of, watch_race
from rest_demo.tracing.records import Step
from rest_demo.tracing.trace import build_trace

Rule = Callable[[Step], Any]  # the step with the highest score is shown
_FAIR = Settings(max_new_tokens=48, draft_tokens=6)


def most_kept(step: Step) -> tuple[bool, int]:
    """A step that also rejects a guess shows more than a perfect one."""
    return 0 < step.accepted < len(step.nodes), step.accepted


def best_fork(step: Step) -> float:
    """A match with enough hits to count, a tree that forks, and a few tokens kept."""
    if not step.matches:
        return 0
    forks = sum(size > 1 for size in Counter(node.parent for node in step.nodes).values())
    hits, length = step.matches[0].count, len(step.matches[0].suffix)
    readable = length <= min(step.index, 8)  # so it does not reach back into the chat template
    shape = 3 * min(step.accepted, 2) + 2 * min(forks, 3) + 2 * (4 <= hits <= 60)
    return shape + 6 * readable + 6 * _wordy([node.text for node in step.nodes])


def open_choice(step: Step) -> tuple[bool, float]:
    """The model was far from sure, and coins that could have gone either way were tossed."""
    tossed = {node.fate for node in step.nodes if 0.1 < (node.chance or 0) < 0.9}
    doubt = 1 - step.choices[0][0].p if step.choices else 0
    words = _wordy([choice.text for first in step.choices[:1] for choice in first])
    return doubt > 0.2, min(doubt, 0.55) + 0.3 * len(tossed) + 0.3 * words


def most_wasted(step: Step) -> tuple[int, bool, int]:
    return len(step.nodes) - step.accepted, step.accepted == 0, step.index


def _wordy(labels: list[str]) -> float:
    """The share that are words, which the back row reads more easily than punctuation."""
    return sum(label.strip().isalpha() for label in labels) / max(len(labels), 1)


def telling(run: Run, rule: Rule) -> Step:
    first, *later = run.steps()
    return max(later or [first], key=rule)


def view(name: str, run: Run, step: Step) -> dict[str, Any]:
    """What the player needs to open `run` at `step`."""
    return {"name": name, "trace": build_trace(run.records), "step": step.index}


def eight(setup: Setup, device: Device) -> Findings:
    """Passes over eight tokens: the last one of the text, and seven guesses."""
    settings = Settings(max_new_tokens=56, draft_tokens=7)
    yield from _one(setup, device, "blend", settings, most_kept, prompts.CODE)


def paper(setup: Setup, device: Device) -> Findings:
    """The paper's rule, with trees small enough to read."""
    settings = Settings(max_new_tokens=56, draft_tokens=10, continuation=4)
    yield from _one(setup, device, "rest", settings, best_fork, prompts.CODE)


def coins(setup: Setup, device: Device) -> Findings:
    """Rejection sampling. With top-k this small, a step records the whole distribution."""
    settings = Settings(
        max_new_tokens=48, draft_tokens=4, temperature=1, top_k=4, acceptance="rejection"
    )
    yield from _one(setup, device, "blend", settings, open_choice, prompts.EXPLAIN)


def _one(
    setup: Setup, device: Device, drafter: str, settings: Settings, rule: Rule, prompt: str
) -> Findings:
    passes = 2 * setup.length(settings.max_new_tokens)
    yield from device.run(_race_one, setup, drafter, settings, rule, prompt, passes=passes)


def _race_one(setup: Setup, drafter: str, settings: Settings, rule: Rule, prompt: str) -> Findings:
    request = setup.request(prompt, (drafter, "plain"), settings)
    run = yield from watch_race(replace(request, details=True), "Racing against plain decoding")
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
    }
    yield Finding({"views": [view(drafter, run, step)]}, facts)


def losses(setup: Setup, device: Device) -> Findings:
    """One race with the paper's rule, and three more that each spoil one thing about it."""
    yield Finding(message="Indexing a datastore without its code")
    model, right = model_of(setup), stores_of(setup)[0]
    signs = {model.tokenizer.encode(s, add_special_tokens=False)[0] for s in ("```", "def", " def")}
    prose = [document for document in documents_of(right) if signs.isdisjoint(document)]
    wrong = Datastore.from_token_lists(f"{right.name} without code", prose, model.vocabulary)
    passes = 4 * 2 * setup.length(_FAIR.max_new_tokens)  # four races of two lanes
    yield from device.run(_race_losses, setup, wrong, passes=passes)


def _race_losses(setup: Setup, wrong: Datastore) -> Findings:
    right, fair = stores_of(setup)[0], _FAIR
    cases = {
        "fair": ("A fair start", right, fair, most_kept),
        "wrong": ("The wrong datastore", wrong, fair, most_wasted),
        "large": ("Too large a tree", right, replace(fair, draft_tokens=64), most_wasted),
        "hot": ("A high temperature", right, replace(fair, temperature=2), most_wasted),
    }
    rows, views, facts = list[dict[str, Any]](), [], dict[str, str]()
    for number, (key, (name, store, settings, rule)) in enumerate(cases.items()):
        request = setup.request(prompts.CODE, ("rest", "plain"), settings)
        request = replace(request, details=key != "large")  # whose details would be megabytes
        run = yield from watch_race(request, name, (number, len(cases)), [store])
        per_pass, speedup = run.own.tokens_per_pass, run.own.speedup
        cost = speedup and per_pass / speedup
        rows.append(
            {
                "name": name,
                "setup": f"{store.name}, {settings.draft_tokens} guesses, "
                f"temperature {settings.temperature:g}",
                "tokens_per_pass": per_pass,
                "cost": cost,
                "speedup": speedup,
            }
        )
        views.append(view(name, run, telling(run, rule)))
        facts |= {
            f"{key}_tokens_per_pass": f"{per_pass:.2f}",
            f"{key}_cost": times(cost),
            f"{key}_speedup": times(speedup),
            f"{key}_guesses": str(settings.draft_tokens),
            f"{key}_temperature": f"{settings.temperature:g}",
        }
    facts["worst"] = min(rows[1:], key=lambda row: row["speedup"] or 1)["name"].lower()
    yield Finding({"cases": rows, "views": views}, facts)
