"""The race: lanes take turns on one model, each with its own cache and its own clock."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rest_demo.decoding.loop import decode
from rest_demo.decoding.text import Text
from rest_demo.drafting.drafter import Drafter
from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler
from rest_demo.racing.speedup import speedup, timeline
from rest_demo.racing.verdict import judge
from rest_demo.tracing.passages import Passages
from rest_demo.tracing.recorder import Recorder
from rest_demo.tracing.records import LaneResult, Result, Seconds, Step


class Lane:
    def __init__(
        self, name: str, model: Model, drafter: Drafter, prompt: list[int], passages: Passages
    ) -> None:
        self.name, self.drafter, self.sampler = name, drafter, Sampler(drafter.settings)
        self.text = Text(model, prompt, drafter.settings)
        self.steps: list[Step] = []
        self._passes = decode(model, drafter, self.text, self.sampler)
        self._recorder = Recorder(name, model, self.sampler, passages)

    def step(self) -> Step:
        self.steps.append(self._recorder.record(next(self._passes), self.text))
        return self.steps[-1]


def run_lanes(
    model: Model, drafters: Mapping[str, Drafter], prompt: list[int], passages: Passages
) -> Iterator[Step | Result]:
    """The lane with the least text goes next, so that all meet the machine's noise alike."""
    unwanted = Passages(model.tokenizer, (), len(prompt), wanted=False)
    lanes = [
        Lane(name, model, drafter, prompt, unwanted if name == "plain" and place else passages)
        for place, (name, drafter) in enumerate(drafters.items())
    ]
    while running := [lane for lane in lanes if not lane.text.finish_reason]:
        yield min(running, key=lambda lane: len(lane.text.tokens)).step()

    results = {lane.name: _summary(lane) for lane in lanes}
    for plain in (lane for lane in lanes if lane.name == "plain"):
        for lane in lanes:
            if lane is not plain:
                ours, theirs = (one.text.tokens[len(prompt) :] for one in (lane, plain))
                verdict = judge(model, lane.sampler, prompt, ours, theirs)
                results[lane.name] = replace(results[lane.name], verdict=verdict)
            pair = timeline(lane.steps), timeline(plain.steps)
            results[lane.name] = replace(
                results[lane.name],
                speedup=speedup(*pair),
                end_to_end_speedup=speedup(*pair, prefill=True),
            )
    yield Result(results)


def _summary(lane: Lane) -> LaneResult:
    first, *steps = lane.steps
    seconds = Seconds(
        draft=sum(step.seconds.draft for step in steps),
        verify=sum(step.seconds.verify for step in steps),
        commit=sum(step.seconds.commit for step in steps),
    )
    tokens = sum(len(step.tokens) for step in steps)
    sources = Counter(n.source for step in steps for n in step.nodes if n.fate == "accepted")
    assert lane.text.finish_reason
    return LaneResult(
        token_ids=lane.text.answer,
        text="".join(step.text for step in lane.steps),
        finish_reason=lane.text.finish_reason,
        passes=len(steps),
        seconds=seconds,
        first_token_seconds=first.clock,
        tokens_per_pass=tokens / len(steps) if steps else 1.0,
        tokens_per_second=tokens / seconds.total if steps else 0.0,
        accepted_by_source=dict(sources),
        extra_bytes=lane.drafter.extra_bytes,
    )
