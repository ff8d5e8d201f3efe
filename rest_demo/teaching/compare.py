"""Every registered drafter on one prompt: how much of the gain needs a draft model?"""

from dataclasses import replace
from typing import Any

from rest_demo.drafting.registry import DRAFTERS
from rest_demo.errors import UserError
from rest_demo.racing.speedup import speedup, timeline
from rest_demo.settings import Settings
from rest_demo.teaching import prompts
from rest_demo.teaching.conclusion import DraftCost, Outcome, conclude
from rest_demo.teaching.device import Device
from rest_demo.teaching.finding import Finding, Findings, Setup, label, times
from rest_demo.teaching.moments import most_kept, telling, view
from rest_demo.teaching.running import Run, model_of, watch_race
from rest_demo.tracing.trace import to_json

TOKENS = 80
_SETTINGS = Settings(max_new_tokens=TOKENS)


def code(setup: Setup, device: Device) -> Findings:
    yield from device.run(_compare, setup, prompts.CODE, True, passes=_passes(setup))


def story(setup: Setup, device: Device) -> Findings:
    yield from device.run(_compare, setup, prompts.STORY, False, passes=_passes(setup))


def lanes() -> int:
    """For counting passes. A lane with a draft model counts as three, with that model's passes."""
    return sum(3 if drafter.uses_draft_model else 1 for drafter in DRAFTERS.values())


def _passes(setup: Setup) -> int:
    return lanes() * setup.length(TOKENS)


def _needs(name: str) -> tuple[bool, bool, bool]:
    """Lanes are listed by how much they need beside the model."""
    return name != "plain", DRAFTERS[name].uses_draft_model, DRAFTERS[name].uses_datastores


def _compare(setup: Setup, prompt: str, inspected: bool) -> Findings:
    from rest_demo.model.calibration import calibrate
    from rest_demo.model.loading import load_draft_model

    yield Finding(message="Looking for a draft model")
    names, left_out, draft_model = sorted(DRAFTERS, key=_needs), "", None
    try:
        draft_model = load_draft_model(setup.model)
    except UserError as error:
        names = [name for name in names if not DRAFTERS[name].uses_draft_model]
        left_out = str(error)
    request = setup.request(prompt, tuple(reversed(names)), _SETTINGS)
    model = model_of(setup)

    def pass_seconds() -> dict[str, float] | None:
        """Of a plain pass of each model. Both are calibrated by the time that a race starts."""
        if not draft_model:
            return None
        return {
            "draft": calibrate(draft_model).costs.seconds[0],
            "target": calibrate(model).costs.seconds[0],
        }

    def so_far(run: Run) -> dict[str, Any]:
        return {
            "prompt": request.prompt,
            "text": "".join(step.text for step in run.steps("plain")),
            "draft_model": run.header.model.draft_model,
            "pass_seconds": pass_seconds(),
            "left_out": left_out,
            "lanes": [_lane(run, name) for name in names],
        }

    message = f"{len(names)} lanes are taking turns"
    run = yield from watch_race(replace(request, details=inspected), message, so_far=so_far)
    cost = None
    if draft_model and (seconds := pass_seconds()):
        cost = DraftCost(seconds["draft"] / seconds["target"], draft_model.nbytes / model.nbytes)
    facts = {"answer": conclude([_outcome(run, name) for name in names if name != "plain"], cost)}
    for name in DRAFTERS:
        lane = run.lanes.get(name)
        facts[f"{name}_speedup"] = times(lane.speedup if lane else None)
        facts[f"{name}_tokens_per_pass"] = f"{lane.tokens_per_pass:.2f}" if lane else "–"
        spent = lane.seconds if lane and lane.passes else None
        facts[f"{name}_drafting"] = f"{spent.draft / spent.total:.0%}" if spent else "–"
    views = [view(request.drafters[0], run, telling(run, most_kept))] if inspected else None
    yield Finding(so_far(run) | {"answer": facts["answer"], "views": views}, facts)


def _lane(run: Run, name: str) -> dict[str, Any]:
    """Leaves out the prefill, as a `LaneResult` does. Times are in ms per token."""
    steps, result = run.steps(name)[1:], run.lanes.get(name)
    tokens = sum(len(step.tokens) for step in steps)
    scale = 1000 / tokens if tokens else 0
    return to_json(
        {
            "name": name,
            "speedup": speedup(timeline(run.steps(name)), timeline(run.steps("plain"))),
            "tokens_per_pass": tokens / len(steps) if steps else None,
            "guessed": sum(len(step.nodes) for step in steps),
            "draft": scale * sum(step.seconds.draft for step in steps),
            "verify": scale * sum(step.seconds.verify + step.seconds.commit for step in steps),
            "extra_bytes": result and result.extra_bytes,
            "verdict": result and result.verdict,
        }
    )


def _outcome(run: Run, name: str) -> Outcome:
    steps = run.steps(name)
    return Outcome(
        label=label(name),
        uses_draft_model=DRAFTERS[name].uses_draft_model,
        speedup=run.lanes[name].speedup,
        guessed=sum(len(step.nodes) for step in steps),
        kept=sum(step.accepted for step in steps),
    )
