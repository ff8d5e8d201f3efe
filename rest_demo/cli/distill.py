"""`rest-demo datastore distill`: have the model write a corpus."""

import argparse
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING

from rest_demo.base.errors import UserError
from rest_demo.base.settings import Settings, check_text
from rest_demo.cli import options, reading
from rest_demo.cli.terminal import note, progress_bar
from rest_demo.inputs.prompts import Prompt
from rest_demo.supply.datastores.catalog import DEFAULTS

if TYPE_CHECKING:
    from rest_demo.model.model import Model

_MOST_AT_ONCE = 1024
_MAX_TOPIC_CHARACTERS = 200


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "distill",
        help="have the model write a corpus in its own voice",
        description="The model writes questions and answers them, or answers your PROMPTS. The "
        "records are appended to a file that `datastore build` reads. Run it again to resume.",
    )
    flag = parser.add_argument
    flag("prompts", nargs="?", metavar="PROMPTS", help="a prompt file, as `bench` reads them")
    flag("--out", required=True, metavar="FILE", help="a .jsonl file")
    flag("--tokens", metavar="N", help="stop at this many tokens of answers, such as 1M")
    flag("--topic", action="append", metavar="TEXT", help="what to ask about; repeatable")
    flag(
        "--shipped-questions",
        action="store_true",
        help="answer the shipped corpus's questions, instead of making up new ones",
    )
    flag("--batch-size", type=int, metavar="N", help="texts written at once (default: by device)")
    reading.add_reading_options(parser)
    options.add_limit_option(parser)
    options.add_model_options(parser)
    options.add_settings_options(parser, only=(*options.SAMPLING, "system"))
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    _check(args)
    tokens, settings = options.count(args, "tokens", options.MOST_TOKENS), options.settings(args)
    prompts = reading.prompts(Path(args.prompts), args)[: args.limit] if args.prompts else []

    from rest_demo.model.batch import default_size
    from rest_demo.model.hardware import enough_memory
    from rest_demo.model.loading import load_model
    from rest_demo.supply.distilling.distill import answer_prompts, invent_corpus

    model, out = load_model(options.model_choice(args)), Path(args.out)
    texts = [_text_that_fits(prompt, model, settings) for prompt in prompts]
    size, began = args.batch_size or default_size(model), time.perf_counter()
    with progress_bar() as progress, enough_memory(f"A --batch-size of {size}"):
        if prompts:
            tally = answer_prompts(model, texts, out, settings, size, progress, tokens, note)
        else:
            topics = [topic.strip() for topic in args.topic or ()]
            asks = not args.shipped_questions
            assert tokens  # `_check` asks for --tokens when there are no prompts
            tally = invent_corpus(model, tokens, out, settings, size, progress, topics, asks, note)
    rate = tally.added / (time.perf_counter() - began)
    note(f"{tally} That is {rate:,.0f} tokens a second. The file has {tally.total:,}.")
    named = ["--model", args.model] if args.model else []
    build = shlex.join(["rest-demo", "datastore", "build", str(out), *named, "--out", "own"])
    stores = [part for name in ("own", *DEFAULTS) for part in ("--datastore", name)]
    note(f"Index it with: {build}")
    note(f"Use it beside the shipped ones: {shlex.join(['rest-demo', 'serve', *named, *stores])}")


def _check(args: argparse.Namespace) -> None:
    options.check_range(args, "batch_size", 1, _MOST_AT_ONCE)
    options.check_range(args, "limit", 1)
    if Path(args.out).suffix != ".jsonl":
        raise UserError(f"--out must name a .jsonl file, not {args.out}.")
    if args.tokens is None and not args.prompts:
        raise UserError("Say how much to write, as in --tokens 100000, or give a prompt file.")
    if sum(map(bool, (args.topic, args.prompts, args.shipped_questions))) > 1:
        raise UserError("Give only one of a prompt file, --topic and --shipped-questions.")
    for topic in args.topic or ():
        check_text("topic", topic)
        if not 0 < len(topic.strip()) <= _MAX_TOPIC_CHARACTERS:
            raise UserError(f"A --topic must have 1 to {_MAX_TOPIC_CHARACTERS} characters.")


def _text_that_fits(prompt: Prompt, model: "Model", settings: Settings) -> str:
    text = prompt.for_model(chat=bool(model.tokenizer.chat_template))
    try:
        model.encode_prompt(text, settings)
    except UserError as error:
        raise UserError(f"{prompt.where}: {error}") from None
    return text
