"""What the curves of analyses.py show, as facts for a lesson."""

from collections.abc import Sequence
from math import log10
from typing import Any

from rest_demo.teaching.studies.finding import count, marks

_EVEN = 0.02  # tokens per pass: a smaller difference counts as none
_WINNERS = ("own", "packages", "neither")
_GROWTHS = ("multiplies", "adds", "stalls")

Size = dict[str, Any]  # a point of a curve: its `tokens`, and its `value` in tokens per pass


def conclude(own: Sequence[Size], packages: Sequence[Size]) -> dict[str, str]:
    """Each curve's sizes rise. The two are compared at the largest size that both have."""
    pairs = [
        (size, other) for size in own for other in packages if size["tokens"] == other["tokens"]
    ]
    ours, theirs = pairs[-1] if pairs else (own[-1], packages[-1])
    lead = round(round(ours["value"], 2) - round(theirs["value"], 2), 2)
    winner = "neither" if abs(lead) < _EVEN else "own" if lead > 0 else "packages"

    first, last = own[0], own[-1]
    tenfolds = log10(last["tokens"] / first["tokens"]) or 1.0
    gain = (last["value"] - first["value"]) / tenfolds
    growth = "stalls" if gain < _EVEN else "multiplies" if gain >= first["value"] else "adds"
    return {
        **marks("winner_is", _WINNERS, winner),
        **marks("tenfold", _GROWTHS, growth),
        "compared": f"{_size(ours)} of the model’s own text give {ours['value']:.2f} tokens per "
        f"pass, and {_size(theirs)} of people’s code give {theirs['value']:.2f}.",
        "growth": f"From {_size(first)} of the model’s own text to {_size(last)}, tokens per pass "
        f"went from {first['value']:.2f} to {last['value']:.2f}: {gain:+.2f} for each tenfold.",
    }


def _size(size: Size) -> str:
    return count(size["tokens"], "token")
