"""`rest-demo generate`: answer one prompt in the terminal."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

from rest_demo.base.conversation import Message, split_last
from rest_demo.base.errors import UserError
from rest_demo.base.files import write_atomically
from rest_demo.base.settings import MAX_PROMPT_CHARACTERS, Request
from rest_demo.cli import options, reading
from rest_demo.cli.reports import output_file
from rest_demo.cli.terminal import note, printable, progress_bar
from rest_demo.core.records import Header, Record, Result, Status, Step
from rest_demo.core.tracing.trace import build_trace
from rest_demo.saving import standalone

_ACCEPTED, _REJECTED, _RESET = "\x1b[32;4m", "\x1b[31;9;2m", "\x1b[0m"


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "generate",
        help="answer one prompt",
        description="Answer one prompt. In a terminal, accepted drafts are green and underlined.",
    )
    parser.add_argument(
        "prompt", nargs="?", metavar="PROMPT", help="the prompt, or - for standard input"
    )
    parser.add_argument(
        "--messages",
        metavar="FILE",
        help='a conversation to go on with: a JSON list of {"role", "content"} messages, or a '
        "trace. PROMPT, if given, is the user's next message",
    )
    parser.add_argument("--race", action="store_true", help="also run plain decoding, and compare")
    parser.add_argument("--rejected", action="store_true", help="show rejected drafts, struck out")
    parser.add_argument("--json", action="store_true", help="print the trace instead of the text")
    parser.add_argument(
        "--html", metavar="FILE", help="also save the run as a web page (implies --details)"
    )
    parser.add_argument(
        "--details", action="store_true", help="add probabilities and passages to the trace"
    )
    options.add_drafter_option(parser)
    options.add_datastore_option(parser)
    options.add_model_options(parser)
    options.add_settings_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    page = output_file("html", args.html)
    drafters = options.drafters(args)
    if args.race and "plain" not in drafters:
        drafters.append("plain")
    history, prompt = _conversation(args)
    request = Request(
        prompt=prompt,
        history=history,
        settings=options.settings(args),
        drafters=tuple(drafters),
        datastores=options.datastores(args),
        model=options.model_choice(args),
        details=args.details or page is not None,
    )
    from rest_demo.supply import engine

    records: list[Record] = []
    with progress_bar() as progress:
        stream = engine.run(request, progress)
        while isinstance(record := next(stream), Status):
            note(record.message)
    assert isinstance(record, Header)
    records.append(record)
    if record.model.rounded:
        note(
            f"The weights of {record.model.name} were rounded to {record.model.weight_bits} bits, "
            "so this is another model, and its text can differ from the original's."
        )
    colour = bool(os.environ.get("FORCE_COLOR") or sys.stdout.isatty())
    colour = colour and not os.environ.get("NO_COLOR")
    for record in stream:
        records.append(record)
        if isinstance(record, Step) and record.lane == request.drafters[0] and not args.json:
            print(_marked(record, colour, args.rejected), end="", flush=True)
    trace = build_trace(records)
    print(json.dumps(trace) if args.json else "", flush=True)
    assert isinstance(record, Result)
    summed = [name for name in drafters if name != "plain" or name == drafters[0]]
    status = max(_sum_up(record, name) for name in summed)
    if page or args.json:
        _disclose(trace)
    if page:
        _write_page(page, trace)
    return status


def _disclose(trace: dict[str, Any]) -> None:
    """Say what a saved run holds of private datastores."""
    if private := [store["name"] for store in trace["datastores"] if store.get("private")]:
        passages = (passage for step in trace["steps"] for passage in step.get("passages", ()))
        count = sum(passage["source"] in private for passage in passages)
        note(
            f"Of {', '.join(private)}, the saved run holds only the guesses and the passages that "
            f"they came from ({count:,}). Read it before you share it."
        )


def _write_page(path: Path, trace: dict[str, Any]) -> None:
    try:
        write_atomically(path, standalone.page(trace))
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    note(f"Wrote {path}. Open it in a browser.")


def _conversation(args: argparse.Namespace) -> tuple[tuple[Message, ...], str]:
    if args.prompt is None and args.messages is None:
        raise UserError("Give a PROMPT, or --messages FILE.")
    earlier = () if args.messages is None else reading.messages(args.messages)
    if args.prompt is None:
        return split_last(earlier)
    return earlier, _piped() if args.prompt == "-" else args.prompt


def _piped() -> str:
    data = sys.stdin.buffer.read(4 * MAX_PROMPT_CHARACTERS + 4)
    try:
        wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        return data.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise UserError("Standard input is not UTF-8 text, or is too long a prompt.") from None


def _marked(step: Step, colour: bool, show_rejected: bool) -> str:
    accepted = printable("".join(step.pieces[: step.accepted]))
    rejected = printable(_rejected_guess(step)).replace("\n", "↵") if show_rejected else ""
    bonus = printable("".join(step.pieces[step.accepted :]))
    if accepted and colour:
        accepted = _ACCEPTED + accepted + _RESET
    if rejected:
        rejected = _REJECTED + rejected + _RESET if colour else f"[-{rejected}-]"
    return accepted + rejected + bonus


def _rejected_guess(step: Step) -> str:
    """The first guess that the bonus token took the place of, if there is one."""
    last = max((i for i, node in enumerate(step.nodes) if node.fate == "accepted"), default=-1)
    guesses = (node.text for node in step.nodes if node.parent == last and node.fate == "rejected")
    return next(guesses, "")


def _sum_up(result: Result, name: str) -> int:
    lane = result.lanes[name]
    line = f"{name}: {len(lane.token_ids)} tokens"
    if lane.passes:
        line += f", {lane.tokens_per_pass:.2f} per pass, {lane.tokens_per_second:.1f} per second"
    if lane.verdict and lane.speedup:
        line += f", {lane.speedup:.2f}x the speed of plain decoding"
    limit = {"length": " Cut at --max-new-tokens.", "context": " Cut at the model's context limit."}
    note(f"{line}.{limit.get(lane.finish_reason, '')}")
    if lane.verdict:
        note(lane.verdict.message)
    return 1 if lane.verdict and lane.verdict.kind == "mismatch" else 0
