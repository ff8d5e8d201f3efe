"""The race: lanes take turns on one model, each with its own KV cache and its own clock."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from rest_demo.core.decoding.loop import run_passes
from rest_demo.core.decoding.text import Text
from rest_demo.core.drafting.drafter import Drafter, Resources
from rest_demo.core.drafting.errors import DrafterError
from rest_demo.core.drafting.registry import find_drafter
from rest_demo.core.racing import kept_caches
from rest_demo.core.racing.speedup import speedup, timeline
from rest_demo.core.racing.verdict import judge
from rest_demo.core.records import LaneResult, Result, Seconds, Step
from rest_demo.core.tracing.passages import Passages
from rest_demo.core.tracing.recorder import Recorder
from rest_demo.model import hardware
from rest_demo.model.model import Model
from rest_demo.model.sequence import TokenSequence

# The error message of each lane whose drafter failed. With None, any such error ends the race.
Failures = dict[str, str] | None


class Lane:
    def __init__(
        self,
        name: str,
        model: Model,
        sequence: TokenSequence,
        drafter: Drafter,
        prompt: list[int],
        passages: Passages,
        shared_seconds: float,
        begun: int,
    ) -> None:
        """Each lane's clock pays in full for `shared_seconds`, the prefill that all share."""
        self._shared_seconds = shared_seconds
        self.drafter = drafter
        self.sampler = model.sampler(drafter.settings, prompt[: len(prompt) - begun])
        self.text = Text(model, prompt, drafter.settings, begun)
        self.steps: list[Step] = []
        self._passes = run_passes(model, sequence, drafter, self.text, self.sampler)
        self._recorder = Recorder(name, model, self.sampler, passages)

    def step(self) -> Step:
        done = next(self._passes)
        if not self.steps:
            seconds = replace(done.seconds, verify=done.seconds.verify + self._shared_seconds)
            done = replace(done, seconds=seconds)
        self.steps.append(self._recorder.record(done, self.text))
        if self.text.finish_reason:
            self._passes.close()  # which lets go of the KV cache
        return self.steps[-1]


@contextmanager
def _failing_alone(name: str, failures: Failures) -> Iterator[None]:
    try:
        yield
    except DrafterError as error:
        if failures is None:
            raise
        failures[name] = str(error)


def make_drafters(
    names: Iterable[str], resources: Resources, failures: Failures
) -> dict[str, Drafter]:
    drafters = {}
    for name in names:
        with _failing_alone(name, failures):
            drafters[name] = find_drafter(name)(resources)
    return drafters


def run_lanes(
    model: Model,
    drafters: Mapping[str, Drafter],
    prompt: list[int],
    passages: Passages,
    cache_owner: Hashable = None,
    failures: Failures = None,
    begun: int = 0,
) -> Iterator[Step | Result]:
    """The lane with the least text goes next, so that a slow spell affects all lanes alike.

    The prompt's last `begun` tokens are the start of an answer that is to go on.
    """
    sequence = kept_caches.take(model, cache_owner, prompt)
    shared_seconds = _shared_prefill(model, sequence, prompt) if len(drafters) > 1 else 0.0
    no_details = Passages(model.tokenizer, (), len(prompt), wanted=False)
    lanes: dict[str, Lane] = {}
    for name, drafter in drafters.items():
        details = no_details if name == "plain" and lanes else passages  # it is only a baseline
        lanes[name] = Lane(
            name,
            model,
            sequence.fork() if lanes else sequence,  # the original is kept for the next turn
            drafter,
            prompt,
            details,
            shared_seconds,
            begun,
        )

    while running := [name for name, lane in lanes.items() if not lane.text.finish_reason]:
        name = min(running, key=lambda name: len(lanes[name].text.tokens))
        with _failing_alone(name, failures):
            yield lanes[name].step()
        if failures and name in failures:
            del lanes[name]
    if cache_owner is not None and not failures:
        first = next(iter(lanes.values()))
        kept_caches.keep(model, cache_owner, first.text.tokens, sequence)

    results = {name: _totals(lane) for name, lane in lanes.items()}
    if plain := lanes.get("plain"):
        baseline = plain.text.tokens[len(prompt) :]
        for name, lane in lanes.items():
            answer, verdict = lane.text.tokens[len(prompt) :], None
            if lane is not plain:
                verdict = judge(model, lane.sampler, prompt, answer, baseline)
            timelines = timeline(lane.steps), timeline(plain.steps)
            results[name] = replace(
                results[name],
                speedup=speedup(*timelines),
                end_to_end_speedup=speedup(*timelines, prefill=True),
                verdict=verdict,
            )
    yield Result(results, failures or {})


def _shared_prefill(model: Model, sequence: TokenSequence, prompt: list[int]) -> float:
    """Read all of the prompt but its last token, once for all lanes. Returns the seconds."""
    start = hardware.now(model.device)
    if unread := prompt[sequence.length : -1]:
        sequence.extend(unread)
    return hardware.now(model.device) - start


def _totals(lane: Lane) -> LaneResult:
    prefill, *steps = lane.steps
    seconds = Seconds(
        draft=sum(step.seconds.draft for step in steps),
        verify=sum(step.seconds.verify for step in steps),
        commit=sum(step.seconds.commit for step in steps),
    )
    tokens = sum(len(step.tokens) for step in steps)
    accepted = [node for step in steps for node in step.nodes if node.fate == "accepted"]
    assert lane.text.finish_reason
    return LaneResult(
        token_ids=lane.text.answer,
        text="".join(step.text for step in lane.steps),
        finish_reason=lane.text.finish_reason,
        passes=len(steps),
        seconds=seconds,
        first_token_seconds=prefill.clock,
        tokens_per_pass=tokens / len(steps) if steps else 1.0,
        tokens_per_second=tokens / seconds.total if steps else 0.0,
        accepted_by_source=dict(Counter(node.source for node in accepted)),
        extra_bytes=lane.drafter.extra_bytes,
    )
