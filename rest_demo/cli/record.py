"""`rest-demo record`: record all that the page plays, with one model."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rest_demo.base.errors import UserError
from rest_demo.base.labels import unused_label
from rest_demo.base.settings import ModelChoice, check_text
from rest_demo.cli import options, reading
from rest_demo.cli.terminal import interrupted_by_kill, note, printable, progress_bar
from rest_demo.model.defaults import model_name
from rest_demo.supply.datastores.catalog import absolute_place
from rest_demo.web.examples import Example

if TYPE_CHECKING:
    from rest_demo.web.show.folder import Show
    from rest_demo.web.show.recorder import ShowRecorder

MOST_EXAMPLES, EXAMPLE_TOKENS = 12, 128
_NAME_CHARACTERS, _TITLE_CHARACTERS = 28, 100


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "record",
        help="record the page's races and figures with your model",
        description="Write a show: the opening race, the examples, Compare, the experiments and "
        "the lessons' figures, for `serve --show` and `export --show`. It records only what is "
        "missing or stale. Visitors see its timings, so leave the machine idle.",
    )
    flag = parser.add_argument
    flag("--out", metavar="DIR", required=True, help="a new or empty folder, or an earlier show")
    flag("--title", help="the page's heading")
    flag(
        "--examples",
        type=Path,
        metavar="FILE",
        help=f"up to {MOST_EXAMPLES} prompts; the page opens with the first (default: ours)",
    )
    flag("--quick", action="store_true", help="stop after the opening race and the examples")
    flag("--again", nargs="*", metavar="NAME", help="redo these recordings (default: all)")
    flag(
        "--workload",
        type=Path,
        metavar="FILE",
        help="a report of `bench --json`, for the experiments (default: the model writes answers)",
    )
    options.add_datastore_option(parser)
    reading.add_reading_options(parser)
    options.add_model_options(parser)
    parser.set_defaults(run=run)


def add_content_options(parser: argparse.ArgumentParser) -> None:
    """What the page shows, for `serve` and `export`."""
    flag = parser.add_argument
    flag("--show", metavar="DIR", help="a folder that `rest-demo record` wrote (default: ours)")
    flag("--lessons", metavar="DIR", help="a folder of your own lessons")


def chosen_lessons(args: argparse.Namespace) -> Path | None:
    if not (given := args.lessons or options.environment("lessons")):
        return None
    folder = Path(given).expanduser()
    if not folder.is_dir():
        raise UserError(f"There is no folder {given}. Give --lessons a folder of lesson files.")
    return folder.resolve()


def chosen_show(args: argparse.Namespace) -> "Show | None":
    from rest_demo.web.show.folder import open_show

    given = args.show or options.environment("show")
    return open_show(Path(given).expanduser()) if given else None


def run(args: argparse.Namespace) -> None:
    from rest_demo.evaluation.workload import read_workload
    from rest_demo.web.show.recorder import ShowRecorder

    if args.workload:
        read_workload(args.workload)  # to refuse a bad one before the model loads
    show, choice = _show(args)
    try:
        with interrupted_by_kill(), progress_bar() as progress:
            progress(f"Loading {show.model}", 0, None)
            recorder = ShowRecorder(
                replace(show, draft_model=_draft_model(choice)), choice, args.workload
            )
            for take in recorder.record(_wanted(recorder, args), args.again is not None, progress):
                told = ", ".join(filter(None, (f"{take.seconds:.0f} s", take.summary)))
                failure = take.failure and f"not recorded. {take.failure}"
                note(f"{take.name}: {failure or told}")
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from here.")
        raise
    except OSError as error:
        raise UserError(f"Cannot write {error.filename or args.out}: {error.strerror}.") from None
    _report(recorder, args.out)


def _wanted(recorder: "ShowRecorder", args: argparse.Namespace) -> list[str]:
    if unknown := set(args.again or ()) - set(recorder.names):
        raise UserError(f"There is no {min(unknown)!r}. Choose from {', '.join(recorder.names)}.")
    wanted = args.again or (recorder.show.races if args.quick else recorder.names)
    return [name for name in recorder.names if name in wanted]


def _show(args: argparse.Namespace) -> tuple["Show", ModelChoice]:
    """What the folder remembers, with the flags on top."""
    from rest_demo.web.show.folder import MANIFEST, Show, open_show

    folder, choice = Path(args.out).expanduser(), options.model_choice(args)
    choice = replace(choice, name=_place(choice.name), draft_model=_place(choice.draft_model))
    if (folder / MANIFEST).exists():
        show = open_show(folder)
    elif not args.out or folder.is_file() or any(folder.glob("[!.]*")):
        raise UserError(f"{folder} is neither empty nor a show. Name a new folder with --out.")
    else:
        show = Show(folder.resolve(), model_name(choice))
    if choice.name not in (None, show.model):
        raise UserError(f"{folder} is a show of {show.model}. Name a new folder for {choice.name}.")
    if args.title is not None:
        check_text("title", args.title)
        if len(args.title) > _TITLE_CHARACTERS:
            raise UserError(f"--title takes at most {_TITLE_CHARACTERS} characters.")
        show = replace(show, title=" ".join(args.title.split()))
    if args.examples:
        show = replace(show, examples=_examples(args))
    if datastores := options.datastores(args):
        show = replace(show, datastores=tuple(map(absolute_place, datastores)))
    return show, show.completed(choice)


def _place(model: str | None) -> str | None:
    """A folder is remembered by its whole path, so that the show can be served from anywhere."""
    return str(Path(model).resolve()) if model and Path(model).is_dir() else model


def _draft_model(choice: ModelChoice) -> str | None:
    """The one that was named, or else the default one if it suits the model."""
    from rest_demo.model.loading import draft_choice, load_model

    model = load_model(choice)
    try:
        return draft_choice(model, choice).name
    except UserError as error:
        if choice.draft_model:
            raise
        note(f"The show has no draft model. {error}")
        return None


def _examples(args: argparse.Namespace) -> tuple[Example, ...]:
    """Each is named by its row's category or id if no other row shares that, or by its opening."""
    prompts = reading.prompts(args.examples.expanduser(), args, all_turns=True)
    if len(prompts) > MOST_EXAMPLES:
        note(f"Of {len(prompts):,} prompts, the first {MOST_EXAMPLES} become the examples.")
    prompts = prompts[:MOST_EXAMPLES]
    examples: dict[str, Example] = {}
    for prompt in prompts:
        name = prompt.id if isinstance(prompt.id, str) else prompt.text
        if prompt.category != "all" and sum(p.category == prompt.category for p in prompts) == 1:
            name = prompt.category
        name = " ".join(name.split())
        if len(name) > _NAME_CHARACTERS:
            name = name[:_NAME_CHARACTERS].rsplit(" ", 1)[0] + "…"
        name, reply = unused_label(name, examples), next(iter(prompt.later_turns), "")
        settings = {"max_new_tokens": EXAMPLE_TOKENS}
        examples[name] = Example(name, prompt.text, settings=settings, reply=reply)
    return tuple(examples.values())


def _report(recorder: "ShowRecorder", folder: str) -> None:
    from rest_demo.teaching.studies.running import stores_of
    from rest_demo.web.show.folder import OURS, WORKLOAD

    show = recorder.show
    left = [name for name in recorder.names if name != WORKLOAD and not recorder.is_current(name)]
    lines = [f"Recorded {show.about['model']} in the folder {folder}."]
    if stale := [name for name in left if show.path(name).exists()]:
        lines.append(f"These are out of date, and still play: {', '.join(stale)}.")
    if borrowed := [name for name in left if name not in (*stale, *show.races)]:
        lines.append(f"The page will use our {OURS.model} recordings for: {', '.join(borrowed)}.")
    if private := [store.name for store in stores_of(recorder.setup) if not store.public]:
        lines.append(
            f"The recordings quote {', '.join(private)}: each guess, and the passage that it came "
            "from. Look through them before you share the show."
        )
    lines += ["To look at it:", f"    rest-demo serve --show {shlex.quote(folder)}"]
    print(printable("\n".join(lines)))
