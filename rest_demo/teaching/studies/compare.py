"""Many drafters on one prompt: how much of the gain needs a draft model?"""

from collections.abc import Iterable
from dataclasses import replace
from math import sqrt
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any

from rest_demo.base.errors import UserError
from rest_demo.base.settings import Settings
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.core.racing.speedup import speedup, timeline
from rest_demo.core.records import Step
from rest_demo.core.tracing.run import Run
from rest_demo.core.tracing.trace import to_json
from rest_demo.evaluation.reports.table import label_of
from rest_demo.supply.drafters.files import FILES
from rest_demo.teaching.studies import prompts
from rest_demo.teaching.studies.conclusion import (
    WINNERS,
    DraftCost,
    Outcome,
    conclude,
    explain_ladder,
    explain_order,
    winner,
)
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, count, marks, times
from rest_demo.teaching.studies.moments import all_kept, telling, view
from rest_demo.teaching.studies.running import model_of, watch_race

if TYPE_CHECKING:
    from rest_demo.model.model import Model

TOKENS = 80
# The paper's rule, back-off, plus context, plus a draft model. The other drafters are rivals.
LADDER = ["rest", "backoff", "blend", "hybrid"]
_SETTINGS = Settings(max_new_tokens=TOKENS)
_NOT_RUN = "(not run: no draft model)"


def code(setup: Setup, device: Device) -> Findings:
    yield from device.run(_compare, setup, prompts.CODE, True, passes=_passes(setup))


def story(setup: Setup, device: Device) -> Findings:
    yield from device.run(_compare, setup, prompts.STORY, False, passes=_passes(setup))


def lanes(names: Iterable[str]) -> int:
    """For counting passes. A lane with a draft model counts as three, with that model's passes."""
    return sum(3 if DRAFTERS[name].uses_draft_model else 1 for name in names)


def _passes(setup: Setup) -> int:
    return lanes(_chosen(setup)) * setup.length(TOKENS)


def _chosen(setup: Setup) -> list[str]:
    """A lesson races no drafter from a file, so that nobody's homework changes what it says."""
    names = setup.drafters or [name for name in DRAFTERS if name not in FILES]
    return list(dict.fromkeys(["plain", *(name for name in LADDER if name in names), *names]))


def find_draft_model(setup: Setup) -> tuple["Model | None", str]:
    """The draft model, or else why there is none."""
    from rest_demo.model.loading import load_draft_model

    try:
        return load_draft_model(setup.model), ""
    except UserError as error:
        return None, str(error)


def _compare(setup: Setup, prompt: str, inspected: bool) -> Findings:
    from rest_demo.model.calibration import calibrate

    yield Finding(message="Looking for a draft model")
    names = _chosen(setup)
    wants_draft_model = any(DRAFTERS[name].uses_draft_model for name in names)
    draft_model, left_out = find_draft_model(setup) if wants_draft_model else (None, "")
    names = [name for name in names if draft_model or not DRAFTERS[name].uses_draft_model]
    if names == ["plain"]:
        raise UserError(left_out)
    # The first lane is the one to inspect: the draft model's if it races, and ours before a file's.
    order = sorted(
        names, key=lambda name: (name != "model", name != "blend", name == "plain", name in FILES)
    )
    request = setup.request(prompt, tuple(order), _SETTINGS)
    request = replace(request, details=inspected, lanes_fail_alone=True)
    model = model_of(setup)

    def pass_seconds(run: Run) -> dict[str, float] | None:
        """Until the draft model has guessed, there is only the calibration to go by."""
        if not draft_model:
            return None
        return raced_seconds(run) or {
            "draft": calibrate(draft_model).costs.seconds[0],
            "target": calibrate(model).costs.seconds[0],
        }

    def so_far(run: Run) -> dict[str, Any]:
        return {
            "prompt": request.prompt,
            "text": "".join(step.text for step in run.steps("plain")),
            "draft_model": run.header.model.draft_model,
            "pass_seconds": pass_seconds(run),
            "calibrated": not raced_seconds(run),
            "left_out": left_out,
            "ladder": LADDER,
            "lanes": [lane_of(run, name) for name in names if name not in run.failures],
            "failures": run.failures,
        }

    message = f"{len(names)} lanes are taking turns"
    run = yield from watch_race(request, message, so_far=so_far)
    cost = None
    if draft_model and (seconds := pass_seconds(run)):
        cost = DraftCost(seconds["draft"] / seconds["target"], draft_model.nbytes / model.nbytes)
    outcomes = {name: _outcome(run, name) for name in names if name in run.lanes}
    guessers = [outcome for name, outcome in outcomes.items() if name != "plain"]
    if not guessers:
        raise UserError(" ".join(run.failures.values()))
    facts = marks("winner_is", WINNERS, winner(guessers))
    facts |= {"answer": conclude(guessers, cost), "order": explain_order(guessers)}
    facts["ladder"] = explain_ladder([outcomes[name] for name in LADDER if name in outcomes])
    for name in DRAFTERS:
        lane = outcomes.get(name)
        facts[f"{name}_speedup"] = times(lane.speedup) if lane else _NOT_RUN
        facts[f"{name}_tokens_per_pass"] = f"{lane.tokens_per_pass:.2f}" if lane else _NOT_RUN
        facts[f"{name}_drafting"] = f"{lane.drafting:.0%}" if lane else _NOT_RUN
    views = None
    if inspected:
        marked = _with_failures_marked(run)
        step = telling(marked, all_kept)
        views, facts["step"] = [view(step.lane, marked, step)], _describe(step)
    yield Finding(so_far(run) | {"answer": facts["answer"], "views": views}, facts)


