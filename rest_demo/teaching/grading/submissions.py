"""Finding each student's files in a folder or archive, as a course's platform exports them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rest_demo.base.errors import UserError
from rest_demo.inputs.text import clean
from rest_demo.inputs.unpacking import File, open_archive, open_bytes

MAX_FILES, MAX_BYTES = 12, 10**6  # for one student, and for one file
# How each platform names a student's file or folder.
_BLACKBOARD = re.compile(
    r"(?P<name>.+)_attempt_(?P<when>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))?"
)
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<when>[^-]*\d{4}(?:-\d\d)*[^-]*?)(?: - (?P<file>.+))?"
)
_MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
_CANVAS = re.compile(r"(?P<name>.+?)(?:_LATE|_late)?_(?P<id>\d+)_\d+_(?P<file>.+)")
_GRADESCOPE = re.compile(r"(?P<name>submission_\d+)")
_EXPORTS = (_BLACKBOARD, _BRIGHTSPACE, _MOODLE, _CANVAS, _GRADESCOPE)
_GRADESCOPE_LIST = "submission_metadata.yml"
_CLOCK = re.compile(r"[- ](\d\d?)[-_ ]?(\d\d)(?:-(\d\d))?(?=(?: [AP]M)?$)")  # without its colons
_STAGE = re.compile(r"stage[ _-]?0?([1-9])(?!\d)", re.IGNORECASE)
_COPY_NUMBER = re.compile(r"(?<=stage\d)(?:-\d+| ?\(\d+\))+$")  # as Canvas or a browser adds it
_UNSAFE = re.compile(r'[\x00-\x1f\\/:*?"<>|]')

Entry = tuple[tuple[str, ...], File]  # a file, with the parts of its path
Student = tuple[str, str]  # a name and a number


class HandIn(NamedTuple):
    name: str  # as the student called the file
    file: File
    when: str = ""  # as the export spells it


@dataclass
class Submission:
    student: str
    id: str  # the platform's number for the student, or empty
    files: list[Path] = field(default_factory=list)  # copies, side by side in one folder
    remarks: list[str] = field(default_factory=list)  # on what was left out


def stage_of(name: str) -> int | None:
    """The stage that a file's name says it is for."""
    found = _STAGE.search(name)
    return int(found[1]) if found else None


def is_exported(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _EXPORTS)


def file_name(text: str) -> str:
    """Any text as the name of a file, on any system."""
    return _UNSAFE.sub("_", clean(text))


def read_submissions(given: Path, scratch: Path, note: Callable[[str], None]) -> list[Submission]:
    """By name. Each student's Python files are copied to a new folder in `scratch`."""
    if given.is_file() and given.suffix.lower() == ".py":  # it may import the files beside it
        return [Submission(clean(given.stem), "", [given.resolve()])]
    with ExitStack() as archives:
        by_student: dict[Student, list[HandIn]] = {}
        entries = _entries(given, archives)
        names = _gradescope_names(entries) | _blackboard_names(entries)
        is_one_student = any(re.fullmatch(r"stage\d\.py", parts[0]) for parts, _ in entries)
        for parts, file in entries:
            if is_one_student and len(parts) == 1:
                parts = (given.resolve().stem, *parts)
            if found := _owner(parts, file):
                owner, hand_in = found
                for member in names.get(owner[0]) or [owner]:
                    by_student.setdefault(member, []).append(hand_in)
            elif parts != (_GRADESCOPE_LIST,):
                note(f"Left out {parts[0]}, which belongs to no student.")
        submissions = []
        for index, ((student, number), files) in enumerate(by_student.items()):
            submissions.append(Submission(clean(student), number))
            (scratch / str(index)).mkdir()
            _copy(files, submissions[-1], scratch / str(index), archives)
    if not submissions:
        raise UserError(f"{given} holds no submission. Give a folder with one for each student.")
    return sorted(submissions, key=lambda row: (row.student.casefold(), row.id))


def _entries(given: Path, archives: ExitStack) -> list[Entry]:
    whole = File(given, given.name)
    if given.is_dir():
        entries = list(_walk(given))
    elif given.is_file() and whole.is_archive:
        entries = _members(whole, archives)
    else:
        raise UserError(f"There is no folder, archive or .py file {given}.")
    # Unpacking an export, or packing it again, often puts one more folder around the students'.
    tops = {parts[0] for parts, _ in entries}
    if len(tops) == 1 and not is_exported(*tops):
        inner = [(parts[1:], file) for parts, file in entries if parts[1:]]
        if any(len(parts) > 1 or is_exported(parts[0]) for parts, _ in inner):
            return inner
    return entries


