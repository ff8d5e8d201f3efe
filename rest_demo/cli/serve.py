"""`rest-demo serve`: start the page."""

import argparse
import os
import sys
from dataclasses import fields
from pathlib import Path

from rest_demo.base.errors import UserError
from rest_demo.cli import options
from rest_demo.cli.record import add_content_options, chosen_lessons, chosen_show
from rest_demo.cli.terminal import note, progress_bar
from rest_demo.core.drafting.registry import find_drafter
from rest_demo.supply.drafters.files import FILES
from rest_demo.web.live.limits import Limits

_MOST_FILES = 11  # with our own drafters, as many lanes as a plot can show


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "serve",
        help="start the page",
        description="Start the page. The decoding flags set the values that its controls start at.",
    )
    parser.add_argument(
        "--host",
        help="the address to listen on; 0.0.0.0 lets other computers in "
        "(default: GRADIO_SERVER_NAME, or 127.0.0.1)",
    )
    parser.add_argument(
        "--port", metavar="N", help="default: GRADIO_SERVER_PORT, or the first free one from 7860"
    )
    parser.add_argument("--share", action="store_true", help="also open a public gradio.live link")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    add_content_options(parser)
    parser.add_argument(
        "--workload",
        type=Path,
        metavar="FILE",
        help="a report of `bench --json`, for live Experiments to replay (default: our answers)",
    )
    options.add_drafter_option(parser)
    options.add_datastore_option(parser)
    limits = parser.add_argument_group("limits")
    for limit in fields(Limits):
        text = f"{limit.metadata['help']} (default: {limit.default:,})"
        limits.add_argument(options.flag_of(limit.name), metavar="N", help=text)
    options.add_model_options(parser)
    options.add_settings_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    host, port, limits, lessons = _host(args), _port(args), _limits(args), chosen_lessons(args)
    defaults = options.settings(args)
    if args.max_new_tokens or options.environment("max_new_tokens"):
        limits.check_tokens(defaults.max_new_tokens, "Raise --token-limit, or ask for fewer.")

    drafters = _drafters(args)
    model, datastores = options.model_choice(args), options.datastores(args)
    if show := chosen_show(args):
        model, datastores = show.completed(model), datastores or show.datastores
    if args.workload:
        from rest_demo.evaluation.workload import read_workload

        read_workload(args.workload)  # to refuse a bad one now, and not to a visitor
    note("Starting the page")

    from rest_demo.web.live.launch import launch
    from rest_demo.web.live.server import Server
    from rest_demo.web.show.folder import OURS

    server = Server(
        model=model,
        datastores=datastores,
        drafter=drafters[0],
        defaults=defaults,
        lessons=lessons,
        limits=limits,
        workload=args.workload or (show.workload if show else None),
        show=show or OURS,
    )

    def load() -> None:
        with progress_bar() as progress:
            server.startup.run(progress)
        note(server.startup.message)

    launch(server, load, host, port, args.share, browser=not args.no_browser and _at_a_desk())


def _drafters(args: argparse.Namespace) -> list[str]:
    names = options.drafters(args)
    for name in names:
        find_drafter(name)
    if len(FILES) > _MOST_FILES:
        raise UserError(
            f"Compare has room for {_MOST_FILES} drafter files, not {len(FILES)}. "
            "`rest-demo grade` ranks any number."
        )
    return names


def _whole_number(name: str, text: str, low: int, high: int) -> int:
    if not (text.strip().isdecimal() and low <= int(text) <= high):
        raise UserError(f"{name} takes a whole number from {low:,} to {high:,}, not {text!r}.")
    return int(text)


def _host(args: argparse.Namespace) -> str:
    default = "0.0.0.0" if os.environ.get("SPACE_ID") else "127.0.0.1"
    given = args.host or options.environment("host") or os.environ.get("GRADIO_SERVER_NAME")
    return given or default


def _port(args: argparse.Namespace) -> int | None:
    sources = {
        "--port": args.port or options.environment("port"),
        "GRADIO_SERVER_PORT": os.environ.get("GRADIO_SERVER_PORT"),
    }
    # Gradio reads the variable too, so it must be sound even when the flag overrules it.
    ports = [_whole_number(name, text, 1, 65535) for name, text in sources.items() if text]
    return ports[0] if ports else None


def _limits(args: argparse.Namespace) -> Limits:
    values = {}
    for limit in fields(Limits):
        if text := getattr(args, limit.name) or options.environment(limit.name):
            flag = options.flag_of(limit.name)
            values[limit.name] = _whole_number(flag, text, *limit.metadata["range"])
    return Limits(**values)


def _at_a_desk() -> bool:
    """Whether a person started this at a terminal, on the computer whose screen they see."""
    has_screen = sys.platform in ("win32", "darwin") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")
    )
    return has_screen and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ
