"""The figures of a benchmark's report, live or replayed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from rest_demo.evaluation.comparison import Comparison
from rest_demo.evaluation.measurement import Measurement
from rest_demo.evaluation.statistics import figures, grouped
from rest_demo.evaluation.workload import FORMAT

_BANDS = (0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95)


def summarise(methods: Mapping[str, list[Measurement]], comparison: Comparison) -> dict[str, Any]:
    summaries = {}
    for name, measured in methods.items():
        categories = grouped(measured, "category")
        summaries[name] = {
            "drafter": measured[0].drafter,
            "draft_tokens": measured[0].draft_tokens,
            **_figures(measured),
            "paired": comparison.against_baseline(name, methods),
            "estimates": _estimates(measured),
            "categories": {category: _figures(own) for category, own in categories.items()},
        }
    rows = [result.row() for measured in methods.values() for result in measured]
    return {"format": FORMAT, "version": 1, "methods": summaries, "rows": rows}


def _figures(measured: Sequence[Measurement]) -> dict[str, Any]:
    found = figures(measured)
    tokens, passes = found["tokens"], sum(result.passes for result in measured)
    seconds = sum(result.seconds.total for result in measured)
    verdicts = Counter(result.verdict for result in measured if result.verdict)
    firsts = [result.first_token_seconds for result in measured if result.first_token_seconds]
    copied = sum(result.copied_tokens for result in measured)
    sources = sum((Counter(result.sources) for result in measured), Counter())
    return found | {
        "prompts": len(measured),
        "identical": verdicts["identical"] if verdicts else None,
        "verdicts": dict(verdicts),
        "tokens_per_second": tokens / seconds if found["speedup"] else None,
        "end_to_end_speedup": _speedup([result.end_to_end for result in measured]),
        "copied_share": copied / max(tokens, 1) if firsts else None,
        "uncopied_speedup": _speedup([result.uncopied for result in measured]),
        "first_token_seconds": fmean(firsts) if firsts else None,
        "seconds_per_step": {
            stage: sum(getattr(result.seconds, stage) for result in measured) / max(passes, 1)
            for stage in ("draft", "verify", "commit")
        },
        "accepted_by_source": dict(sources.most_common()),
        "peak_memory_bytes": max(result.memory_bytes or 0 for result in measured) or None,
    }


def _speedup(pairs: Sequence[tuple[float, float]]) -> float | None:
    plain, ours = map(sum, zip(*pairs, strict=True))
    return plain / ours if ours else None


def _estimates(measured: Sequence[Measurement]) -> list[dict[str, float]]:
    """Nodes in bands of estimated chance, and the share of each band that was accepted."""
    guesses = np.array([guess for result in measured for guess in result.guesses]).reshape(-1, 2)
    bands = np.digitize(guesses[:, 0], _BANDS)
    banded = (guesses[bands == band].T for band in np.unique(bands))
    return [
        {"nodes": len(kept), "estimated": float(chances.mean()), "accepted": float(kept.mean())}
        for chances, kept in banded
    ]
