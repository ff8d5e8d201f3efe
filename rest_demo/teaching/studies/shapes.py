"""Depth or width: what each shape of a small tree would write, on the recorded answers.

A place in a tree is a digit for each level, which is the guess's rank among its siblings: "0" is
the likeliest first token, and "10" the likeliest token after the second likeliest. A shape is a
set of places. assets/teaching/shape.js replays the shape that a student builds in the same way.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

from rest_demo.base.settings import Settings
from rest_demo.core.drafting.blend import BlendDrafter
from rest_demo.core.drafting.drafter import Resources
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.replay import Trial, replay_all
from rest_demo.teaching.studies.answers import find_answers
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, count, marks
from rest_demo.teaching.studies.moments import wordy
from rest_demo.teaching.studies.running import labels, model_of, stores_of

NODES = 8
DEEP = ["0" * depth for depth in range(1, NODES + 1)]
WIDE = [str(rank) for rank in range(NODES)]
_SHOWN = 8  # tokens of the text before a step
_READABLE = 4  # a step is on show if the answer's next tokens, this many, are words
# Each step is there to show one thing. A rule scores the place that the answer went on to.
_RULES: tuple[Callable[[str], Any], ...] = (
    lambda place: (place.strip("0") == "", len(place)),  # depth pays
    lambda place: (place[:1] >= "2", len(place) == 1),  # width pays
    lambda place: (place[:1] == "1", min(len(place), 3)),  # it takes both
    lambda place: place == "",  # nothing helps
)

Guesser = Callable[[Sequence[int]], list[int]]  # the guesses after a branch, likeliest first


class _Retrieval(BlendDrafter):
    """Recycles nothing, since the tokens to recycle would depend on the earlier trees' shapes."""

    uses_choices = False


def shapes(setup: Setup, device: Device) -> Findings:
    written = yield from find_answers(setup, device, (), time_afresh=False)
    model, answers = model_of(setup), written.answers
    settings = Settings(draft_tokens=NODES)
    resources = Resources(settings, written.costs, stores_of(setup), model.vocabulary)
    places: dict[Case, list[str]] = {}
    for number, case in enumerate(answers):
        yield Finding(message="Ranking the guesses at every token", progress=number / len(answers))
        places[case] = right_places(resources, case)

    yield Finding(message="Trying every shape")
    texts = [_text(resources, kind, places) for kind in _easiest_and_hardest(places)]
    steps = _telling_steps(resources, places, partial(labels, model))
    yield Finding({"nodes": NODES, "texts": texts, "steps": steps}, conclude(texts[0], texts[-1]))


def _guessers(resources: Resources, case: Case) -> Iterator[tuple[int, Guesser]]:
    """For each position of the answer at which a pass can start, what would be guessed there."""
    drafter = _Retrieval(resources)
    drafter.start(list(case.prompt_ids))
    for position in range(1, len(case.token_ids)):
        text = case.text[: len(case.prompt_ids) + position]
        drafter.take_in(text)

        def guesses(branch: Sequence[int], text: list[int] = text) -> list[int]:
            end = len(text) + len(branch)
            forecast = drafter.forecast(drafter.tail([*text, *branch], end), end)
            return [token for _, token in forecast.chances]

        guesses(())  # it learns from what it guessed, so it must guess whether or not it is asked
        yield position, guesses


def right_places(resources: Resources, case: Case) -> list[str]:
    """For each of those positions, the deepest place whose guesses are what the answer wrote."""
    found = []
    for position, guesses in _guessers(resources, case):
        place, coming = "", case.token_ids[position:-1]  # the last token can only be a bonus token
        for depth, token in enumerate(coming):
            within_reach = guesses(coming[:depth])[: NODES - _cost(place)]
            if token not in within_reach:
                break
            place += str(within_reach.index(token))
        found.append(place)
    return found


def _cost(place: str) -> int:
    """The nodes of the smallest tree that has this place: its path, and their likelier siblings."""
    return sum(int(rank) + 1 for rank in place)


def tokens_per_pass(shape: Collection[str], answers: Sequence[Sequence[str]]) -> float:
    """A replay in which every tree has this shape. `answers` holds each one's `right_places`."""
    passes = 0
    for places in answers:
        position = 0
        while position < len(places):
            kept = places[position]
            while kept and kept not in shape:
                kept = kept[:-1]
            position += len(kept) + 1
            passes += 1
    return sum(map(len, answers)) / passes if passes else 1.0


