"""`rest-demo check`: is this machine right for the demo?"""

import argparse
from statistics import median
from typing import TYPE_CHECKING

from rest_demo.cli import options
from rest_demo.cli.terminal import printable, progress_bar
from rest_demo.errors import UserError
from rest_demo.settings import Request, Settings
from rest_demo.tracing.records import Result, Step

if TYPE_CHECKING:
    from rest_demo.model.model import Model

_PROMPT = "Write a Python function that returns the names of the files in a folder, newest first."
_RACE = Settings(max_new_tokens=96)


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "check",
        help="check this machine, and measure it afresh",
        description="Check the tree pass, measure its cost, and run a short race. "
        "Later runs size their trees by this measurement.",
    )
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument(
        "--prepare", action="store_true", help="also fetch and build all that offline use needs"
    )
    kinds.add_argument(
        "--shape",
        type=str.lower,
        choices=("7b", "13b"),
        help="measure random weights in the shape of a Llama, with no download and no race",
    )
    options.add_datastore_option(parser)
    options.add_model_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from rest_demo.model.loading import load_model
    from rest_demo.model.shapes import random_llama
    from rest_demo.racing import engine

    choice, datastores = options.model_choice(args), options.datastores(args)
    if args.shape:
        _measure(random_llama(args.shape, choice))
        return 0
    with progress_bar() as progress:
        engine.prepare(choice, datastores, progress)
    _measure(load_model(choice))
    request = Request(_PROMPT, _RACE, datastores=datastores, model=choice)
    status = _race(request)
    if args.prepare:
        _prepare_the_rest(request)
    return status


def _say(topic: str, text: str) -> None:
    print(f"{topic:<11}{printable(text)}", flush=True)


def _measure(model: "Model") -> None:
    from rest_demo.model import hardware, selfcheck
    from rest_demo.model.calibration import calibrate

    info = model.info
    _say("Device", f"{info.device}: {hardware.describe(model.device)}")
    _say("Model", f"{info.name}, {info.parameters / 1e6:,.0f}M parameters, {info.dtype}")
    _say("Runner", info.runner)
    found = calibrate(model, afresh=True)
    allowed = selfcheck.TOLERANCE[info.dtype]
    _say(
        "Tree pass",
        f"agrees with plain passes: off by {found.tree_error:.1e}, of {allowed:.0e} allowed",
    )
    _say("Cost curve", "tokens in a pass, milliseconds, plain steps")
    plain = found.costs.measured[0]
    for nodes, seconds in zip(found.costs.nodes, found.costs.measured, strict=True):
        bar = "#" * min(50, round(10 * seconds / plain))
        _say("", f"{nodes + 1:>4} {1000 * seconds:>8.1f} {seconds / plain:>6.2f}  {bar}")


def _race(request: Request) -> int:
    from rest_demo.racing import engine

    *records, result = engine.run(request)
    assert isinstance(result, Result)
    steps = [step for step in records if isinstance(step, Step) and step.lane == "blend"]
    sizes = [len(step.nodes) for step in steps[1:]]
    blend, plain = result.lanes["blend"], result.lanes["plain"]
    assert blend.verdict
    if sizes and blend.speedup:
        _say(
            "Tree size",
            f"{median(sizes):.0f} nodes at the median, from {min(sizes)} to {max(sizes)}",
        )
        _say(
            "Race",
            f"{blend.speedup:.2f}x: {blend.tokens_per_second:.1f} tokens a second against "
            f"{plain.tokens_per_second:.1f}, at {blend.tokens_per_pass:.2f} tokens a pass",
        )
    _say("Output", blend.verdict.message)
    return int(blend.verdict.kind == "mismatch")


def _prepare_the_rest(request: Request) -> None:
    """What the lessons and Compare use beside the owner's own choices."""
    from rest_demo.model.calibration import calibrate
    from rest_demo.model.loading import load_draft_model
    from rest_demo.racing import engine

    with progress_bar() as progress:
        engine.prepare(request.model, None, progress)
    try:
        draft = load_draft_model(request.model)
    except UserError as error:
        if request.model.draft_model:
            raise
        _say("Draft", f"none: {error}")
    else:
        calibrate(draft, afresh=True)
        _say("Draft", draft.info.name)
    _say("Offline", "ready: the page and the commands now start with no network")
