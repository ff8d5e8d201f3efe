"""`rest-demo datastore distill`: have the model write a corpus."""

import argparse
from pathlib import Path

from rest_demo.cli import options, reading
from rest_demo.cli.terminal import note, progress_bar
from rest_demo.errors import UserError

_MOST_AT_ONCE = 1024


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "distill",
        help="have the model answer prompts, as a corpus in its own voice",
        description="Answer prompts in batches, and append them to a file of chat records that "
        "`datastore build` reads. Run it again to resume.",
    )
    parser.add_argument("prompts", metavar="PROMPTS", help="a prompt file, as `bench` reads them")
    parser.add_argument("--out", required=True, metavar="FILE", help="a .jsonl file")
    parser.add_argument("--batch-size", type=int, default=32, metavar="N", help="default: 32")
    reading.add_reading_options(parser)
    options.add_limit_option(parser)
    options.add_model_options(parser)
    options.add_settings_options(parser, only=(*options.SAMPLING, "system"))
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from rest_demo.bench.prompts import read_prompts
    from rest_demo.corpus.report import Report

    settings, out = options.settings(args), Path(args.out)
    if not 1 <= args.batch_size <= _MOST_AT_ONCE:
        raise UserError(f"--batch-size must be from 1 to {_MOST_AT_ONCE}, not {args.batch_size}.")
    if out.suffix != ".jsonl":
        raise UserError(f"--out must name a .jsonl file, not {args.out}.")
    report = Report()
    prompts = read_prompts(Path(args.prompts), reading.reading(args), report)[: options.limit(args)]
    note("\n".join(report.lines()))

    from rest_demo.distill import distill
    from rest_demo.model.hardware import enough_memory
    from rest_demo.model.loading import load_model

    model = load_model(options.model_choice(args))
    texts = [prompt.for_model(chat=bool(model.tokenizer.chat_template)) for prompt in prompts]
    with progress_bar() as progress, enough_memory(f"A --batch-size of {args.batch_size}"):
        written = distill(model, texts, out, settings, args.batch_size, progress)
    note(f"Added {written:,} tokens. Index them with: rest-demo datastore build {out} --out DIR")
