"""Delivering a report: as tables in the terminal, as JSON, and in files."""

import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rest_demo.base.errors import UserError
from rest_demo.base.files import write_atomically
from rest_demo.cli.terminal import discard_output, note, printable
from rest_demo.evaluation.reports.table import Table

_SUFFIXES = {"html": (".html", ".htm"), "csv": (".csv",)}


def output_file(kind: str, name: str | None, source: str | None = None) -> Path | None:
    """The file of `--html` or `--csv`. It is checked before the run, which may take an hour."""
    if name is None:
        return None
    file = Path(name).expanduser()
    with suppress(OSError):  # such as a name that is too long
        if source and file.resolve() == Path(source).expanduser().resolve():
            raise UserError(f"--{kind} would overwrite the input, {name}. Give another name.")
        if file.suffix.lower() in _SUFFIXES[kind] and file.parent.is_dir() and not file.is_dir():
            return file
    article = "an" if kind == "html" else "a"
    raise UserError(f"--{kind} needs {article} .{kind} file in a folder that exists, not {name}.")


def deliver(text: str, files: Mapping[Path, str]) -> None:
    """Save the files and then print. One failure does not stop the rest."""
    problems, written = [], []
    for file, contents in files.items():
        try:
            write_atomically(file, contents)
            written.append(file)
        except OSError as error:
            problems.append(f"Cannot write {file}: {error.strerror}.")
    try:
        print(text, flush=True)
    except OSError as error:
        discard_output(sys.stdout)
        problems.append(f"Cannot print the report: {error.strerror}.")
    for file in written:
        note(f"Wrote {file}")
    if problems:
        raise UserError(" ".join(problems))


def as_text(heading: str, tables: Sequence[Table], notes: Iterable[str]) -> str:
    import rich.box
    import rich.table
    from rich.console import Console

    screen, text = Console(), io.StringIO()
    console = Console(
        file=text,
        force_terminal=screen.is_terminal and not screen.legacy_windows,
        width=screen.width if screen.is_terminal else 120,
        markup=False,
        emoji=False,
        highlight=False,
    )
    console.print(printable(heading), end="\n\n")
    for table in tables:
        shown = rich.table.Table(
            *map(printable, table.columns),
            title=printable(table.title),
            title_justify="left",
            box=rich.box.SIMPLE_HEAD,
            min_width=len(table.title),
        )
        for row in table.rows:
            shown.add_row(*map(printable, row))
        console.print(shown)
    console.print(printable("\n".join(notes)))
    return text.getvalue().rstrip("\n")
