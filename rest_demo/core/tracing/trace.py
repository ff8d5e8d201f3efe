"""A trace: a run's records as one JSON object, enough to redraw everything with no server."""

import math
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from rest_demo.base.arguments import expect, takes
from rest_demo.base.errors import UserError
from rest_demo.base.settings import Settings
from rest_demo.core.records import Header, Record, Step
from rest_demo.core.tracing.run import Run

FORMAT, VERSION = "rest-demo-trace", 1
_ALWAYS = ("nodes", "matches")  # kept even when empty, so that a reader can count them


def to_json(value: Any) -> Any:
    """A record as plain data. An optional field that is empty is left out."""
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    if isinstance(value, tuple | list):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, Settings):
        # `thinking` is optional in format 1, so a trace that lacks it stays as it was stored.
        listed = vars(value) | {"stop": list(value.stop)}
        return dict(item for item in listed.items() if item != ("thinking", "auto"))
    if not is_dataclass(value):
        return value
    return {
        field.name: to_json(item)
        for field in fields(value)
        if (item := getattr(value, field.name)) != field.default or field.name in _ALWAYS
    }


@takes(records=Iterable)
def build_trace(records: Iterable[Record]) -> dict[str, Any]:
    """The trace to save or pass on. It quotes a private datastore only around the guesses.

    A run that was stopped has no `Result`, and so no `lanes` and no `finish_reason`.
    """
    records = list(records)
    expect("build_trace", "records", records, Record)
    if not any(isinstance(record, Header) for record in records):
        raise UserError("These records have no Header. Give all that one run yielded, in a list.")
    return _trace(_shareable(Run.of(records)))


def whole_trace(records: Iterable[Record]) -> dict[str, Any]:
    """The trace with every row of the Match panel, for the page of whoever ran it."""
    return _trace(Run.of(records))


def _trace(run: Run) -> dict[str, Any]:
    own, result = run.steps(), run.lanes.get(run.header.drafters[0])
    text = answer = ""
    for step in own:
        text += step.text
        answer = "".join(step.pieces[step.thinking :]) if step.thinking else answer + step.text
    return {
        "format": FORMAT,
        "version": VERSION,
        **to_json(run.header),
        "token_ids": list(result.token_ids if result else (t for s in own for t in s.tokens)),
        "text": text,
        **({"answer": answer} if answer != text else {}),  # what a next turn's history holds
        "finish_reason": result.finish_reason if result else None,
        "lanes": to_json(run.lanes),
        "steps": to_json(run.all_steps),
    }


def _shareable(run: Run) -> Run:
    """The rows around a match may quote any document, so drop those of a private datastore.

    assets/player/trace/privacy.js does the same for a run that is saved from the page.
    """
    private = {store.name for store in run.header.datastores if store.private}
    quoted = {number for step in run.all_steps for node in step.nodes for number in node.passages}

    def trimmed(step: Step) -> Step:
        matches = (replace(m, rows=()) if m.source in private else m for m in step.matches)
        passages = (p for p in step.passages if p.source not in private or p.id in quoted)
        return replace(step, matches=tuple(matches), passages=tuple(passages))

    return replace(run, all_steps=tuple(map(trimmed, run.all_steps)))
