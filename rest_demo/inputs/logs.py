"""The rows of a log: what was said, and what the row tells of its time, category and thread."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.progress import Progress, silent
from rest_demo.inputs.cells import Row, at, is_structure, keyed, parsed
from rest_demo.inputs.documents import Chat, Document
from rest_demo.inputs.errors import ReadError
from rest_demo.inputs.files import read
from rest_demo.inputs.folders import expand, files_in
from rest_demo.inputs.names import key
from rest_demo.inputs.reading import Reading
from rest_demo.inputs.report import Report
from rest_demo.inputs.text import clean
from rest_demo.inputs.times import is_duration, is_time_of_day

MAX_ROWS = 500_000
MAX_CHARACTERS = 400_000_000  # a text that several rows repeat counts once

_TIMES = (
    *("timestamp", "time_stamp", "created_at", "create_time", "start_time", "started_at"),
    *("request_time", "created", "datetime", "date_time", "ts", "date", "time"),
)
_CATEGORIES = ("category", "task", "task_type", "topic", "intent", "use_case", "feature", "route")
_THREADS = ("conversation_id", "conv_id", "thread_id", "chat_id", "dialogue_id", "session_id")
_REPORT_EVERY_ROWS = 200


@dataclass(frozen=True)
class LogOptions:
    """What the user says of the logs. None leaves a field to be found by its name."""

    reading: Reading = Reading()
    time_field: str | None = None
    category_field: str | None = None


@dataclass(frozen=True)
class Entry(Chat):
    """One row: a whole conversation, one request with its response, or a single turn."""

    category: str | None = None
    thread: str | None = None
    time: Any = None  # as the row has it


def read_entries(
    sources: Sequence[str | Path], options: LogOptions, report: Report, progress: Progress = silent
) -> list[Entry]:
    """In the order of the files. `report` is filled with what was read."""
    files = files_in([path for source in sources for path in expand(source)], report)
    if len(sources) == 1:
        files.sort(key=lambda file: _by_numbers(str(file.path)))
    entries: list[Entry] = []
    texts: dict[str, str] = {}  # a request log says everything many times, and it is held once
    characters = 0
    for document in read(files, options.reading, report, "chats"):
        chat = document.content
        assert isinstance(chat, Chat)
        characters += sum(len(text) for _, text in chat.messages if text not in texts)
        if len(entries) == MAX_ROWS or characters > MAX_CHARACTERS:
            raise UserError(
                f"The logs have over {MAX_ROWS:,} rows or {MAX_CHARACTERS:,} characters. The "
                f"limit was passed at {document.where}. Give the logs of a shorter period."
            )
        if len(entries) % _REPORT_EVERY_ROWS == 0:
            progress("Reading the logs", document.done, 1)
        messages = tuple((role, texts.setdefault(text, text)) for role, text in chat.messages)
        entries.append(_entry(replace(chat, messages=messages), document, options))
    progress("Reading the logs", 1, 1)
    _check(entries, options, report)
    return entries


def _entry(chat: Chat, document: Document, options: LogOptions) -> Entry:
    nested = parsed(at(document.row, "metadata", "meta"))
    row = _with_dates_joined((keyed(nested) if isinstance(nested, dict) else {}) | document.row)

    def find(what: str, named: str | None, usual: Sequence[str]) -> Any:
        for name in [named] if named else filter(row.__contains__, usual):
            value = at(row, key(name), name)
            if value is None or is_structure(value):
                continue
            if named or name not in ("time", "request_time") or not is_duration(value):
                document.note(f"Took the {what} from {name!r}")
                return value
        return None

    return Entry(
        **vars(chat),
        category=_label(find("category", options.category_field, _CATEGORIES)),
        thread=_label(find("conversation", None, _THREADS)),
        time=find("time", options.time_field, _TIMES),
    )


def _with_dates_joined(row: Row) -> Row:
    """A time of day and the date beside it are one time, which both columns then hold."""
    for name in [name for name in row if "time" in name and is_time_of_day(row[name])]:
        date = next(filter(row.get, (name.replace("time", "date"), "date", "day")), None)
        if date and (name in _TIMES or date != "date"):  # a `response_time` is a duration
            row = row | dict.fromkeys((date, name), f"{row[date]} {row[name]}")
    return row


def _check(entries: list[Entry], options: LogOptions, report: Report) -> None:
    written = (turn for entry in entries for turn in entry.messages[entry.written_from :])
    if not any(role == "assistant" for role, _ in written):
        found = " ".join(report.lines(most=3))
        raise ReadError(f"The logs hold no answers to replay. {found}", "fields")
    for what, named in (("time", options.time_field), ("category", options.category_field)):
        if named and all(getattr(entry, what) is None for entry in entries):
            raise UserError(f"No row has a value in {named!r}. Check --{what}-field.")


def _label(value: Any) -> str | None:
    return None if value is None else " ".join(clean(str(value)).split()) or None


def _by_numbers(name: str) -> list[str]:
    """So that day-2 comes before day-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