def _walk(root: Path) -> Iterator[Entry]:
    """An empty folder gives an entry too, so that its student gets a row."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not _is_litter(name))
        names = sorted(name for name in names if not _is_litter(name))
        above = Path(parent).relative_to(root).parts
        if above and not (folders or names):
            yield (*above, ""), File(parent, "")
        for name in names:
            yield (*above, name), File(Path(parent, name), name)


def _members(archive: File, archives: ExitStack) -> list[Entry]:
    members, _ = archives.enter_context(open_archive(archive))
    entries = [
        (PurePosixPath(member.name.removeprefix(f"{archive.name}/")).parts, member)
        for member in members
    ]
    return [(parts, file) for parts, file in entries if parts and not any(map(_is_litter, parts))]


def _is_litter(name: str) -> bool:
    return name.startswith((".", "__")) or name == "venv"


def _owner(parts: tuple[str, ...], file: File) -> tuple[Student, HandIn] | None:
    top, in_folder = parts[0], len(parts) > 1
    if found := next(filter(None, (pattern.fullmatch(top) for pattern in _EXPORTS)), None):
        told = found.groupdict("")
        name = parts[-1] if in_folder else told.get("file", "")
        return (told["name"], told.get("id", "")), HandIn(name, file, told.get("when", ""))
    if in_folder:
        return (top, ""), HandIn(parts[-1], file)
    if file.suffix != ".py" and not file.is_archive:
        return None
    stage = _STAGE.search(top)
    if stage and (student := top[: stage.start()].strip(" _-")):  # a name, and then the stage
        return (student, ""), HandIn(top[stage.start() :], file)
    return (Path(top).stem, ""), HandIn(top, file)


def _blackboard_names(entries: list[Entry]) -> dict[str, list[Student]]:
    """Blackboard puts the assignment's title before each user name."""
    names = [found["name"] for parts, _ in entries if (found := _BLACKBOARD.fullmatch(parts[0]))]
    title = os.path.commonprefix(names).rfind("_") + 1  # noqa: RUF071 (these are no paths)
    return {name: [(name[title:], "")] for name in names}


def _gradescope_names(entries: list[Entry]) -> dict[str, list[Student]]:
    """Gradescope numbers its folders, and lists who handed in each. A group has several names."""
    if not (file := dict(entries).get((_GRADESCOPE_LIST,))):
        return {}
    import yaml

    try:
        with open_bytes(file) as stream:
            listed = yaml.load(stream, yaml.BaseLoader)  # which makes only strings, lists and dicts
        return {
            folder: [(who[":name"], who.get(":sid") or who[":email"]) for who in on[":submitters"]]
            for folder, on in listed.items()
        }
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{file.path} does not name the students. Export it again.") from None


def _latest(files: list[HandIn], remarks: list[str]) -> list[tuple[str, File]]:
    """A file that was handed in again takes the place of the earlier one."""
    order = list(dict.fromkeys(hand_in.when for hand_in in files))
    if len(order) > 1:
        from rest_demo.inputs.times import read_times

        spelled = [_CLOCK.sub(lambda c: f" {c[1]}:{c[2]}:{c[3] or '00'}", when) for when in order]
        seconds = dict(zip(order, (read_times([text])[0] for text in spelled), strict=True))
        order.sort(key=lambda when: seconds[when] or 0)
    latest = {name: when for name, _, when in sorted(files, key=lambda f: order.index(f.when))}
    for name in dict.fromkeys(name for name, _, when in files if name and when != latest[name]):
        remarks.append(f"{name} was handed in again, so the copy from {latest[name]} was read.")
    return [(name, file) for name, file, when in files if when == latest[name]]


def _copy(files: list[HandIn], submission: Submission, folder: Path, archives: ExitStack) -> None:
    """Under names by which the files can import each other, such as stage3.py."""
    loose = [hand_in for hand_in in files if not hand_in.file.is_archive]
    for name, file, when in files:
        if file.is_archive:
            try:
                loose += [HandIn(path[-1], inner, when) for path, inner in _members(file, archives)]
            except UserError:
                submission.remarks.append(f"{name} cannot be unpacked.")
    unpacked = _latest(loose, submission.remarks)
    sources = [(name, file) for name, file in unpacked if file.suffix == ".py"]
    if others := [name for name, file in unpacked if name and file.suffix != ".py"]:
        submission.remarks.append(f"Left out what is not a .py file: {', '.join(others[:5])}.")
    if len(sources) > MAX_FILES:
        submission.remarks.append(f"Only {MAX_FILES} of the {len(sources)} .py files were read.")
    sources.sort(key=lambda source: (stage_of(source[0]) is None, len(source[0])))
    for name, file in sources[:MAX_FILES]:
        stem = file_name(name)[: -len(".py")]
        wanted = [_COPY_NUMBER.sub("", stem), stem, *(f"{stem} ({n})" for n in range(1, MAX_FILES))]
        try:
            with open_bytes(file) as stream:
                data = stream.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                submission.remarks.append(f"{name} is over {MAX_BYTES:,} bytes, and was not read.")
                continue
            copy = next(path for choice in wanted if not (path := folder / f"{choice}.py").exists())
            copy.write_bytes(data)
            submission.files.append(copy)
        except (UserError, OSError):
            submission.remarks.append(f"{name} cannot be read.")
