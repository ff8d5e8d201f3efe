"""The answers that experiments replay: a workload's, or the answer to a visitor's question."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rest_demo.base.costs import CostCurve
from rest_demo.base.fingerprint import tokenizer_fingerprint
from rest_demo.base.progress import Progress
from rest_demo.base.settings import Settings
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting.blend import BlendDrafter
from rest_demo.core.drafting.drafter import Resources
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.choices import with_choices
from rest_demo.evaluation.workload import Workload, read_workload
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup
from rest_demo.teaching.studies.running import model_of, stores_of, watch_race

MOST_TOKENS = 2500  # of the recorded answers: more would make a live plot slow
SHOW_TOKENS = 1600  # of the answers that a show's own model writes
_OWN_ANSWER = Settings(max_new_tokens=128)
_TIMING_PASSES = 200  # about what `measure_costs` makes, over all sizes and rounds


@dataclass(frozen=True)
class Written:
    """All that a replay needs."""

    answers: list[Case]
    author: str  # the model that wrote them
    costs: CostCurve
    origin: dict[str, Any]
    greedy: bool


# The recorded answers are the same for everyone. A visitor's prompt is never kept.
_recorded: dict[Setup, Written] = {}


def find_answers(
    setup: Setup, device: Device, blends: Sequence[Settings], time_afresh: bool
) -> Generator[Finding, None, Written]:
    """`blends` are the settings at which `blend` will be replayed."""
    written = _recorded.get(setup)
    if not written or time_afresh:
        passes = (1 + len(blends)) * setup.length(_OWN_ANSWER.max_new_tokens) if setup.prompt else 0
        passes += _TIMING_PASSES if time_afresh else 0
        own, costs = yield from device.run(_on_device, setup, blends, time_afresh, passes=passes)
        workload = Workload([own], generated_by=device.origin["model"]) if own else _stored(setup)
        author = (workload.author or workload.workload).split("/")[-1]
        greedy = not workload.settings.temperature
        written = Written(workload.answers, author, costs, device.origin, greedy)
    if not setup.prompt:
        _recorded[setup] = written
    device.origin = written.origin
    return written


def _on_device(
    setup: Setup, blends: Sequence[Settings], time_afresh: bool
) -> Generator[Finding, None, tuple[Case | None, CostCurve]]:
    from rest_demo.model.calibration import calibrate, measure_costs

    model = model_of(setup)
    own = (yield from _write(setup, blends, calibrate(model).costs)) if setup.prompt else None
    yield Finding(message="Timing passes of every size" if time_afresh else "Reading the answers")
    return own, measure_costs(model) if time_afresh else calibrate(model).costs


def _write(
    setup: Setup, blends: Sequence[Settings], costs: CostCurve
) -> Generator[Finding, None, Case]:
    request = setup.request(setup.prompt, ("blend",), _OWN_ANSWER)
    run = yield from watch_race(request, "The model is writing the text to replay")
    case = Case(list(run.header.prompt_ids), list(run.own.token_ids), answer=run.own.text)
    for number, settings in enumerate(blends):
        yield Finding(message="Saving the model’s predictions", progress=number / len(blends))
        drafter = BlendDrafter(resources_of(setup, settings, costs))
        case = with_choices(case, model_of(setup), [drafter])
    return case


def write_workload(setup: Setup, blends: Sequence[Settings], progress: Progress) -> Findings:
    """The model answers the shipped workload's first prompts. The last data is their workload."""
    from rest_demo.model.calibration import calibrate

    model, cases, tokens = model_of(setup), [], 0
    for ours in read_workload().answers:
        progress("Writing answers for the experiments", min(tokens, SHOW_TOKENS), SHOW_TOKENS)
        if tokens >= SHOW_TOKENS:
            break
        case = yield from _write(replace(setup, prompt=ours.prompt), blends, calibrate(model).costs)
        case = replace(case, prompt=ours.prompt, category=ours.category, id=ours.id)
        cases.append(case)
        tokens += len(case.token_ids)
    fingerprint = tokenizer_fingerprint(model.tokenizer)
    yield Finding(Workload(cases, "", model.info.name, fingerprint, _OWN_ANSWER).as_json())


def resources_of(
    setup: Setup, settings: Settings, costs: CostCurve, stores: Sequence[Datastore] = ()
) -> Resources:
    """What a replayed drafter would have in a race. Any `stores` replace the setup's."""
    return Resources.for_model(model_of(setup), settings, costs, stores or stores_of(setup))


def _stored(setup: Setup) -> Workload:
    """The workload's first answers. The shipped ones mix the categories."""
    workload = read_workload(setup.workload).encoded(model_of(setup).tokenizer)
    answers, tokens = [], 0
    for case in workload.answers:
        answers.append(replace(case, token_ids=case.token_ids[: setup.token_limit]))
        tokens += len(answers[-1].token_ids)
        if tokens >= MOST_TOKENS:
            break
    return replace(workload, answers=answers)
