"""`rest-demo bench`: race a file of prompts, or replay a workload."""

import argparse
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rest_demo.base.errors import UserError
from rest_demo.base.paths import DEFAULT_PROMPTS
from rest_demo.base.settings import Request, Settings
from rest_demo.cli import options, projection
from rest_demo.cli.reading import add_reading_options, reading, reporting
from rest_demo.cli.reports import as_text, deliver, output_file
from rest_demo.cli.terminal import interrupted_by_kill, note, progress_bar
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.core.records import DatastoreInfo
from rest_demo.evaluation.comparison import Comparison, Size, split_name
from rest_demo.evaluation.reports.spreadsheet import as_csv
from rest_demo.inputs.prompts import Prompt, read_prompts
from rest_demo.supply.drafters.files import FILES

if TYPE_CHECKING:
    from rest_demo.evaluation.bench.journal import Finished, Journal
    from rest_demo.evaluation.bench.live import Benchmark


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    drafters = ", ".join(name for name in DRAFTERS if name != "plain")
    parser = commands.add_parser(
        "bench",
        help="race a file of prompts, or replay one with no model",
        description="Race drafters against plain decoding. Close other programs first. "
        "If a run is stopped, the same command resumes it.",
    )
    flag = parser.add_argument
    flag(
        "file",
        nargs="?",
        metavar="FILE",
        help="HumanEval or MT-Bench JSONL, a table with a prompt column, one prompt a line, or an "
        "earlier report (default: twelve prompts of our own)",
    )
    flag(
        "--drafters",
        "--drafter",
        default="rest,lookup,blend",
        metavar="A,B",
        help=f"{drafters}, transformers, transformers-lookup, or a FILE.py with a Drafter "
        "subclass; plain always runs (default: %(default)s)",
    )
    flag(
        "--draft-tokens",
        metavar="N,N",
        help="nodes in a tree, or auto; a list runs every drafter at each size "
        "(default: auto; with --offline, the report's own)",
    )
    flag(
        "--baseline",
        metavar="NAME",
        help="also compare each drafter with this one; rest@8 means rest with trees of 8 nodes",
    )
    add_reading_options(parser)
    options.add_limit_option(parser)
    flag("--every", type=int, default=1, metavar="N", help="use every Nth prompt")
    flag(
        "--all-turns",
        action="store_true",
        help="ask every turn of a chat, after the model's own earlier answers",
    )
    flag("--json", action="store_true", help="print the report as JSON, for --offline to replay")
    flag(
        "--record-choices",
        action="store_true",
        help="add the model's top choices to the JSON. Drafters that use them, such as blend, "
        "then replay exactly, at the tree sizes that were raced and at 8",
    )
    flag("--html", metavar="FILE", help="also write a report with plots")
    flag("--csv", metavar="FILE", help="also write a row for each method and prompt")
    flag(
        "--offline",
        action="store_true",
        help="replay with no model: FILE is a report of `bench --json`, or a table of prompts and "
        "answers (default: the shipped answers)",
    )
    flag("--restart", action="store_true", help="do not resume a stopped run: time every prompt")
    options.add_datastore_option(parser)
    projection.add_options(parser, "projection, with --offline")
    options.add_model_options(parser)
    others = [setting.name for setting in fields(Settings) if setting.name != "draft_tokens"]
    options.add_settings_options(parser, only=others)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    _check(args)
    page, sheet = output_file("html", args.html), output_file("csv", args.csv, args.file)
    send = partial(_deliver, args.json, page, sheet)
    chosen = slice(0, args.limit and args.limit * args.every, args.every)
    sizes = _sizes(args)
    drafters, baseline = ["plain", *options.drafter_names(args.drafters)], args.baseline
    template = Request(
        prompt="(each in turn)",
        settings=_settings(args, sizes[0] if sizes else "auto"),
        datastores=options.datastores(args),
        model=options.model_choice(args),
    )
    if baseline:  # it runs too, whether it is listed or not
        drafter, size = split_name(baseline)
        added = options.drafter_names(drafter)
        drafters, baseline = drafters + added, ",".join(added) + size
    compare = partial(Comparison, list(dict.fromkeys(drafters)), baseline=baseline)
    if args.offline:
        send(_replay(args, template, compare, sizes, chosen))
        return 0
    report = _run_live(args, template, compare(sizes or ["auto"]), _prompts(args)[chosen], send)
    return int(any("mismatch" in method["verdicts"] for method in report["methods"].values()))


def _check(args: argparse.Namespace) -> None:
    options.check_range(args, "every", 1)
    options.check_range(args, "limit", 1)
    projects = args.costs or projection.names_a_card(args) or args.draft_ms is not None
    if projects and not args.offline:
        raise UserError("A live run measures its speed. To project one, add --offline.")
    if args.record_choices and (args.offline or not args.json):
        raise UserError("--record-choices needs --json, and cannot be used with --offline.")


