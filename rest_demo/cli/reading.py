"""Reading files for a command: the flags that say how, and a note of what was read."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rest_demo.base.conversation import Message, read_messages
from rest_demo.base.errors import UserError
from rest_demo.cli.options import check_range
from rest_demo.cli.terminal import note
from rest_demo.inputs.documents import Chat
from rest_demo.inputs.encoding import MAX_ROW_CHARACTERS
from rest_demo.inputs.files import read
from rest_demo.inputs.prompts import Prompt, read_prompts
from rest_demo.inputs.reading import Reading
from rest_demo.inputs.report import Report
from rest_demo.inputs.unpacking import in_memory


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag(
        "--field",
        action="append",
        metavar="NAME",
        help="the column of text, or a.b for a nested one. Repeat it to join columns. For a log, "
        "name the question's column and then the answer's",
    )
    flag("--encoding", metavar="NAME", help="of the input, such as cp1250 (default: guessed)")
    flag(
        "--header-line",
        type=int,
        metavar="N",
        help="the line of a CSV or TSV file that names its columns, or 0 for none",
    )


def reading(args: argparse.Namespace) -> Reading:
    check_range(args, "header_line", 0, 1000)
    return Reading(tuple(args.field or ()), args.encoding, header_line=args.header_line)


@contextmanager
def reporting(most: int = 10) -> Iterator[Report]:
    """Says afterwards what was read and what was guessed, for up to `most` files."""
    report = Report()
    yield report
    for line in report.lines(most):
        note(line)


def prompts(path: Path, args: argparse.Namespace, all_turns: bool = False) -> list[Prompt]:
    with reporting(most=50) as report:
        return read_prompts(path, reading(args), report, all_turns)


def messages(name: str) -> tuple[Message, ...]:
    """The conversation of `--messages`: a list of messages, a known API's request, or a trace."""
    try:
        with Path(name).open("rb") as file:  # read once, since it may be a pipe
            data = file.read(MAX_ROW_CHARACTERS + 1)
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}.") from None
    report = Report()
    sent = in_memory(name, f"{Path(name).stem}.json", data, found=False)
    documents = list(read([sent], Reading(), report, "chats"))
    chats = [document.content for document in documents if isinstance(document.content, Chat)]
    if len(chats) > 1 and not all(chat.is_turn for chat in chats):
        raise UserError(f"{name} holds {len(chats):,} conversations. Give a file with one.")
    if not chats and any(item.kind != "empty files" for item in report.skipped):
        raise UserError(f"{name} holds no messages. {' '.join(report.lines())}")
    if any(file.row_notes or file.notes for file in report.files):
        note(" ".join(report.lines()))
    turns = [{"role": role, "content": text} for chat in chats for role, text in chat.messages]
    try:
        return read_messages(turns)
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