def _with_failures_marked(run: Run) -> Run:
    """The lanes that failed come last and say so, since the inspector opens on the first."""
    methods = dict(run.header.methods or {})
    for name in run.failures:
        methods[name] = replace(methods[name], label=f"{methods[name].label} (failed)")
    order = tuple(sorted(run.header.drafters, key=lambda name: name in run.failures))
    return replace(run, header=replace(run.header, drafters=order, methods=methods))


def raced_seconds(run: Run) -> dict[str, float] | None:
    """What one guess of the draft model took in this race, and what one plain step did."""
    drafted, plain = run.steps("model")[1:], run.steps("plain")[1:]
    guesses = sum(len(step.nodes) for step in drafted)
    if not (guesses and plain):
        return None
    return {
        "draft": sum(step.seconds.draft for step in drafted) / guesses,
        "target": sum(step.seconds.total for step in plain) / len(plain),
    }


def _describe(step: Step) -> str:
    """The step on show, which is the draft model's if there is one."""
    if not DRAFTERS[step.lane].uses_draft_model:
        return f"This server has no draft model, so the step shown is one of {label_of(step.lane)}."
    if not step.nodes:
        return "In this run the draft model made no guess, as none was worth a pass of its own."
    guessed = f"Here it wrote {count(len(step.nodes), 'guess', 'guesses')}"
    if step.accepted == len(step.nodes):
        return f"{guessed}, and the large model rejected none."
    return (
        f"{guessed}, and the large model kept {step.accepted}. The fork is no guess: it is the "
        "bonus token, which takes the place of the rejected one."
    )


def lane_of(run: Run, name: str) -> dict[str, Any]:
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
    steps, lane = run.steps(name), run.lanes[name]
    sources = {node.source for step in steps for node in step.nodes}
    trees = tuple(tuple((node.parent, node.token) for node in step.nodes) for step in steps)
    return Outcome(
        label=label_of(name),
        uses_draft_model=DRAFTERS[name].uses_draft_model,
        speedup=lane.speedup,
        guessed=sum(len(step.nodes) for step in steps),
        kept=sum(step.accepted for step in steps),
        tokens_per_pass=lane.tokens_per_pass,
        drafting=lane.seconds.draft / lane.seconds.total if lane.passes else 0.0,
        uses_datastores=DRAFTERS[name].uses_datastores,
        draft_model_is_idle=DRAFTERS[name].uses_draft_model and "model" not in sources,
        trees=hash(trees),
        noise=_jitter(run) / sqrt(max(lane.passes, 1)),
    )


def _jitter(run: Run) -> float:
    """How much the machine varies a step's time, as a share. Plain steps all do the same work."""
    seconds = [step.seconds.total for step in run.steps("plain")[1:]]
    return pstdev(seconds) / fmean(seconds) if seconds else 0.0
