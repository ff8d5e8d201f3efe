"""What was read and what was not, so that the user can see whether it is what they meant."""

from collections import Counter
from dataclasses import dataclass, field

from rest_demo.inputs.text import clean

_MOST_ROW_NOTES = 20
_MOST_NAMES = 500


@dataclass
class FileRead:
    name: str
    guessed_encoding: str | None = None  # None if the file is Unicode, or the user named it
    header_line: int | None = None  # of a CSV or TSV file
    columns: list[str] = field(default_factory=list)  # all that a table has
    fields: list[str] = field(default_factory=list)  # the columns that were read
    rows: int | None = None  # None unless it is a table
    empty_rows: int = 0  # of those rows, the ones with no text
    lacks_fields: bool = False  # it lacks a field that the user named, so the usual rules chose
    unit: str = "line"  # or "row", in a file whose rows are not lines
    notes: list[str] = field(default_factory=list)  # any other guess, as a sentence
    row_notes: dict[str, list[int]] = field(default_factory=dict)  # [first line, count] of each

    def note_row(self, what: str, line: int) -> None:
        if what not in self.row_notes and len(self.row_notes) >= _MOST_ROW_NOTES:
            what = "Met other odd rows"
        self.row_notes.setdefault(what, [line, 0])[1] += 1

    def sentence(self) -> str:
        facts = []
        if self.rows is not None:
            empty = f" ({self.empty_rows:,} with no text)" if self.empty_rows else ""
            facts.append(_counted(self.rows, "row") + empty)
        if self.header_line:
            facts.append(f"header on line {self.header_line}")
        if self.fields:
            facts.append(f"text from {listed([repr(name[:80]) for name in self.fields], 10)}")
        if unread := [repr(name[:80]) for name in self.columns if name not in self.fields]:
            facts.append(f"not from {listed(unread, 10)}")
        if self.guessed_encoding:
            facts.append(f"encoding guessed to be {self.guessed_encoding}")
        if self.lacks_fields:
            facts.append("the chosen fields are not all in it")
        notes = list(self.notes)
        for what, (line, count) in self.row_notes.items():
            others = f" and in {_counted(count - 1, 'more row')}" if count > 1 else ""
            notes.append(f"{what}, on {self.unit} {line}{others}.")
        opening = f"Read {self.name}: {'; '.join(facts)}." if facts else f"Read {self.name}."
        return " ".join([opening, *notes])


@dataclass
class Skipped:
    name: str
    kind: str  # a plural that groups like cases, such as "binary files"
    detail: str = ""  # where the kind does not say it all

    def __post_init__(self) -> None:
        self.name, self.detail = clean(self.name), clean(self.detail)


@dataclass
class Report:
    """It fills up while the files are read. Every string in it may come from the user's files."""

    files: list[FileRead] = field(default_factory=list)  # tables, and any file with a note
    text_files: int = 0  # how many other files were read
    text_names: list[str] = field(default_factory=list)  # the names of the first text files
    skipped: list[Skipped] = field(default_factory=list)
    first_document: str = ""  # its opening
    cut_short: bool = False  # the build stopped at its limit of tokens
    chat_notes: dict[str, str] = field(default_factory=dict)  # a change to chats, and an example

    def note_text_file(self, name: str) -> None:
        self.text_files += 1
        if len(self.text_names) < _MOST_NAMES:
            self.text_names.append(clean(name))

    def lines(self, most: int = 50) -> list[str]:
        """Sentences for a person, without the first document. Each list is cut after `most`."""
        lines = [file.sentence() for file in self.files[:most]]
        if len(self.files) > most:
            lines.append(f"Read {_counted(len(self.files) - most, 'more file')} like those.")
        if self.text_files:
            names = listed(self.text_names, most, self.text_files)
            lines.append(f"Read {_counted(self.text_files, 'file')} as text: {names}.")
        lines += [f"{what}, as in {where}." for what, where in self.chat_notes.items()]
        if self.cut_short:
            lines.append("The limit of tokens was reached, so not all of that is indexed.")
        return lines + self.skipped_lines(most)

    def skipped_lines(self, most: int = 50) -> list[str]:
        kinds: dict[str, list[Skipped]] = {}
        for item in self.skipped:
            kinds.setdefault(item.kind, []).append(item)
        lines = []
        for kind, items in kinds.items():
            names = listed(sorted(item.name for item in items), most)
            lines.append(f"Skipped {kind}: {len(items):,} ({names}).")
            lines += [item.detail for item in items[:most] if item.detail]
        return lines

    def skipped_counts(self) -> Counter[str]:
        counts = Counter(item.kind for item in self.skipped)
        return counts + Counter({"empty rows": sum(file.empty_rows for file in self.files)})


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 30, total: int = 0) -> str:
    """`total` is how many there are, if `names` are only the first."""
    unnamed = max(total, len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {unnamed:,} more" if unnamed else "")
