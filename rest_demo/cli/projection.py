"""The flags that say which machine a replay's speed is projected for."""

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rest_demo.base.errors import UserError
from rest_demo.cli.options import check_range
from rest_demo.evaluation.cost_model import find_card

if TYPE_CHECKING:
    from rest_demo.evaluation.machine import Machine
    from rest_demo.evaluation.workload import Workload

_EXAMPLE_CARD, _EXAMPLE_PARAMETERS = "h100", "8B"
_PARAMETERS = re.compile(r"(\d+(?:\.\d+)?(?:e\d{1,2})?) ?([mb]?)", re.IGNORECASE)


def add_options(parser: argparse.ArgumentParser, title: str) -> None:
    flag = parser.add_argument_group(
        title,
        "Without these flags, a benchmark report is projected for the machine that ran it.",
    ).add_argument
    flag("--costs", metavar="FILE", help="a measured cost curve: `check --json` or `bench --json`")
    flag("--card", metavar="NAME", help=f"or a GPU, such as a100 (default: {_EXAMPLE_CARD})")
    flag("--parameters", metavar="SIZE", help=f"the model's size (default: {_EXAMPLE_PARAMETERS})")
    flag("--bits", type=int, choices=(4, 8, 16, 32), help="bits per weight (default: 16)")
    flag("--batch-size", type=int, metavar="N", help="answers written at once (default: 1)")
    flag(
        "--draft-ms",
        type=float,
        metavar="MS",
        help="the time that drafting adds to a step (default: 1 on a card, or else as timed here)",
    )


def names_a_card(args: argparse.Namespace) -> bool:
    return {args.card, args.parameters, args.bits, args.batch_size} != {None}


def machine(args: argparse.Namespace, workload: "Workload | None") -> "Machine | None":
    """The machine that the flags name, or else the workload's own, if it has one."""
    from rest_demo.evaluation.machine import as_measured, read_costs

    if args.costs and names_a_card(args):
        raise UserError(
            "--costs is one measured model and machine, so it takes no --card, --parameters, "
            "--bits or --batch-size. Give one or the other."
        )
    if args.costs:
        return read_costs(Path(args.costs), _draft_seconds(args))
    return card(args) if names_a_card(args) else as_measured(workload, _draft_seconds(args))


def card(args: argparse.Namespace) -> "Machine":
    """An example fills in what the flags leave open."""
    from rest_demo.evaluation.machine import Serving, on_card

    check_range(args, "batch_size", 1, 100_000)
    parameters = _parameters(args.parameters or _EXAMPLE_PARAMETERS)
    chosen = find_card(args.card or _EXAMPLE_CARD)
    serving = Serving(chosen, parameters, args.bits or 16, args.batch_size or 1)
    found = on_card(serving, _draft_seconds(args))
    return replace(found, is_example=not (args.card and args.parameters))


def _draft_seconds(args: argparse.Namespace) -> float | None:
    check_range(args, "draft_ms", 0, 10_000)
    return None if args.draft_ms is None else args.draft_ms / 1000


def _parameters(text: str) -> float:
    found = _PARAMETERS.fullmatch(text.strip())
    count = float(found[1]) * {"m": 1e6, "b": 1e9, "": 1}[found[2].lower()] if found else 0
    if count < 1e6:
        raise UserError(f"--parameters takes a size such as 360M or 70B, not {text!r:.40}.")
    return count
