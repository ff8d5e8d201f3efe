"""Turning one knob at a time. Greedy answers are replayed with no model, so they can be many."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rest_demo.base.settings import Settings
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.evaluation.machine import Machine
from rest_demo.evaluation.replay import Trial, replay_all
from rest_demo.evaluation.reports.table import label_of
from rest_demo.evaluation.statistics import figures
from rest_demo.teaching.studies import prompts
from rest_demo.teaching.studies.answers import Written, find_answers, resources_of
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import (
    Finding,
    Findings,
    Setup,
    count,
    marks,
    milliseconds,
    shown_ratio,
    times,
)
from rest_demo.teaching.studies.running import (
    documents_of,
    model_of,
    stores_of,
    take_tokens,
    watch_race,
)

TREE_SIZES = (1, 2, 4, 7, 11, 16, 31, 63)  # of which `cost` takes those that were timed
DOUBLINGS = (1, 2, 4, 8, 16, 32, 64)
SUFFIXES = (1, 2, 3, 4, 8, 16)
SHARES = (1 / 256, 1 / 64, 1 / 16, 1 / 4)
TEMPERATURES = (0.0, 0.5, 1.0, 1.5, 2.0)
TEMPERATURE_RACES = len(TEMPERATURES) * len(prompts.SAMPLES)
PAPER = Settings(draft_tokens=64)
_SMALL = Settings(max_new_tokens=80, draft_tokens=4, min_suffix=1)
_LARGEST_BLEND = 16  # the model's top choices are recorded for trees up to this size
_MOST_MISSING = 0.1  # a point whose replay lacked a larger share of those choices is too low
_FEW_TOKENS = 1000  # on less text than this, a curve is mostly luck
_COST_SWEEP = {size: Settings(draft_tokens=size) for size in TREE_SIZES}
_SIZE_SWEEP = {size: Settings(draft_tokens=size) for size in DOUBLINGS}
_SUFFIX_SWEEP = {length: replace(_SMALL, max_suffix=length) for length in SUFFIXES}


class Point(NamedTuple):
    x: float
    y: float
    missing: float  # the share of the choices to recycle that the replay lacked


class Replayer:
    """Tries drafters on the answers, and gathers the points of a plot."""

    def __init__(self, setup: Setup, written: Written) -> None:
        self.model, self.stores = model_of(setup), stores_of(setup)
        self._setup, self._written, self.costs = setup, written, written.costs
        self._series: dict[str, list[Point]] = {}

    def figures(
        self, name: str, settings: Settings, stores: Sequence[Datastore] = ()
    ) -> dict[str, Any]:
        trial = Trial(DRAFTERS[name], resources_of(self._setup, settings, self.costs, stores))
        measured = [replay.measured() for replay in replay_all([trial], self._written.answers)]
        return figures(Machine("this device", self.costs, None).project(measured))

    def plot(self, series: str, x: float, found: dict[str, Any], y: str) -> dict[str, Any]:
        """Add the figure that is named `y` as a point, and return the whole plot's data."""
        missing = found["missing_choices"] / max(found["wanted_choices"], 1)
        # An answer of one token has no pass, and so no speedup.
        self._series.setdefault(series, []).append(Point(x, round(found[y] or 1.0, 4), missing))
        shown = {name: trusted(points) for name, points in self._series.items()}
        answers, author = self._written.answers, self._written.author
        tokens = sum(len(case.token_ids) for case in answers)
        kind = "greedy answer" if self._written.greedy else "sampled answer"
        basis = f"Replayed on {count(len(answers), kind)} of {author}, {_in_all(tokens)}"
        lacked = max((point.missing for point in shown.get("blend", ())), default=0)
        if lacked >= 0.005:
            basis += f" The line for “{label_of('blend')}” may be too low: it reuses the model’s "
            basis += f"earlier predictions, and up to {lacked:.0%} of those were not recorded."
        return {
            "basis": basis,
            "tokens": tokens,
            "series": [
                {"name": name, "points": [(x, y) for x, y, _ in points]}
                for name, points in shown.items()
            ],
        }


def trusted(points: list[Point]) -> list[Point]:
    """The points whose replay was nearly exact. If there are none, all points are kept."""
    return [point for point in points if point.missing <= _MOST_MISSING] or points


def _in_all(tokens: int) -> str:
    warning = " That is too few to trust a small difference." if tokens < _FEW_TOKENS else ""
    return f"{count(tokens, 'token')} in all.{warning}"


def _replayer(
    setup: Setup, device: Device, tried: Iterable[Settings] = (), time_afresh: bool = False
) -> Generator[Finding, None, Replayer]:
    blends = [settings for settings in tried if "blend" in _drafters(settings)]
    return Replayer(setup, (yield from find_answers(setup, device, blends, time_afresh)))


def _drafters(settings: Settings) -> tuple[str, ...]:
    small = int(settings.draft_tokens) <= _LARGEST_BLEND
    return ("blend", "rest", "lookup") if small else ("rest", "lookup")


def blend_settings() -> list[Settings]:
    """Every setting at which a plot replays `blend`. The shipped choices are recorded for these."""
    swept = [*_COST_SWEEP.values(), *_SIZE_SWEEP.values(), *_SUFFIX_SWEEP.values()]
    return [settings for settings in dict.fromkeys(swept) if "blend" in _drafters(settings)]


