"""The same model with 32, 16 and 8-bit weights on a CPU: what do a few guesses add to a pass?

It loads the model three times, so only the recorder runs it.
"""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import (
    Finding,
    Findings,
    Setup,
    marks,
    milliseconds,
    shown_ratio,
)
from rest_demo.teaching.studies.running import model_of

WIDTHS = (32, 16, 8)
GUESSES = 7
_EVEN = 1.05  # costs that are closer than this are within the noise


def bits(setup: Setup, device: Device) -> Findings:
    on_cpu = replace(setup, model=replace(setup.model, device="cpu", dtype="auto"))
    rows = yield from device.run(_measure, on_cpu, passes=0)
    device.origin |= {"weight_bits": None, "rounded": False}  # each row has its own
    yield Finding({"guesses": GUESSES, "widths": rows}, conclude(rows[0], rows[-1]))


def _measure(setup: Setup) -> Generator[Finding, None, list[dict[str, Any]]]:
    from rest_demo.model.calibration import measure_costs

    rows: list[dict[str, Any]] = []
    for number, width in enumerate(WIDTHS):
        yield Finding(message=f"Timing {width}-bit weights", progress=number / len(WIDTHS))
        model = model_of(replace(setup, model=replace(setup.model, weight_bits=width)))
        seconds = measure_costs(model).seconds
        timed = {"plain": seconds[0], "guessing": seconds[GUESSES]}
        rows.append({"bits": width, "bytes": model.streamed_bytes, **timed})
    return rows


def conclude(wide: dict[str, Any], narrow: dict[str, Any]) -> dict[str, str]:
    """The facts, from the rows of the widest weights and the narrowest."""
    was, now = (shown_ratio(row["guessing"], row["plain"]) for row in (wide, narrow))
    change = "dearer" if now > _EVEN * was else "cheaper" if was > _EVEN * now else "same"
    causes = {
        "dearer": "Fetching is now quicker and hides less arithmetic, so guessing gains less.",
        "cheaper": "That is unusual: on this machine, the arithmetic got quicker too.",
        "same": "Fetching and arithmetic changed by about as much, so guessing gains the same.",
    }
    return marks("guesses_are", list(causes), change) | {
        "wide": f"{wide['bits']}-bit",
        "narrow": f"{narrow['bits']}-bit",
        "conclusion": f"A plain pass went from {milliseconds(wide['plain'])} to "
        f"{milliseconds(narrow['plain'])}. A pass with {GUESSES} guesses cost "
        f"{was:.2f} plain passes before, and costs {now:.2f} now. {causes[change]}",
    }
