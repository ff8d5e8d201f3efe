"""A study is a generator from a `Setup` to `Finding`s. Its last finding, saved, is a recording."""

import json
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.paths import ASSETS
from rest_demo.base.settings import ModelChoice, Request, Settings

RECORDINGS = ASSETS / "recordings"


@dataclass(frozen=True)
class Setup:
    """What a study runs on. Names and paths only, so that it can be pickled."""

    model: ModelChoice = ModelChoice()
    datastores: tuple[str, ...] | None = None
    prompt: str = ""  # in place of the study's own
    tokens: int | None = None  # for each answer, in place of the study's own number
    token_limit: int = 1024
    seed: int = 0
    recordings: Path = RECORDINGS
    workload: Path | None = None  # for experiments to replay, in place of the shipped answers
    drafters: tuple[str, ...] = ()  # to compare, in place of those that come with the product

    def length(self, usual: int) -> int:
        """The most tokens in an answer, for a study that would ask for `usual`."""
        return min(self.tokens or usual, self.token_limit)

    def request(self, prompt: str, drafters: tuple[str, ...], settings: Settings) -> Request:
        tokens = self.length(settings.max_new_tokens)
        settings = replace(settings, max_new_tokens=tokens, seed=self.seed + settings.seed)
        return Request(self.prompt or prompt, settings, drafters, self.datastores, self.model)


@dataclass(frozen=True)
class Finding:
    """All that a study has found so far. A later one with no data leaves the data as it was."""

    data: dict[str, Any] | None = None  # for a figure to draw
    facts: dict[str, str] = field(default_factory=dict)  # for a lesson to quote, once it is done
    message: str = ""  # what is under way; empty once it is done
    progress: float | None = None  # from 0 to 1
    origin: dict[str, Any] = field(default_factory=dict)  # the model, the hardware and the time


Findings = Generator[Finding, None, None]


def read_recording(name: str, folder: Path = RECORDINGS) -> Finding:
    path = folder / f"{name}.json"
    try:
        stored = json.loads(path.read_bytes())
        return Finding(stored["data"], stored["facts"], origin=stored["origin"])
    except (OSError, ValueError, TypeError, KeyError):
        raise UserError(
            f"The recording {path} is missing or damaged. `rest-demo record` makes it."
        ) from None


def marks(question: str, choices: Sequence[str], right: str | None) -> dict[str, str]:
    """Facts that tick a choice's box in a lesson, as in `- [{{losses.worst_is_hot}}]`."""
    return {f"{question}_{choice}": "x" if choice == right else "" for choice in choices}


def times(ratio: float | None) -> str:
    return "–" if ratio is None else f"{ratio:.2f}×"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.1f}\N{NO-BREAK SPACE}ms"


def shown_ratio(seconds: float, other: float) -> float:
    """The ratio of two times as `milliseconds` shows them, so that a reader can check it."""
    return round(seconds * 1000, 1) / round(other * 1000, 1)


def step_cost(tokens_per_pass: float, speedup: float) -> str:
    """In plain steps, with enough digits that a reader's division gives the speedup as shown."""
    tokens, shown = round(tokens_per_pass, 2), max(round(speedup, 2), 0.01)
    exact, as_shown = tokens_per_pass / speedup, tokens / shown
    costs = [f"{cost:.{digits}f}" for digits in (2, 3, 4) for cost in (exact, as_shown)]
    dividing = (cost for cost in costs if abs(tokens / float(cost) - shown) < 0.0049)
    return next(dividing, costs[-1])


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
