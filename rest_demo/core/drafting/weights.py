"""The fitted numbers that turn a guess's features into its chance of being accepted.

None of them refers to a particular token. `scripts/fitting/fit_weights.py` fits them.
"""

import json
from collections.abc import Sequence
from functools import cache
from math import exp
from operator import mul
from pathlib import Path
from typing import Any

WEIGHTS = Path(__file__).with_name("weights.json")
TEMPERATURE_LIMIT = 1.5  # the weights were fitted at temperatures up to 1

Features = tuple[float, ...]
Weights = dict[str, Any]  # one drafter's part of the file


@cache
def fitted(name: str) -> Any:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))[name]


def mass(weights: Sequence[float], features: Features) -> float:
    return exp(sum(map(mul, weights, features)))


def chances(
    weights: Sequence[float], candidates: dict[int, Features], unseen: float = 1.0
) -> list[tuple[float, int]]:
    """(chance, token), the likeliest first. `unseen` is the mass of all other tokens."""
    masses = [mass(weights, features) for features in candidates.values()]
    total = unseen + sum(masses)
    return sorted(zip([part / total for part in masses], candidates, strict=True), reverse=True)
