"""`rest-demo export`: write the page as a static site, or as the folder of a Space."""

import argparse
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from rest_demo.base.errors import UserError
from rest_demo.cli import options
from rest_demo.cli.record import add_content_options, chosen_lessons, chosen_show
from rest_demo.cli.terminal import interrupted_by_kill, note, printable

if TYPE_CHECKING:
    from rest_demo.web.show.folder import Show


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "export",
        help="write a site that needs no server, or a Space's folder",
        description="Write the recorded races, the lessons, Compare, Experiments and the "
        "workbench as static files. It needs no model. Only --with-pyodide needs the network.",
    )
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder, or an earlier export")
    add_content_options(parser)
    parser.add_argument(
        "--url", help="where the site will be, so that a link to it shows its preview picture"
    )
    parser.add_argument(
        "--with-pyodide",
        action="store_true",
        help="include the workbench's Python and editor, fetched once with npm and pip, for a room "
        "with no network (default: browsers load them from jsDelivr)",
    )
    parser.add_argument(
        "--space", action="store_true", help="write the live page, ready for `hf upload`"
    )
    parser.add_argument(
        "--no-preload",
        action="store_true",
        help="with --space, download the model at each start. A gated or private model needs this",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from rest_demo.web.show.folder import OURS
    from rest_demo.web.site.export import export

    if not args.folder:
        raise UserError("Name a folder to write to.")
    if (args.url or args.with_pyodide) if args.space else args.no_preload:
        raise UserError("--url and --with-pyodide are for a site, and --no-preload for --space.")
    folder, show = Path(args.folder).expanduser(), chosen_show(args) or OURS
    lessons = chosen_lessons(args)
    if (model := options.environment("model")) not in (None, show.model):
        note(
            f"REST_DEMO_MODEL has no effect here: these recordings are of {show.model}. For "
            f"{model}, run `rest-demo record --out show`, and then add --show show."
        )
    with interrupted_by_kill():
        if args.space:
            _export_space(folder, show, lessons, preload=not args.no_preload)
            return
        url = _folder_url(args.url) if args.url else ""
        size = export(folder, lessons, url, note, args.with_pyodide, show)
    serve = f"python -m http.server --bind 127.0.0.1 --directory {shlex.quote(str(folder))}"
    print(
        printable(f"Wrote the site to {folder} ({size / 1e6:.1f} MB). To look at it:\n    {serve}")
    )


def _export_space(folder: Path, show: "Show", lessons: Path | None, preload: bool) -> None:
    from rest_demo.web.site import space
    from rest_demo.web.site.folder import write

    size = write(folder, space.files(show, lessons, preload), seeds={})
    lines = [f"Wrote the Space to {folder} ({size / 1e6:.1f} MB)."]
    if copied := space.folders_of(show):
        names = ", ".join(path.name for path in copied)
        lines.append(f"It holds all of {names}. Whoever can see the Space can download that.")
    name = "YOU/" + ("-".join(re.findall(r"[A-Za-z0-9]+", folder.resolve().name)) or "rest-demo")
    lines += [
        "To put it on ZeroGPU, with your account's name for YOU:",
        "    hf auth login",
        f"    hf repos create {name} --type space --sdk gradio --flavor zero-a10g",
        f"    hf upload {name} {shlex.quote(str(folder))} . --repo-type space",
        f"    hf spaces logs {name}",
    ]
    print(printable("\n".join(lines)))


def _folder_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname
    except ValueError:
        whole = False
    if not whole:
        raise UserError(f"--url takes an address such as https://example.org/rest/, not {url!r}.")
    path = parts.path.removesuffix("index.html").rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{path}/"
