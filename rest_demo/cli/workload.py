"""`rest-demo workload`: have the model write answers that no student has seen, for `grade`."""

import argparse
import json
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rest_demo.base.errors import UserError
from rest_demo.base.progress import Progress
from rest_demo.base.settings import Settings
from rest_demo.cli import options
from rest_demo.cli.reports import deliver
from rest_demo.cli.terminal import printable, progress_bar
from rest_demo.core.drafting.blend import BlendDrafter
from rest_demo.evaluation.choices import with_choices

if TYPE_CHECKING:
    from rest_demo.evaluation.workload import Workload
    from rest_demo.model.model import Model

_TOKENS, _LEAST_TOKENS, _MOST_TOKENS = 4000, 100, 100_000
_ANSWER_TOKENS = 224  # as in the shipped workload


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "workload",
        help="write answers that your students have not seen, to grade them on",
        description="The model makes up questions, which differ each time, and answers them. Its "
        "top choices are recorded too. Give the file to `rest-demo grade --workload`.",
    )
    parser.add_argument("out", metavar="FILE", help="a new .json file")
    parser.add_argument(
        "--tokens",
        type=int,
        default=_TOKENS,
        metavar="N",
        help="about how many tokens to write (default: %(default)s)",
    )
    options.add_model_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    out = Path(args.out).expanduser()
    if out.suffix.lower() != ".json" or not out.parent.is_dir():
        raise UserError(f"Name a .json file in a folder that exists, not {args.out}.")
    if out.exists():
        raise UserError(f"{out} exists, and its answers cannot be remade. Give another name.")
    options.check_range(args, "tokens", _LEAST_TOKENS, _MOST_TOKENS)

    from rest_demo.model.loading import load_model

    model = load_model(options.model_choice(args))
    if not model.tokenizer.chat_template:
        raise UserError(f"{model.name} is no chat model, so it cannot make up questions.")
    with progress_bar() as progress:
        workload = _with_choices(_invent(model, args.tokens, progress), model, progress)
    tokens = sum(len(case.token_ids) for case in workload.answers)
    said = f"{len(workload.answers)} model-generated answers, {tokens:,} tokens."
    deliver(printable(said), {out: json.dumps(workload.as_json(), separators=(",", ":"))})


def _invent(model: "Model", tokens: int, progress: Progress) -> "Workload":
    from rest_demo.evaluation.workload import read_workload
    from rest_demo.model.batch import default_size
    from rest_demo.supply.distilling.distill import invent_corpus

    # With a seed that can be guessed, a student could write the same answers.
    settings = Settings(max_new_tokens=_ANSWER_TOKENS, seed=secrets.randbits(53))
    with tempfile.TemporaryDirectory() as folder:
        chats = Path(folder, "chats.jsonl")
        invent_corpus(model, tokens, chats, settings, default_size(model), progress)
        workload = read_workload(chats)
    workload = replace(workload, workload="", generated_by=model.name, settings=settings)
    return workload.encoded(model.tokenizer)


def _with_choices(workload: "Workload", model: "Model", progress: Progress) -> "Workload":
    from rest_demo.teaching.grading.homework import open_resources

    resources = replace(open_resources(model.tokenizer, progress), chains_only=model.chains_only)
    answers = []
    for case in workload.answers:
        answers.append(with_choices(case, model, [BlendDrafter(resources)]))
        progress("Recording top choices", len(answers), len(workload.answers))
    return replace(workload, answers=answers)
