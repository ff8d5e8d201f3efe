"""Tables and phrases that the reports share, in the terminal and in HTML."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rest_demo.core.drafting.registry import DRAFTERS, methods


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    caption: str = ""


def label_of(name: str) -> str:
    return methods([name])[name].label if name in DRAFTERS else name


def with_interval(figures: Mapping[str, Any], key: str, unit: str = "") -> str:
    if figures[key] is None:
        return "–"
    low, high = (f"{end:.2f}" for end in figures[f"{key}_interval"] or (0, 0))
    return f"{figures[key]:.2f}{unit}" + (f" ({low}–{high})" if low != high else "")


def projected_for(projection: Mapping[str, Any]) -> str:
    """A sentence on `Machine.described`."""
    source = "as measured" if projection["costs_are_measured"] else "by the card's data sheet"
    drafting = "takes as long as it did in the replay"
    if projection["draft_seconds"] is not None:
        drafting = f"is assumed to add {1000 * projection['draft_seconds']:g} ms to each pass"
    return (
        f"{projection['machine']}. A plain pass takes {1000 * projection['plain_pass_seconds']:.1f}"
        f" ms {source}, and drafting {drafting}."
    )


def missing_choices(name: str, figures: Mapping[str, Any]) -> str:
    missing, wanted = figures["missing_choices"], figures["wanted_choices"]
    return (
        f"{name} lacked {missing:,} of the {wanted:,} rows of the model's top choices "
        f"({100 * missing / wanted:.3g}%), so its figures may be low."
    )
