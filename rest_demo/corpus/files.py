"""A corpus from files and folders: text, code and tables."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path

from rest_demo.corpus.documents import Corpus, Document
from rest_demo.corpus.encoding import Meter, NotTextError, UnknownEncodingError, open_text
from rest_demo.corpus.fields import (
    KNOWN_FIELDS,
    NoTextError,
    WhichTextError,
    documents_of,
    is_chat,
    normal,
)
from rest_demo.corpus.records import read_records, record_format
from rest_demo.corpus.text import PIECE_CHARACTERS, clean, split_text
from rest_demo.datastore.target import is_datastore
from rest_demo.errors import UserError
from rest_demo.fingerprint import digest

_TOOL_FOLDERS = {
    *(".git", ".hg", ".svn", ".venv", ".tox", ".nox", ".ipynb_checkpoints", "__MACOSX"),
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".cache", "node_modules"),
}
_DOCUMENT_MARKS = ("%PDF-", "{\\rtf")  # they start as text, and are not


@dataclass(frozen=True)
class Reading:
    """How to read the files. By default, everything is detected."""

    fields: tuple[str, ...] = ()
    encoding: str | None = None
    as_text: bool = False  # take tables as plain text too


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # for its documents: relative to the folder that was given
    found: bool = False  # in a folder, rather than named by the user


def corpus_of_paths(
    sources: Sequence[str | Path], reading: Reading | None = None, out: Path | None = None
) -> Corpus:
    """Files, and everything in folders except `out`, where the datastore is going."""
    skipped: Counter[str] = Counter()
    paths = [path for source in sources for path in _expand(source)]
    files: dict[Path, File] = {}
    for path in paths:
        for file in _walk(path, skipped, out) if path.is_dir() else [File(path, path.name)]:
            files.setdefault(file.path.resolve(), file)
    names = [clean(path.resolve().name or str(path)) for path in paths]
    origin = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
    return corpus_of_files(list(files.values()), origin, reading or Reading(), skipped)


def corpus_of_files(
    files: Sequence[File], origin: str, reading: Reading, skipped: Counter[str]
) -> Corpus:
    stats = [file.path.stat() for file in files]
    stamps = [
        (str(file.path.resolve()), file.name, stat.st_size, stat.st_mtime_ns)
        for file, stat in zip(files, stats, strict=True)
    ]

    size = sum(stat.st_size for stat in stats)
    of_tables = sum(bool(record_format(file.path)) for file in files) >= len(files) / 4

    def documents() -> Iterator[Document]:
        done = 0
        for file, stat in zip(files, stats, strict=True):
            meter = Meter()
            try:
                for document in _read(file, reading, meter, skipped):
                    yield replace(document, done=done + (meter.position or stat.st_size))
            except NotTextError:
                if len(files) == 1 and not file.found:
                    raise
                skipped["binary files"] += 1
            except UserError as error:
                if not file.found:
                    raise
                # Among code, an unclear table is a fixture. As the data, it is worth a question.
                fixture = not of_tables and stat.st_size < size / 2
                unclear = (NoTextError, WhichTextError) if fixture else NoTextError
                if isinstance(error, UnknownEncodingError):
                    skipped["files in an unknown encoding (see --encoding)"] += 1
                elif isinstance(error, unclear):
                    skipped["tables with no clear text field (see --field, --as-text)"] += 1
                elif record_format(file.path) in (None, "parquet") or reading.as_text:
                    raise
                else:
                    raise UserError(f"{error} Or read tables as text, with --as-text.") from None
            done += stat.st_size

    key = digest(origin, stamps, reading.fields, reading.encoding, reading.as_text)
    return Corpus(origin, key, size, documents, skipped)


def _expand(source: str | Path) -> list[Path]:
    path = Path(source).expanduser()
    # A Windows shell leaves *.txt to the program.
    paths = [path] if os.path.lexists(path) else sorted(map(Path, glob(str(path))))  # noqa: PTH207
    if not paths or source == "":
        raise UserError(
            f"There is no file or folder {source}. Check the path; a Hub dataset is hf:OWNER/NAME."
        )
    for path in paths:
        if not (path.is_file() or path.is_dir()):
            raise UserError(f"{path} is not an ordinary file. Save its text in one first.")
        if is_datastore(path):
            raise UserError(f"{path} is a datastore already. Give the text it was built from.")
        if path.suffix == ".idx" and len(paths) == 1:
            raise UserError(f"{path} is an index. Use `rest-demo datastore import` for it.")
    return paths


def _walk(root: Path, skipped: Counter[str], out: Path | None) -> Iterable[File]:
    """In one order on every system, so that the same folder gives the same datastore."""

    def unreadable(error: OSError) -> None:
        skipped["unreadable files and folders"] += 1

    for parent, folders, names in os.walk(root, onerror=unreadable):
        kept = []
        for name in sorted(folders):
            folder = Path(parent, name)
            if (out and folder.resolve() == out.resolve()) or is_datastore(folder):
                continue
            if name in _TOOL_FOLDERS or _is_environment(folder):
                skipped["folders such as .git and virtual environments"] += 1
            elif folder.is_symlink():
                skipped["links to folders"] += 1
            else:
                kept.append(name)
        folders[:] = kept
        for name in sorted(names):
            path = Path(parent, name)
            if os.access(path, os.R_OK) and path.is_file():
                yield File(path, path.relative_to(root).as_posix(), found=True)
            else:
                skipped["unreadable files and folders"] += 1


def _is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def _read(file: File, reading: Reading, meter: Meter, skipped: Counter[str]) -> Iterator[Document]:
    name, kind = clean(file.name), record_format(file.path)
    if kind == "parquet" or (kind and not reading.as_text and not _is_settings(file, reading)):
        rows = read_records(file.path, reading.fields, reading.encoding, meter)
        yield from documents_of(rows, str(file.path), name, reading.fields, skipped)
        return
    with open_text(file.path, reading.encoding, meter) as text:
        pieces = split_text(iter(lambda: text.read(PIECE_CHARACTERS), ""))
        opening = next(pieces, None)
        if opening is None:
            skipped["empty files"] += 1
            return
        if opening.startswith(_DOCUMENT_MARKS):
            raise NotTextError(f"{file.path} is a PDF or RTF document. Save it as plain text.")
        yield Document(name, opening)
        for piece in pieces:
            yield Document(name, piece, continues=True)


def _is_settings(file: File, reading: Reading) -> bool:
    """Whether this is a file like package.json: no table, but part of the code around it."""
    if not file.found or record_format(file.path) != "json":
        return False
    rows = read_records(file.path, encoding=reading.encoding)
    try:
        _, first = next(rows, (0, {}))
        texts = [first.get(name) for name in (*KNOWN_FIELDS, *map(normal, reading.fields))]
        has_text = any(isinstance(text, str) or is_chat(text) for text in texts)
        return not has_text and next(rows, None) is None
    except UserError:
        return True