def cost(setup: Setup, device: Device) -> Findings:
    """The cost of a pass by the size of its tree, and the speedup that follows from it."""
    replayer = yield from _replayer(setup, device, _COST_SWEEP.values(), time_afresh=True)
    costs = replayer.costs
    sizes = [size for size in TREE_SIZES if size <= costs.nodes[-1]]
    curve: dict[str, Any] = {
        "measured": list(zip(costs.nodes, costs.measured, strict=True)),
        "seconds": costs.seconds[: sizes[-1] + 1],
    }
    for number, size in enumerate(sizes):
        for name in _drafters(_COST_SWEEP[size])[:-1]:  # all but `lookup`
            found = replayer.figures(name, _COST_SWEEP[size])
            data = curve | replayer.plot(name, size, found, "speedup")
            yield Finding(data, message="Replaying each size", progress=number / len(sizes))
    facts = eight_tokens(costs.seconds[0], costs.seconds[7])
    facts |= best_size(data["series"][0]["points"])
    facts["weights"] = f"{replayer.model.streamed_bytes / 1e9:.1f}\N{NO-BREAK SPACE}GB"
    yield Finding(data, facts)


def best_size(points: Sequence[Sequence[float]]) -> dict[str, str]:
    """From (guesses, speedup) points. A line that ends at its highest has shown no best size."""
    guesses, speedup = max(points, key=lambda point: point[1])
    size, gain = count(int(guesses), "guess", "guesses"), times(speedup)
    if speedup <= 1:
        size, gain = "0 guesses", times(1)
        sentence = "No size pays here: plain decoding beats every size that was tried."
    elif guesses == points[-1][0]:
        sentence = f"The largest tree tried, with {size}, gives {gain}. The line is still rising."
        size, gain = f"{size} or more", f"{gain} or more"
    else:
        sentence = f"The speedup is highest with {size}: {gain}."
    return {"best": sentence, "best_size": size, "best_speedup": gain}


def eight_tokens(single: float, eight: float) -> dict[str, str]:
    """The facts that follow from the seconds of a pass over one token, and of one over eight."""
    ratio = round(shown_ratio(eight, single), 2)
    band = "double" if ratio <= 2 else "quadruple" if ratio <= 4 else "more"
    causes = {
        "double": "Here the fetching takes so long that it hides most of the extra arithmetic.",
        "quadruple": "Here the fetching hides only a part of the extra arithmetic.",
        "more": "Here the arithmetic takes longer than the fetching, so guesses are costly.",
    }
    return marks("eight_takes", list(causes), band) | {
        "one_time": milliseconds(single),
        "eight_time": milliseconds(eight),
        "eight_cost": times(ratio),
        "eight_explained": causes[band],
    }


def datastore_size(setup: Setup, device: Device) -> Findings:
    """Each datastore alone, from a small random part of it up to the whole."""
    replayer = yield from _replayer(setup, device)
    for number, store in enumerate(replayer.stores):
        documents = documents_of(store)
        total = sum(map(len, documents))
        for place, share in enumerate((*SHARES, 1)):
            part = store
            if share < 1:
                tokens = take_tokens(iter(documents), max(1, round(share * total)))
                part = Datastore.from_token_lists(store.name, tokens, replayer.model.vocabulary)
            found = replayer.figures("rest", PAPER, [part])
            data = replayer.plot(store.name, part.tokens, found, "tokens_per_pass")
            progress = (number + place / (len(SHARES) + 1)) / len(replayer.stores)
            yield Finding(data, message=f"Indexing parts of {store.name}", progress=progress)
    yield Finding(data)


def tree_size(setup: Setup, device: Device) -> Findings:
    yield from _sweep(setup, device, _SIZE_SWEEP)


def suffix(setup: Setup, device: Device) -> Findings:
    yield from _sweep(setup, device, _SUFFIX_SWEEP)


def _sweep(setup: Setup, device: Device, settings: dict[int, Settings]) -> Findings:
    replayer = yield from _replayer(setup, device, settings.values())
    for number, (x, setting) in enumerate(settings.items()):
        for name in _drafters(setting):
            found = replayer.figures(name, setting)
            data = replayer.plot(name, x, found, "tokens_per_pass")
            yield Finding(
                data, message=f"Replaying {label_of(name)}", progress=number / len(settings)
            )
    yield Finding(data)


def temperature(setup: Setup, device: Device) -> Findings:
    """Real runs, since each temperature writes another text."""
    passes = TEMPERATURE_RACES * setup.length(_SMALL.max_new_tokens)
    yield from device.run(_run_temperatures, setup, passes=passes)


def _run_temperatures(setup: Setup) -> Findings:
    asked, points, written = prompts.SAMPLES, list[tuple[float, float]](), 0
    for number, value in enumerate(TEMPERATURES):
        steps = []
        for seed, prompt in enumerate(asked):
            settings = replace(_SMALL, temperature=value, seed=seed)
            request = setup.request(prompt, ("blend",), settings)
            part = (number * len(asked) + seed, TEMPERATURE_RACES)
            message = f"Writing at temperature {value:g}"
            run = yield from watch_race(request, message, part)
            steps += run.steps()[1:]  # the prefill guesses nothing
        tokens = sum(len(step.tokens) for step in steps)
        points.append((value, round(tokens / len(steps), 4) if steps else 1.0))
        written += tokens
        data = {
            "basis": f"{len(asked)} real runs for each point, {_in_all(written)}",
            "tokens": written,
            "series": [{"name": "blend", "points": list(points)}],
        }
        yield Finding(data, message=message, progress=(number + 1) / len(TEMPERATURES))
    yield Finding(data)
