"""`rest-demo check`: is this machine right for the demo?"""

import argparse
import json
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING, Any

from rest_demo.base import process
from rest_demo.base.costs import Calibration
from rest_demo.base.errors import UserError
from rest_demo.base.settings import ModelChoice, Request, Settings
from rest_demo.cli import options
from rest_demo.cli.terminal import printable, progress_bar
from rest_demo.core.records import Result, Step
from rest_demo.core.tracing.trace import to_json
from rest_demo.model.tokenizer_files import load_tokenizer
from rest_demo.supply.datastores.catalog import open_datastores
from rest_demo.supply.datastores.shipped import shipped_texts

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
        "--prepare", action="store_true", help="also fetch and build everything for use offline"
    )
    kinds.add_argument(
        "--shape",
        type=str.lower,
        choices=("tiny", "1.7b", "7b", "13b"),
        help="time a Llama of this size with random weights, on recorded answers. "
        "It downloads no weights, and uses the tokenizer of --model if that is available",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print the measurements as JSON, for `estimate --costs`; the text goes to stderr",
    )
    options.add_datastore_option(parser)
    options.add_model_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        found = _check(args)
    if args.json:
        print(json.dumps({"format": "rest-demo-check", "version": 1, **found}))
    return int(found.get("race", {}).get("verdict") == "mismatch")


def _check(args: argparse.Namespace) -> dict[str, Any]:
    """Prints as it goes, and returns the figures as plain data."""
    from rest_demo.model.loading import load_model
    from rest_demo.model.remembered import KernelOutcome
    from rest_demo.supply import engine

    choice, datastores = options.model_choice(args), options.datastores(args)
    KernelOutcome.forget_all()
    if args.shape:
        return _check_shape(args.shape, choice, datastores)
    with progress_bar() as progress:
        engine.prepare(choice, datastores, progress)
    model = load_model(choice)
    found = _described(model, _measure(model))
    request = Request(_PROMPT, _RACE, datastores=datastores, model=choice)
    found["race"] = _check_race(request)
    if args.prepare:
        _prepare_the_rest(request)
    return found


def _described(model: "Model", modes: "dict[str, Calibration]") -> dict[str, Any]:
    """`model`, `hardware` and `costs` are as in a benchmark's report, so either gives a curve."""
    from rest_demo.model import calibration, hardware

    return {
        "model": to_json(model.info),
        "hardware": hardware.describe(model.device),
        "costs": to_json(calibration.calibrate(model).costs),
        "modes": {
            mode: {"tree_error": found.tree_error, "costs": to_json(found.costs)}
            for mode, found in modes.items()
        },
    }


def _say(topic: str, text: str) -> None:
    print(f"{topic:<11}{printable(text)}", flush=True)


def _measure(model: "Model") -> "dict[str, Calibration]":
    """Say what the model is and what its passes cost. Returns a calibration for each mode."""
    from rest_demo.model import calibration, hardware, selfcheck

    info = model.info
    _say("Device", f"{info.device}: {hardware.describe(model.device)}")
    if model.device.type == "cpu" and (warning := hardware.unusable_card()):
        _say("Warning", warning)
    _say("Model", f"{info.name}, {info.parameters / 1e6:,.0f}M parameters, {info.dtype}")
    changed = ", rounded, so this is another model" if info.rounded else ""
    _say("Weights", f"{info.weight_bits} bits{changed}")
    _say("Runner", info.runner)
    if model.kernel_failure:
        _say("Kernel", f"off: {model.kernel_failure}")
    modes = calibration.measure_modes(model)
    if cause := model.info.one_branch:
        _say("Branches", f"this model checks one branch of guesses, not a tree: {cause}")
    for mode, found in modes.items():
        label = f"{mode}: " if len(modes) > 1 else ""
        error, allowed = found.tree_error, selfcheck.tolerance(model)
        agreement = f"agrees with plain passes: off by {error:.1e}, of {allowed:.0e} allowed"
        _say("Chain pass" if found.one_branch else "Tree pass", label + agreement)
        _say("Cost curve", f"{label}tokens in a pass, milliseconds, plain steps")
        plain = found.costs.measured[0]
        for nodes, seconds in zip(found.costs.nodes, found.costs.measured, strict=True):
            bar = "#" * min(50, round(10 * seconds / plain))
            _say("", f"{nodes + 1:>4} {1000 * seconds:>8.1f} {seconds / plain:>6.2f}  {bar}")
    if model.info.graphs is not None:
        _say("Graphs", "in use" if model.info.graphs else "not in use, so passes run eagerly")
    return modes


def _check_shape(
    shape: str, choice: ModelChoice, datastores: tuple[str, ...] | None
) -> dict[str, Any]:
    from rest_demo.evaluation.bench.memory import weights_read_seconds
    from rest_demo.evaluation.bench.shape_race import replay_race
    from rest_demo.model import shapes

    process.after_torch()
    try:
        tokenizer = load_tokenizer(choice)
    except UserError:
        if choice.name:
            raise
        tokenizer = shapes.trained_tokenizer(shipped_texts())
        _say("Tokenizer", "trained on the shipped corpus, since the default model's is not here")
    if find_spec("pydivsufsort"):
        with progress_bar() as progress:
            stores = open_datastores(datastores, tokenizer, progress)
    else:
        stores = []
        _say("Datastores", "none, since pydivsufsort is not installed: blend is understated")
    model = shapes.random_llama(shape, choice, tokenizer)
    modes = _measure(model)
    found = _described(model, modes)
    replayed = replay_race(model, stores, modes)
    _say("Replay", f"real passes and drafts; acceptance replays {replayed.answers} answers")
    _say("", f"that {replayed.written_by} wrote")
    _say("", "mode    lane    tokens/s  speedup  tokens/pass  draft ms/step  bandwidth")
    floor = weights_read_seconds(model)
    for mode, lanes in replayed.lanes.items():
        for name, lane in reversed(lanes.items()):
            share = f"{floor * lane.passes / lane.seconds:.0%}" if floor else "unknown"
            _say(
                "",
                f"{mode:<8}{name:<6}{lane.tokens / lane.seconds:>10.1f}"
                f"{lanes['plain'].seconds / lane.seconds:>8.2f}x{lane.tokens / lane.passes:>13.2f}"
                f"{1000 * lane.draft_seconds / lane.passes:>15.2f}{share:>11}",
            )
    if floor:
        rate = model.streamed_bytes / floor / 1e9
        _say("Bandwidth", f"weights read per second, over the {rate:,.0f} GB/s of a simple scan")
    return found


def _check_race(request: Request) -> dict[str, Any]:
    from rest_demo.supply import engine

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
            f"{blend.speedup:.2f}x: {blend.tokens_per_second:.1f} tokens per second against "
            f"{plain.tokens_per_second:.1f}, at {blend.tokens_per_pass:.2f} tokens per pass",
        )
    _say("Output", blend.verdict.message)
    return {
        "speedup": blend.speedup,
        "tokens_per_pass": blend.tokens_per_pass,
        "tokens_per_second": blend.tokens_per_second,
        "verdict": blend.verdict.kind,
    }


def _prepare_the_rest(request: Request) -> None:
    """What the lessons and Compare use beside the owner's own choices."""
    from rest_demo.model.calibration import calibrate
    from rest_demo.model.loading import load_draft_model
    from rest_demo.supply import engine

    with progress_bar() as progress:
        engine.prepare(request.model, None, progress)
    load_tokenizer(request.model)  # the one that commands with no model use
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
