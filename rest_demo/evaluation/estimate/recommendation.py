"""Whether to use speculative decoding, and which method: decided by the speedups alone."""

from collections.abc import Mapping
from typing import Any

CLEAR_GAIN = 1.2  # the whole interval must be above this for a yes
SOME_GAIN = 1.1  # below this, the gain is not worth another moving part
FEWEST_CONVERSATIONS = 10
_NEARLY_BEST = 0.95  # context alone is preferred this close to the best, since it keeps no data


def recommend(
    methods: Mapping[str, Any], conversations: int, doubt: str | None = None
) -> dict[str, str | None]:
    """`method` names the best drafter, even if the verdict is that it is not worth having.

    `doubt` says why the replayed text may not be what the model wrote.
    """
    if doubt:
        return _advice("undecided", None, "No verdict: the logs may be misread", doubt)
    speedups = {
        name: method["projected_speedup"] for name, method in methods.items() if name != "plain"
    }
    if not speedups:
        reason = "Only plain decoding was replayed. Name a drafter too."
        return _advice("undecided", None, "Nothing to recommend", reason)
    best = fastest = max(speedups, key=speedups.__getitem__)
    verdict = _verdict(methods[fastest])
    is_close = speedups.get("lookup", 0) >= _NEARLY_BEST * speedups[fastest]
    if is_close and _verdict(methods["lookup"]) == verdict != "no":
        best = "lookup"

    label = methods[best]["label"]
    reason = f"{label} is projected to write answers {speedups[best]:.2f} times as fast "
    reason += "as plain decoding"
    if interval := methods[best]["projected_speedup_interval"]:
        reason += " (95% interval: {:.2f} to {:.2f})".format(*interval)
    reason += "."
    if best != fastest:
        other = methods[fastest]["label"]
        reason += f" That is close to {other} ({speedups[fastest]:.2f}), and needs no datastore."
    if conversations < FEWEST_CONVERSATIONS:
        verdict = "undecided"
    headline, more = {
        "yes": (f"Yes: try {label}", "Confirm it with a live trial."),
        "maybe": (
            f"Maybe: {label} gains a little",
            f"The true speedup may be under {CLEAR_GAIN}, so try it only if speed matters a lot.",
        ),
        "no": (
            "No: keep plain decoding",
            f"No method does better, and a speedup under {SOME_GAIN} is not worth the trouble.",
        ),
        "undecided": (
            "Too few conversations to decide",
            f"But a verdict needs {FEWEST_CONVERSATIONS} test conversations, and there were only "
            f"{conversations}.",
        ),
    }[verdict]
    return _advice(verdict, best, headline, f"{reason} {more}")


def _advice(verdict: str, method: str | None, headline: str, reason: str) -> dict[str, str | None]:
    return {"verdict": verdict, "method": method, "headline": headline, "reason": reason}


def _verdict(figures: Mapping[str, Any]) -> str:
    if figures["projected_speedup"] < SOME_GAIN:
        return "no"
    interval = figures["projected_speedup_interval"]
    return "yes" if interval and interval[0] >= CLEAR_GAIN else "maybe"
