"""Retrieval and a draft model, on a text that is copied and on one that is new."""

from collections.abc import Sequence
from typing import Any

from rest_demo.base.settings import Settings
from rest_demo.teaching.studies import compare, prompts
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, marks
from rest_demo.teaching.studies.running import watch_race

_TEXTS = {"Copying a note": prompts.EDIT, "Inventing a story": prompts.STORY}
_SETTINGS = Settings(max_new_tokens=56)
_EVEN = 5  # falls that are fewer percentage points apart than this count as alike
_CHOICES = ("retrieval", "model", "neither")

Pair = Sequence[float]  # tokens per pass when copying, and when inventing


def texts(setup: Setup, device: Device) -> Findings:
    lanes = len(_TEXTS) * compare.lanes(("blend", "model", "plain"))
    passes = lanes * setup.length(_SETTINGS.max_new_tokens)
    yield from device.run(_race_texts, setup, passes=passes)


def _race_texts(setup: Setup) -> Findings:
    yield Finding(message="Looking for a draft model")
    draft_model, _ = compare.find_draft_model(setup)
    names = ("blend", "model") if draft_model else ("blend",)
    groups: list[dict[str, Any]] = []
    per_pass: dict[str, list[float]] = {name: [] for name in names}
    for number, (title, prompt) in enumerate(_TEXTS.items()):
        request = setup.request(prompt, (*names, "plain"), _SETTINGS)
        run = yield from watch_race(request, title, (number, len(_TEXTS)))
        groups.append({"name": title, "lanes": [compare.lane_of(run, name) for name in names]})
        for name in names:
            per_pass[name].append(run.lanes[name].tokens_per_pass)
    yield Finding({"texts": groups}, conclude(per_pass["blend"], per_pass.get("model")))


def conclude(retrieval: Pair, model: Pair | None) -> dict[str, str]:
    ours = f"From copying to inventing, retrieval {_change(retrieval)} tokens per pass"
    if not model:
        conclusion = f"{ours}. This server has no draft model to compare it with."
        return marks("falls_more", _CHOICES, None) | {"conclusion": conclusion}
    lead = _fall(retrieval) - _fall(model)
    worse = "neither" if abs(lead) < _EVEN else "retrieval" if lead > 0 else "model"
    causes = {
        "retrieval": "Retrieval lost more, because it can only repeat text that it has seen.",
        "model": "The draft model lost more, because a story can go many ways.",
        "neither": "That is too close to call from one pair of texts.",
    }
    conclusion = f"{ours}. The draft model {_change(model)}. {causes[worse]}"
    return marks("falls_more", _CHOICES, worse) | {"conclusion": conclusion}


def _fall(pair: Pair) -> int:
    """In percent, from the figures as they are shown."""
    return round(100 * (1 - round(pair[1], 2) / round(pair[0], 2)))


def _change(pair: Pair) -> str:
    fall = _fall(pair)
    return f"{'rose' if fall < 0 else 'fell'} {abs(fall)}%, from {pair[0]:.2f} to {pair[1]:.2f}"