def every_shape(nodes: int, parent: str = "", rank: int = 0) -> Iterator[frozenset[str]]:
    """All ways to spend `nodes` under `parent`, on its children from this `rank` on."""
    if not nodes:
        yield frozenset()
    place = f"{parent}{rank}"
    for deeper in range(nodes):
        for below in every_shape(deeper, place):
            for beside in every_shape(nodes - 1 - deeper, parent, rank + 1):
                yield below | beside | {place}


def _easiest_and_hardest(places: dict[Case, list[str]]) -> list[str]:
    """Of the answers' categories, by how well a single branch does."""

    def ease(kind: str) -> float:
        return tokens_per_pass(DEEP, [places[case] for case in places if case.category == kind])

    ranked = sorted(dict.fromkeys(case.category for case in places), key=ease)
    return list(dict.fromkeys([ranked[-1], ranked[0]]))


def _text(resources: Resources, kind: str, places: dict[Case, list[str]]) -> dict[str, Any]:
    cases = [case for case in places if case.category == kind]
    answers = [places[case] for case in cases]
    best = max(every_shape(NODES), key=lambda shape: tokens_per_pass(shape, answers))
    fixed = {"deep": DEEP, "wide": WIDE, "best": best}
    replays = replay_all([Trial(_Retrieval, resources)], cases)
    passes = sum(len(replay.steps) - 1 for replay in replays)
    return {
        "name": kind,
        "answers": answers,
        "best": sorted(best),
        "tokens_per_pass": {
            **{name: round(tokens_per_pass(shape, answers), 4) for name, shape in fixed.items()},
            "afresh": round(sum(map(len, answers)) / passes, 4) if passes else 1.0,
        },
    }


def _telling_steps(
    resources: Resources,
    places: dict[Case, list[str]],
    spell: Callable[[Sequence[int]], list[str]],
) -> list[dict[str, Any]]:
    def around(case: Case, position: int) -> tuple[list[str], list[str]]:
        before = case.token_ids[max(0, position - _SHOWN) : position]
        return spell(before), spell(case.token_ids[position : position + NODES + 1])

    def readable(case: Case, position: int) -> float:
        before, coming = around(case, position)
        return wordy([*before[-_READABLE:], *coming[:_READABLE]])

    left = {(case, at): place for case in places for at, place in enumerate(places[case], 1)}
    steps = []
    for rule in _RULES[: len(left)]:
        case, position = max(left, key=lambda step: (rule(left[step]), readable(*step)))
        guesses = next(found for at, found in _guessers(resources, case) if at == position)
        tree = dict(_every_guess(guesses))
        before, coming = around(case, position)
        steps.append(
            {
                "before": before,
                "coming": coming,
                "right": left.pop((case, position)),
                "guesses": dict(zip(tree, spell(list(tree.values())), strict=True)),
            }
        )
    return steps


def _every_guess(
    guesses: Guesser, parent: str = "", branch: tuple[int, ...] = ()
) -> Iterator[tuple[str, int]]:
    """The token at every place that some shape has."""
    if room := NODES - _cost(parent):
        for rank, token in enumerate(guesses(branch)[:room]):
            yield f"{parent}{rank}", token
            yield from _every_guess(guesses, f"{parent}{rank}", (*branch, token))


def conclude(easy: dict[str, Any], hard: dict[str, Any]) -> dict[str, str]:
    def shown(text: dict[str, Any], shape: str) -> str:
        return f"{text['tokens_per_pass'][shape]:.2f}"

    def sentence(text: dict[str, Any]) -> str:
        depth = count(max(map(len, text["best"])), "token")
        return (
            f"On {text['name']}, one branch gives {shown(text, 'deep')} tokens per pass, and "
            f"eight rivals give {shown(text, 'wide')}. The best shape there is {depth} deep."
        )

    deep, wide = float(shown(hard, "deep")), float(shown(hard, "wide"))
    better = "same" if deep == wide else "deep" if deep > wide else "wide"
    return marks("hard_wants", ("deep", "wide", "same"), better) | {
        "easy": easy["name"],
        "hard": hard["name"],
        "easy_explained": sentence(easy),
        "hard_explained": sentence(hard),
    }
