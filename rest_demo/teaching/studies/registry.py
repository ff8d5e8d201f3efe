"""The studies, by the name of their recording."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from rest_demo.teaching.studies import (
    analyses,
    bits,
    compare,
    draws,
    experiments,
    losses,
    moments,
    predictions,
    shapes,
    texts,
    walks,
)
from rest_demo.teaching.studies.device import Call, Device, call_here
from rest_demo.teaching.studies.finding import Findings, Setup, read_recording

# What a recording can depend on besides the model and the prompts, for its fingerprint.
DRAFTING = ("datastores", "weights")
_RIVALS = (*DRAFTING, "draft model")
_REPLAY = (*DRAFTING, "workload")


@dataclass(frozen=True)
class Study:
    run: Callable[[Setup, Device], Findings]
    has_trace: bool = False
    needs_model: bool = True
    runs_live: bool = True  # if not, only `rest-demo record` runs it
    answers: int = 0  # how many the model writes for this study, if more than for Compare
    inputs: tuple[str, ...] = DRAFTING  # or the name of a recording, which must come before it


STUDIES = {
    "predictions": Study(predictions.predictions, inputs=()),
    "walks": Study(walks.walks, has_trace=True, runs_live=False, inputs=("first-screen",)),
    "eight": Study(moments.eight, has_trace=True),
    "paper": Study(moments.paper, has_trace=True),
    "coins": Study(moments.coins, has_trace=True),
    "draws": Study(draws.draws, needs_model=False, inputs=("coins",)),
    "losses": Study(losses.losses, has_trace=True),
    "compare": Study(compare.code, has_trace=True, inputs=_RIVALS),
    "story": Study(compare.story, inputs=_RIVALS),
    "texts": Study(texts.texts, inputs=_RIVALS),
    "cost": Study(experiments.cost, inputs=_REPLAY),
    "datastore-size": Study(experiments.datastore_size, inputs=_REPLAY),
    "tree-size": Study(experiments.tree_size, inputs=_REPLAY),
    "suffix": Study(experiments.suffix, inputs=_REPLAY),
    "temperature": Study(experiments.temperature, answers=experiments.TEMPERATURE_RACES),
    "shapes": Study(shapes.shapes, inputs=_REPLAY),
    "bits": Study(bits.bits, runs_live=False, inputs=()),
}
# The analyses are several figures in one recording, so a lesson cannot name them as a study.
RECORDED = STUDIES | {"analyses": Study(analyses.analyses, runs_live=False, inputs=_REPLAY)}


def recorded_facts() -> dict[str, dict[str, str]]:
    """All that a lesson may quote of our own recordings, by recording."""
    return {name: read_recording(name).facts for name in RECORDED}


def run_study(name: str, setup: Setup, call: Call = call_here) -> Findings:
    """Run a study, and say on each finding what it was measured on. `call` reaches the device."""
    device = Device(call)
    created = {"created": datetime.now(UTC).isoformat(timespec="seconds")}
    with closing(RECORDED[name].run(setup, device)) as findings:
        for finding in findings:
            yield replace(finding, origin=finding.origin | created | device.origin)
