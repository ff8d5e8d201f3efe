"""Reading a stored trace back into records."""

import json
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from rest_demo.base.arguments import takes
from rest_demo.base.errors import UserError
from rest_demo.core.records import Header, Record, Result, Step
from rest_demo.core.tracing.trace import FORMAT, VERSION

MAX_BYTES = 256 * 2**20


@takes(path=str | PathLike)
def read_trace(path: str | Path) -> list[Record]:
    """The records of a stored trace. Raises `UserError` for a damaged or foreign file."""
    from pydantic import ValidationError

    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES // 2**20} MB, the most for a trace.")
        trace = json.loads(Path(path).read_bytes())  # finds UTF-16 and a BOM itself
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise UserError(f"{path} is not whole JSON. Export the trace again.") from None
    if not isinstance(trace, dict) or trace.get("format") != FORMAT:
        raise UserError(f"{path} is not a trace. `rest-demo generate --json` writes one.")
    if trace.get("version") != VERSION:
        raise UserError(
            f"{path} has trace format {trace.get('version')!r:.20}, and this version reads "
            f"{VERSION}. Upgrade rest-demo."
        )
    try:
        parts = (trace, trace.get("steps"), trace)
        header, steps, result = validator().validate_python(parts)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"][1:]))
        where = f"steps.{where}" if problem["loc"][0] == 1 else where
        raise UserError(f"{path} is damaged at {where}: {problem['msg']}.") from None
    except UserError as error:
        raise UserError(f"{path} has damaged settings: {error}") from None
    for number, step in enumerate(steps):
        if not _holds_together(step, header):
            raise UserError(f"{path} is damaged at steps.{number}: its parts do not fit together.")
    return [header, *steps, *([result] if result.lanes else [])]


@cache
def validator() -> Any:
    """Made from the records' own types. The page checks a trace by its JSON Schema."""
    from pydantic import TypeAdapter

    return TypeAdapter(tuple[Header, list[Step], Result])


def _holds_together(step: Step, header: Header) -> bool:
    return (
        step.lane in header.drafters
        and 0 <= step.accepted <= len(step.tokens) == len(step.pieces)
        and 0 <= step.thinking <= len(step.tokens)
        and all(-1 <= node.parent < index for index, node in enumerate(step.nodes))
    )
