"""`rest_demo.replay`. It is apart from the rest of the API, which imports torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from rest_demo.base.arguments import takes
from rest_demo.base.errors import UserError
from rest_demo.base.settings import ModelChoice, Settings
from rest_demo.core.drafting.drafter import Drafter
from rest_demo.evaluation import offline
from rest_demo.evaluation.comparison import Comparison, Size, split_name
from rest_demo.evaluation.machine import as_measured, read_costs
from rest_demo.evaluation.measurement import Measurement
from rest_demo.evaluation.replay import Replay
from rest_demo.evaluation.reports.table import missing_choices
from rest_demo.evaluation.statistics import figures
from rest_demo.evaluation.workload import read_workload
from rest_demo.model.tokenizer import detokenize
from rest_demo.supply.datastores.catalog import Datastores, listed_datastores
from rest_demo.supply.drafters.files import drafter_name

File = str | PathLike[str]
DrafterLike = File | type[Drafter]
Rows = list[dict[str, Any]]
_PATH = str | PathLike | None


@dataclass(frozen=True)
class Replayed:
    """Three lists of rows, each of which `pandas.DataFrame` takes as it is."""

    summary: Rows  # a row for each drafter and size
    prompts: Rows = field(repr=False)  # a row for each answer of those
    steps: Rows = field(repr=False)  # a row for each pass after the prefill


@takes(model=_PATH, workload=_PATH, costs=_PATH, settings=Settings | None)
def replay(
    drafters: DrafterLike | Sequence[DrafterLike] = ("rest", "lookup", "blend"),
    workload: File | None = None,
    datastores: Datastores = None,
    settings: Settings | None = None,
    *,
    draft_tokens: Size | Sequence[Size] | None = None,
    baseline: str | type[Drafter] | None = None,
    model: File | None = None,
    costs: File | None = None,
    trust_remote_code: bool = False,
) -> Replayed:
    """Try drafters on recorded answers, with no model. `docs/replay.md` has an example.

    A drafter is a name, a `.py` file or a class. `workload` is a report of `bench --json` or a
    table of prompts and answers, and by default the shipped answers. `model` names the tokenizer.
    Speeds are projected from the workload's cost curve, or from that in the file `costs`.
    """
    sources = listed_datastores("replay", datastores)
    kinds: dict[str, type[Drafter]] = {}
    for name, kind in (_named(drafter, {}) for drafter in _listed(drafters)):
        if kinds.setdefault(name, kind) is not kind:
            raise UserError(f"Two drafters are named {name!r}. Set another `name` in one class.")
    if not kinds:
        raise UserError("Name at least one drafter.")
    if baseline is not None:
        drafter, size = split_name(baseline) if isinstance(baseline, str) else (baseline, "")
        name, kind = _named(drafter, kinds)
        kinds.setdefault(name, kind)
        baseline = name + size

    stored = read_workload(None if workload is None else Path(workload))
    machine = read_costs(Path(costs)) if costs else as_measured(stored)
    if settings:
        stored = offline.with_drafting(stored, settings)
        if draft_tokens is None and settings.draft_tokens != "auto":
            draft_tokens = settings.draft_tokens
    sizes = offline.tree_sizes(_listed(draft_tokens), stored, machine)
    comparison = Comparison(list(kinds), sizes, baseline)
    choice = ModelChoice(name=fspath(model) if model else None, trust_remote_code=trust_remote_code)
    setup = offline.Offline(stored, choice, sources)
    steps: Rows = []
    methods = setup.compare(
        comparison, kinds, machine, lambda replay: steps.extend(_step_rows(replay, setup.tokenizer))
    )
    summary = [_summary_row(method, methods, comparison) for method in methods]
    return Replayed(summary, [result.row() for own in methods.values() for result in own], steps)


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    if isinstance(given, np.ndarray | np.integer):
        given = given.tolist()
    is_single = isinstance(given, str | type) or not hasattr(given, "__iter__")
    return [given] if is_single else list(given)


def _named(drafter: DrafterLike, known: dict[str, type[Drafter]]) -> tuple[str, type[Drafter]]:
    if isinstance(drafter, type) and issubclass(drafter, Drafter):
        if drafter.uses_draft_model:
            raise UserError(f"{drafter.__name__} needs a draft model, and a replay has none.")
        return vars(drafter).get("name", drafter.__name__), drafter
    if not isinstance(drafter, str | PathLike):
        raise UserError(f"A drafter is a name, a file or a Drafter subclass, not {drafter!r:.60}.")
    name = drafter_name(fspath(drafter), warn)
    return name, known.get(name) or offline.replayable(name)


def _step_rows(replay: Replay, tokenizer: Any) -> Iterator[dict[str, Any]]:
    which = replay.measured().row()
    for number, step in enumerate(replay.steps[1:], 1):
        written = replay.case.token_ids[step.position : step.position + len(step.path) + 1]
        yield {key: which[key] for key in ("drafter", "draft_tokens", "id", "turn")} | {
            "step": number,
            "position": step.position,
            "match": step.match,
            "nodes": len(step.tree.nodes),
            "accepted": len(step.path),
            "tokens": len(written),
            "text": detokenize(tokenizer, written),
            "source": step.tree.nodes[step.path[0]].source if step.path else None,
            "draft_seconds": step.draft_seconds,
            "missing_choices": step.choices.count({}),
        }


def _summary_row(
    method: str, methods: dict[str, list[Measurement]], comparison: Comparison
) -> dict[str, Any]:
    measured = methods[method]
    found = figures(measured)
    row: dict[str, Any] = {"drafter": measured[0].drafter, "draft_tokens": measured[0].draft_tokens}
    row |= _ratio_columns(found, "")
    if comparison.baseline:
        row |= _ratio_columns(comparison.against_baseline(method, methods) or {}, "_ratio")
    if found["missing_choices"] > found["wanted_choices"] / 100:
        warn(missing_choices(method, found), stacklevel=5)
    counts = ("tokens", "nodes_per_step", "wanted_choices", "missing_choices")
    return row | {"prompts": len(measured)} | {key: found[key] for key in counts}


def _ratio_columns(found: dict[str, Any], suffix: str) -> dict[str, float | None]:
    columns: dict[str, float | None] = {}
    for key in ("tokens_per_pass", "speedup"):
        low, high = found.get(f"{key}_interval") or (None, None)
        name = key + suffix
        columns |= {name: found.get(key), f"{name}_low": low, f"{name}_high": high}
    return columns
