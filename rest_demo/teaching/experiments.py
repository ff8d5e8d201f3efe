"""Turning one knob at a time. Greedy answers are written once, and then replayed with no model."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from rest_demo.costs import CostCurve
from rest_demo.datastore.store import Datastore
from rest_demo.decoding.replay import Replay, replay
from rest_demo.drafting.drafter import Resources
from rest_demo.drafting.registry import DRAFTERS
from rest_demo.settings import Request, Settings
from rest_demo.teaching import prompts
from rest_demo.teaching.finding import NAMES, Finding, Findings, Setup, count, milliseconds, times
from rest_demo.teaching.running import documents_of, model_of, stores_of, watch_race

TREE_SIZES = (1, 2, 4, 7, 11, 15, 23, 31, 47, 64, 96, 128)
SUFFIXES = (1, 2, 3, 4, 6, 8, 12, 16)
SHARES = (1 / 256, 1 / 64, 1 / 16, 1 / 4)
TEMPERATURES = (0.0, 0.5, 1.0, 1.5, 2.0)
PAPER = Settings(draft_tokens=64)

Answer = tuple[Sequence[int], Sequence[int]]  # the prompt's tokens, and the model's


class Replayer:
    """Tries drafters on the answers, and gathers the points of a plot."""

    def __init__(self, setup: Setup, answers: Sequence[Answer]) -> None:
        from rest_demo.model.calibration import calibrate

        self.model, self.stores, self._answers = model_of(setup), stores_of(setup), answers
        self.costs: CostCurve = calibrate(self.model).costs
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


@lru_cache(maxsize=64)
def _kept(request: Request) -> list[Answer]:
    """A place for the answer to a greedy request, which is the same every time."""
    return []


def _replayer(setup: Setup) -> Generator[Finding, None, Replayer]:
    asked = [setup.prompt] if setup.prompt else prompts.SAMPLES
    answers = []
    for number, prompt in enumerate(asked):
        request = setup.request(prompt, ("blend",), Settings(max_new_tokens=96))
        if not (kept := _kept(request)):
            message = "The model is writing the text to replay, once"
            run = yield from watch_race(request, message, (number, len(asked)))
            kept.append((run.header.prompt_ids, run.own.token_ids))
        answers.append(kept[0])
    return Replayer(setup, answers)


def cost(setup: Setup) -> Findings:
    """The cost of a pass by the size of its tree, and the speedup that follows from it."""
    from rest_demo.model.calibration import measure_costs

    replayer = yield from _replayer(setup)
    yield Finding(message="Timing passes of every size")
    costs = replayer.costs = measure_costs(replayer.model)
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
        "weights": f"{replayer.model.nbytes / 1e9:.1f} GB",
        "best_size": count(best, "guess", "guesses"),
        "best_speedup": times(speedups["blend", best]),
    }
    yield Finding(data, facts)


def datastore_size(setup: Setup) -> Findings:
    """Each datastore alone, from a small random part of it up to the whole."""
    replayer = yield from _replayer(setup)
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


def tree_size(setup: Setup) -> Findings:
    yield from _sweep(setup, {2**n: replace(PAPER, draft_tokens=2**n) for n in range(8)})


def suffix(setup: Setup) -> Findings:
    yield from _sweep(setup, {n: replace(PAPER, max_suffix=n, min_suffix=1) for n in SUFFIXES})


def _sweep(setup: Setup, settings: dict[int, Settings]) -> Findings:
    """Only drafters whose replay is exact: `blend` would lack its recycled guesses."""
    replayer = yield from _replayer(setup)
    for number, (x, setting) in enumerate(settings.items()):
        for name in ("rest", "lookup"):
            data = replayer.plot(name, x, replayer.total(name, setting).tokens_per_pass)
            yield Finding(data, message=f"Replaying {NAMES[name]}", progress=number / len(settings))
    yield Finding(data)


def temperature(setup: Setup) -> Findings:
    """Real races, since each temperature writes another text. Each point is the mean of two."""
    asked, points = prompts.SAMPLES[:2], list[tuple[float, float]]()
    for number, heat in enumerate(TEMPERATURES):
        speedups = []
        for seed, prompt in enumerate(asked):
            settings = Settings(max_new_tokens=40, temperature=heat, seed=seed)
            request = setup.request(prompt, ("blend", "plain"), settings)
            part = (number * len(asked) + seed, len(TEMPERATURES) * len(asked))
            message = f"Racing at temperature {heat:g}"
            run = yield from watch_race(request, message, part)
            speedups += [run.own.speedup] if run.own.speedup else []
        points += [(heat, round(sum(speedups) / len(speedups), 4))] if speedups else []
        tokens = count(request.settings.max_new_tokens, "token")
        data = {
            "basis": f"Each point is the mean of {len(asked)} real races of up to {tokens}.",
            "series": [{"name": "blend", "points": list(points)}],
        }
        yield Finding(data, message=message, progress=(number + 1) / len(TEMPERATURES))
    yield Finding(data)
