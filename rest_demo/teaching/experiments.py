"""Turning one knob at a time. Greedy answers are written once, and then replayed with no model."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rest_demo.costs import CostCurve
from rest_demo.datastore.store import Datastore
from rest_demo.decoding.replay import Replay, replay
from rest_demo.drafting.drafter import Resources
from rest_demo.drafting.registry import DRAFTERS
from rest_demo.settings import Settings
from rest_demo.teaching import prompts
from rest_demo.teaching.device import Device
from rest_demo.teaching.finding import Finding, Findings, Setup, count, label, milliseconds, times
from rest_demo.teaching.running import documents_of, model_of, stores_of, watch_race

TREE_SIZES = (1, 2, 4, 7, 11, 15, 23, 31, 47, 64, 96, 128)
SUFFIXES = (1, 2, 3, 4, 6, 8, 12, 16)
SHARES = (1 / 256, 1 / 64, 1 / 16, 1 / 4)
TEMPERATURES = (0.0, 0.5, 1.0, 1.5, 2.0)
PAPER = Settings(draft_tokens=64)
_ANSWER_TOKENS, _RACE_TOKENS = 96, 40
_RACE_PROMPTS = prompts.SAMPLES[:2]
_TIMING_PASSES = 200  # about what `measure_costs` makes, over all sizes and rounds

Answer = tuple[Sequence[int], Sequence[int]]  # the prompt's tokens, and the model's


@dataclass(frozen=True)
class Written:
    """All that a replay needs from the device."""

    answers: list[Answer]
    costs: CostCurve
    origin: dict[str, Any]


# The answers to our own prompts are the same for everyone. A visitor's prompt is never kept.
_samples: dict[Setup, Written] = {}


class Replayer:
    """Tries drafters on the answers, and gathers the points of a plot."""

    def __init__(self, setup: Setup, written: Written) -> None:
        self.model, self.stores = model_of(setup), stores_of(setup)
        self._answers, self.costs = written.answers, written.costs
        self._series: dict[str, list[tuple[float, float]]] = {}

    def total(self, name: str, settings: Settings, stores: Sequence[Datastore] = ()) -> Replay:
        resources = Resources(settings, self.costs, stores or self.stores, self.model.vocabulary)
        runs = [replay(DRAFTERS[name](resources), *answer) for answer in self._answers]
        sums = ("tokens", "passes", "draft_seconds", "pass_seconds", "plain_seconds")
        totals: dict[str, Any] = {key: sum(getattr(run, key) for run in runs) for key in sums}
        return Replay(**totals)

    def plot(self, series: str, x: float, y: float) -> dict[str, Any]:
        self._series.setdefault(series, []).append((x, round(y, 4)))
        tokens = count(sum(len(answer) for _, answer in self._answers), "token")
        return {
            "basis": f"Replayed on {count(len(self._answers), 'greedy answer')}, {tokens} in all.",
            "series": [{"name": name, "points": list(xy)} for name, xy in self._series.items()],
        }


def _replayer(
    setup: Setup, device: Device, time_afresh: bool = False
) -> Generator[Finding, None, Replayer]:
    written = _samples.get(setup)
    if not written or time_afresh:
        all_prompts = (setup.prompt,) if setup.prompt else prompts.SAMPLES
        asked = () if written else all_prompts
        passes = len(asked) * setup.length(_ANSWER_TOKENS) + (_TIMING_PASSES if time_afresh else 0)
        answers, costs = yield from device.run(_write, setup, asked, time_afresh, passes=passes)
        written = Written(written.answers if written else answers, costs, device.origin)
    if not setup.prompt:
        _samples[setup] = written
    device.origin = written.origin
    return Replayer(setup, written)


def _write(
    setup: Setup, asked: Sequence[str], time_afresh: bool
) -> Generator[Finding, None, tuple[list[Answer], CostCurve]]:
    from rest_demo.model.calibration import calibrate, measure_costs

    answers = list[Answer]()
    for number, prompt in enumerate(asked):
        request = setup.request(prompt, ("blend",), Settings(max_new_tokens=_ANSWER_TOKENS))
        message = "The model is writing the text to replay"
        run = yield from watch_race(request, message, (number, len(asked)))
        answers.append((run.header.prompt_ids, run.own.token_ids))
    if not time_afresh:
        return answers, calibrate(model_of(setup)).costs
    yield Finding(message="Timing passes of every size")
    return answers, measure_costs(model_of(setup))


def cost(setup: Setup, device: Device) -> Findings:
    """The cost of a pass by the size of its tree, and the speedup that follows from it."""
    replayer = yield from _replayer(setup, device, time_afresh=True)
    costs = replayer.costs
    sizes = [size for size in TREE_SIZES if size <= max(64, costs.nodes[-1])]
    curve = {
        "measured": list(zip(costs.nodes, costs.measured, strict=True)),
        "seconds": costs.seconds[: sizes[-1] + 1],
    }
    speedups = {}
    for number, size in enumerate(sizes):
        for name in ("blend", "rest"):
            speedups[name, size] = replayer.total(name, Settings(draft_tokens=size)).speedup
            data = curve | replayer.plot(name, size, speedups[name, size])
            yield Finding(data, message="Replaying each size", progress=number / len(sizes))
    best = max(sizes, key=lambda size: speedups["blend", size])
    facts = {
        "one_time": milliseconds(costs.seconds[0]),
        "eight_time": milliseconds(costs.seconds[7]),
        "eight_cost": times(costs.seconds[7] / costs.seconds[0]),
        "weights": f"{replayer.model.streamed_bytes / 1e9:.1f} GB",
        "best_size": count(best, "guess", "guesses"),
        "best_speedup": times(speedups["blend", best]),
    }
    yield Finding(data, facts)


def datastore_size(setup: Setup, device: Device) -> Findings:
    """Each datastore alone, from a small random part of it up to the whole."""
    replayer = yield from _replayer(setup, device)
    for number, store in enumerate(replayer.stores):
        documents = documents_of(store)
        for place, share in enumerate((*SHARES, 1)):
            part = store
            if share < 1:
                tokens = _first(documents, max(1, round(share * sum(map(len, documents)))))
                part = Datastore.from_token_lists(store.name, tokens, replayer.model.vocabulary)
            per_pass = replayer.total("rest", PAPER, [part]).tokens_per_pass
            data = replayer.plot(store.name, part.tokens, per_pass)
            progress = (number + place / (len(SHARES) + 1)) / len(replayer.stores)
            yield Finding(data, message=f"Indexing parts of {store.name}", progress=progress)
    yield Finding(data)


def _first(documents: list[list[int]], tokens: int) -> list[list[int]]:
    taken = []
    for document in documents:
        taken.append(document[:tokens])
        if (tokens := tokens - len(document)) <= 0:
            break
    return taken


def tree_size(setup: Setup, device: Device) -> Findings:
    yield from _sweep(setup, device, {2**n: replace(PAPER, draft_tokens=2**n) for n in range(8)})


def suffix(setup: Setup, device: Device) -> Findings:
    yield from _sweep(
        setup, device, {n: replace(PAPER, max_suffix=n, min_suffix=1) for n in SUFFIXES}
    )


def _sweep(setup: Setup, device: Device, settings: dict[int, Settings]) -> Findings:
    """Only drafters whose replay is exact: `blend` would lack its recycled guesses."""
    replayer = yield from _replayer(setup, device)
    for number, (x, setting) in enumerate(settings.items()):
        for name in ("rest", "lookup"):
            data = replayer.plot(name, x, replayer.total(name, setting).tokens_per_pass)
            yield Finding(data, message=f"Replaying {label(name)}", progress=number / len(settings))
    yield Finding(data)


def temperature(setup: Setup, device: Device) -> Findings:
    """Real races, since each temperature writes another text. Each point is the mean of two."""
    passes = len(TEMPERATURES) * len(_RACE_PROMPTS) * 2 * setup.length(_RACE_TOKENS)
    yield from device.run(_race_temperatures, setup, passes=passes)


def _race_temperatures(setup: Setup) -> Findings:
    asked, points = _RACE_PROMPTS, list[tuple[float, float]]()
    for number, value in enumerate(TEMPERATURES):
        speedups = []
        for seed, prompt in enumerate(asked):
            settings = Settings(max_new_tokens=_RACE_TOKENS, temperature=value, seed=seed)
            request = setup.request(prompt, ("blend", "plain"), settings)
            part = (number * len(asked) + seed, len(TEMPERATURES) * len(asked))
            message = f"Racing at temperature {value:g}"
            run = yield from watch_race(request, message, part)
            speedups += [run.own.speedup] if run.own.speedup else []
        points += [(value, round(sum(speedups) / len(speedups), 4))] if speedups else []
        tokens = count(request.settings.max_new_tokens, "token")
        data = {
            "basis": f"Each point is the mean of {len(asked)} real races of up to {tokens}.",
            "series": [{"name": "blend", "points": list(points)}],
        }
        yield Finding(data, message=message, progress=(number + 1) / len(TEMPERATURES))
    yield Finding(data)