def _sizes(args: argparse.Namespace) -> list[Size]:
    listed = (args.draft_tokens or options.environment("draft_tokens") or "").replace(",", " ")
    return list(dict.fromkeys(_settings(args, size).draft_tokens for size in listed.split()))


def _settings(args: argparse.Namespace, size: int | str) -> Settings:
    return options.settings(argparse.Namespace(**vars(args) | {"draft_tokens": size}))


def _replay(
    args: argparse.Namespace,
    template: Request,
    compare: Callable[[Sequence[Size]], Comparison],
    sizes: Sequence[Size],
    chosen: slice,
) -> dict[str, Any]:
    from rest_demo.evaluation import offline
    from rest_demo.evaluation.bench.summary import summarise
    from rest_demo.evaluation.workload import read_workload

    with reporting() as read:
        stored = read_workload(Path(args.file) if args.file else None, reading(args), read)
    machine = projection.machine(args, stored)
    comparison = compare(offline.tree_sizes(sizes, stored, machine))
    kinds = {name: offline.replayable(name) for name in comparison.drafters}
    stored = replace(stored, answers=stored.answers[chosen])
    stored = offline.with_drafting(stored, template.settings)
    with progress_bar() as progress:
        setup = offline.Offline(stored, template.model, template.datastores, progress)
        methods = setup.compare(comparison, kinds, machine)
    used = [DatastoreInfo(store.name, store.fingerprint, store.tokens) for store in setup.stores]
    if stored.datastores and {*stored.datastores} != {*used}:
        names = ", ".join(store.name for store in stored.datastores)
        note(f"These datastores differ from those that {stored.workload} was run with: {names}.")
    return {
        "offline": True,
        **summarise(methods, comparison),
        "projection": machine and machine.described(),
        **replace(
            setup.workload,
            settings=replace(stored.settings, draft_tokens=comparison.sizes[0]),
            draft_tokens=tuple(comparison.sizes),
            datastores=tuple(used),
        ).as_json(),
    }


def _prompts(args: argparse.Namespace) -> list[Prompt]:
    from rest_demo.evaluation.workload import read_stored

    if not args.file:
        return read_prompts(DEFAULT_PROMPTS)
    if stored := read_stored(Path(args.file)):
        return stored.prompts()
    with reporting() as read:
        return read_prompts(Path(args.file), reading(args), read, args.all_turns)


def _run_live(
    args: argparse.Namespace,
    template: Request,
    comparison: Comparison,
    prompts: Sequence[Prompt],
    send: Callable[[dict[str, Any]], None],
) -> dict[str, Any]:
    """Whatever stops the run, report what is finished and keep it for the next."""
    from rest_demo.evaluation.bench.journal import Journal
    from rest_demo.evaluation.bench.live import Benchmark

    with progress_bar() as progress:
        benchmark = Benchmark(template, comparison, prompts, progress, args.record_choices)
    files = {name: FILES[name].fingerprint() for name in comparison.drafters if name in FILES}
    journal = Journal(benchmark.setup() | {"drafter_files": files})
    if args.restart:
        journal.remove()
    finished = journal.read()
    if resumed := len(finished):
        note(f"Resuming after {resumed} of {len(prompts)} prompts. --restart times them again.")
    try:
        try:
            with interrupted_by_kill():
                _race_the_rest(benchmark, journal, finished)
        finally:
            if finished:
                report = benchmark.report([finished[number] for number in sorted(finished)])
                workload = Path(args.file).resolve().name if args.file else "our own prompts"
                report |= {"workload": workload, "resumed_prompts": resumed}
                send(report)
    except BaseException:
        if kept := len(journal.read()):
            with suppress(OSError):
                note(f"{kept} of {len(prompts)} prompts are kept. The same command resumes.")
        raise
    journal.remove()
    return report


def _race_the_rest(
    benchmark: "Benchmark", journal: "Journal", finished: dict[int, "Finished"]
) -> None:
    """Adds to `finished`, so that the caller has it even if this raises."""
    total, warned = len(benchmark.prompts), False
    with progress_bar() as progress:
        for number in sorted(set(range(total)) - finished.keys()):
            progress("Racing", len(finished), total)
            finished[number] = benchmark.race(number)
            try:
                journal.add(finished[number])
            except OSError as error:
                if not warned:
                    note(
                        f"Cannot keep finished prompts in {journal.file.parent}: {error.strerror}. "
                        "The run goes on, but may not be resumed. REST_DEMO_CACHE moves the folder."
                    )
                warned = True
        progress("Racing", total, total)


def _deliver(as_json: bool, page: Path | None, sheet: Path | None, report: dict[str, Any]) -> None:
    from rest_demo.evaluation.bench import tables

    files = {sheet: as_csv(report["rows"])} if sheet else {}
    if page:
        from rest_demo.evaluation.bench.report import render

        files[page] = render(report)
    text = json.dumps(report)
    if not as_json:
        shown = tables.results(report) + tables.details(report)
        notes = [*tables.warnings(report), *tables.notes(report)]
        text = as_text(tables.heading(report), shown, notes)
    deliver(text, files)
