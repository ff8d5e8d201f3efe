"""Every drafter on one prompt: how much of the gain needs a draft model?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rest_demo.errors import UserError
from rest_demo.settings import Settings
from rest_demo.teaching import prompts
from rest_demo.teaching.finding import NAMES, Finding, Findings, Setup, times
from rest_demo.teaching.moments import most_kept, telling, view
from rest_demo.teaching.running import Run, watch_race
from rest_demo.tracing.trace import to_json

TOKENS = 80
RETRIEVERS = ("lookup", "rest", "blend")
_EVEN = 0.05  # one race cannot tell apart speedups that are closer than this


def code(setup: Setup) -> Findings:
    yield from _compare(setup, prompts.CODE, inspected=True)


def story(setup: Setup) -> Findings:
    yield from _compare(setup, prompts.STORY, inspected=False)


def _compare(setup: Setup, prompt: str, inspected: bool) -> Findings:
    from rest_demo.model.loading import load_draft_model

    yield Finding(message="Looking for a draft model")
    drafters, left_out = ["model", "blend", "rest", "lookup", "plain"], ""
    try:
        load_draft_model(setup.model)
    except UserError as error:
        drafters, left_out = drafters[1:], str(error)
    request = setup.request(prompt, tuple(drafters), Settings(max_new_tokens=TOKENS))

    def so_far(run: Run) -> dict[str, Any]:
        return {
            "prompt": request.prompt,
            "text": "".join(step.text for step in run.steps("plain")),
            "draft_model": run.header.model.draft_model,
            "left_out": left_out,
            "lanes": [
                _lane(run, name) for name in ("plain", *RETRIEVERS, "model") if name in drafters
            ],
        }

    message = f"{len(drafters)} lanes are taking turns"
    run = yield from watch_race(replace(request, details=inspected), message, so_far=so_far)
    facts = {"answer": answer({name: lane.speedup for name, lane in run.lanes.items()})}
    for name in NAMES:
        lane = run.lanes.get(name)
        facts[f"{name}_speedup"] = times(lane.speedup if lane else None)
        facts[f"{name}_tokens_per_pass"] = f"{lane.tokens_per_pass:.2f}" if lane else "–"
        spent = lane.seconds if lane and lane.passes else None
        facts[f"{name}_drafting"] = f"{spent.draft / spent.total:.0%}" if spent else "–"
    views = [view(drafters[0], run, telling(run, most_kept))] if inspected else None
    yield Finding(so_far(run) | {"answer": facts["answer"], "views": views}, facts)


def _lane(run: Run, name: str) -> dict[str, Any]:
    """Leaves out the prompt pass, as a `LaneResult` does. Times are milliseconds a token."""
    steps, result = run.steps(name)[1:], run.lanes.get(name)
    tokens = sum(len(step.tokens) for step in steps)
    scale = 1000 / tokens if tokens else 0
    ours = [step.seconds.total for step in steps]
    plain = [step.seconds.total for step in run.steps("plain")[1:]]
    running = sum(plain) / len(plain) * tokens / sum(ours) if plain and ours else None
    return to_json(
        {
            "name": name,
            "speedup": result.speedup if result else running,
            "tokens_per_pass": tokens / len(steps) if steps else None,
            "draft": scale * sum(step.seconds.draft for step in steps),
            "verify": scale * sum(step.seconds.verify + step.seconds.commit for step in steps),
            "extra_bytes": result and result.extra_bytes,
            "verdict": result and result.verdict,
        }
    )


def answer(speedups: Mapping[str, float | None]) -> str:
    """The question of the title, answered for one race."""
    free = {name: speedup for name in RETRIEVERS if (speedup := speedups.get(name))}
    if not free:
        return "The answer was too short to time. Ask for a longer one."
    name = max(free, key=free.__getitem__)
    best, model = free[name], speedups.get("model")
    ours = f"{NAMES[name]} ran at {times(best)} with no second model"
    if model is None:
        return f"{ours}."
    both = f"{ours}, and the draft model at {times(model)}."
    if max(best, model) < 1 + _EVEN:
        return f"Neither gained much here. {both}"
    if best > model - _EVEN:
        return f"None of the gain needed a draft model here. {both}"
    if best < 1 + _EVEN:
        return f"The gain needed the draft model here. {both}"
    return f"Retrieval alone gave {(best - 1) / (model - 1):.0%} of the draft model’s gain. {both}"
