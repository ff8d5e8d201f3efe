"""`rest-demo estimate`: would speculative decoding pay on the traffic in these logs?"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from rest_demo.base.errors import UserError
from rest_demo.base.settings import DRAFTING, MAX_DRAFT_TOKENS
from rest_demo.cli import options, projection
from rest_demo.cli.reading import add_reading_options, reading, reporting
from rest_demo.cli.reports import as_text, deliver, output_file
from rest_demo.cli.terminal import note, progress_bar
from rest_demo.evaluation.comparison import Size


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "estimate",
        help="would it pay on your traffic? Judge from logs, with no weights",
        description="Index the earlier part of some logs, replay the answers of the later part, "
        "and project a speedup. It needs only the tokenizer of --model.",
    )
    flag = parser.add_argument
    flag(
        "logs",
        nargs="+",
        metavar="LOGS",
        help="files or folders of JSONL, JSON, CSV or Parquet, or reports of `bench --json`",
    )
    flag(
        "--drafters",
        "--drafter",
        default="rest,lookup,blend",
        metavar="A,B",
        help="names, or a FILE.py with a Drafter subclass (default: %(default)s)",
    )
    flag("--draft-tokens", metavar="N", help="nodes in a tree, or auto (default: the best size)")
    flag(
        "--holdout",
        type=float,
        default=0.2,
        metavar="X",
        help="the conversations to replay, as a share or a count (default: %(default)s)",
    )
    flag(
        "--sample",
        type=int,
        default=25_000,
        metavar="TOKENS",
        help="replay answers of about this many tokens (default: %(default)s)",
    )
    flag("--seed", type=int, default=0, metavar="N", help="of the sample (default: %(default)s)")
    flag("--time-field", metavar="NAME", help="the column that orders the rows (default: detected)")
    flag("--category-field", metavar="NAME", help="the column to group by (default: detected)")
    flag("--newest-first", action="store_true", help="a log with no times is newest first")
    add_reading_options(parser)
    projection.add_options(parser, "projection")

    flag = parser.add_argument_group("report").add_argument
    flag("--json", action="store_true", help="print the report as JSON")
    flag("--html", metavar="FILE", help="also write a report to share, with no text of the logs")
    flag("--name", metavar="TEXT", help="what to call the workload (default: the file's name)")
    flag("--show-categories", action="store_true", help="in --html, use names and not letters")
    options.add_model_options(parser, tokenizer_only=True)
    options.add_settings_options(parser, only=DRAFTING)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from rest_demo.evaluation.estimate import tables
    from rest_demo.evaluation.estimate.estimate import Question, estimate
    from rest_demo.evaluation.estimate.report import render
    from rest_demo.evaluation.workload import read_stored
    from rest_demo.inputs.logs import LogOptions, read_entries

    page = output_file("html", args.html)
    if not (0 < args.holdout < 1 or (args.holdout >= 1 and args.holdout.is_integer())):
        raise UserError(f"--holdout takes a share such as 0.2 or a count, not {args.holdout:g}.")
    options.check_range(args, "sample", 1)
    stored = {source: read_stored(Path(source)) for source in args.logs}
    workloads = [workload for workload in stored.values() if workload and workload.answers]
    logs = [source for source in args.logs if stored[source] not in workloads]
    names = [Path(source).resolve().name for source in args.logs]
    question = Question(
        workload=args.name or names[0] + (f" and {len(names) - 1:,} more" if names[1:] else ""),
        methods=options.drafter_names(args.drafters),
        model=options.model_choice(args),
        # The noise behind logged answers is unknown, so drafters guess as they do for greedy ones.
        settings=replace(options.settings(args), temperature=0.0),
        machine=projection.machine(args, next(iter(workloads), None)) or projection.card(args),
        draft_tokens=_tree_size(args),
        holdout=args.holdout,
        sample_tokens=args.sample,
        newest_first=args.newest_first,
    )
    with reporting() as read, progress_bar() as progress:
        how = LogOptions(reading(args), args.time_field, args.category_field)
        entries = read_entries(logs, how, read, progress) if logs else []
    with progress_bar() as progress:
        report = estimate(entries, workloads, question, progress)

    for warning in report["warnings"]:
        note(f"Warning: {warning}")
    aliases = {} if args.show_categories else tables.letters(report)
    if page and aliases:
        key = ", ".join(f"{letter} is {name!r:.60}" for name, letter in aliases.items())
        note(f"In {page}, {key}. --show-categories names them there.")
    text = json.dumps(report)
    if not args.json:
        text = as_text(tables.heading(report), tables.tables(report), tables.notes(report))
    deliver(text, {page: render(report, aliases)} if page else {})


def _tree_size(args: argparse.Namespace) -> Size | None:
    given = args.draft_tokens or options.environment("draft_tokens")
    size = options.settings(args).draft_tokens
    if size == 0:
        raise UserError(f"--draft-tokens must be from 1 to {MAX_DRAFT_TOKENS}, or auto.")
    return size if given else None
