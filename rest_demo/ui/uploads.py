"""Visitors' own datastores: private to one open page, limited in size, and removed after it."""

import atexit
import os
import re
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import gradio as gr

from rest_demo.corpus.documents import Corpus, Document
from rest_demo.corpus.encoding import open_bytes
from rest_demo.corpus.fields import CHOOSE_A_FIELD
from rest_demo.corpus.files import File, Reading, corpus_of_files
from rest_demo.corpus.records import record_format
from rest_demo.corpus.text import clean
from rest_demo.datastore.build import build
from rest_demo.datastore.catalog import close_datastore
from rest_demo.datastore.labels import Labelled, unused_label
from rest_demo.errors import UserError
from rest_demo.ui import visitors

MAX_BYTES = 10 * 10**6  # of one upload, unpacked
MAX_FILES = 500
MAX_ROWS = 100_000
MAX_DATASTORES = 5  # of one visitor
MAX_SERVER_BYTES = 2 * 10**9  # of all visitors' datastores
IDLE_SECONDS = 6 * 3600  # for a client that never says that it has left
_NAME_CHARACTERS = 60
_LARGER = "Send less, or use `rest-demo datastore build` on your own machine."


@dataclass(frozen=True)
class Upload:
    files: Sequence[tuple[str, bytes]]  # each with the name that the visitor gave it
    name: str = ""
    column: str = ""


@dataclass
class _Shelf:
    folders: dict[str, Path] = field(default_factory=dict)
    used: float = field(default_factory=time.monotonic)


_shelves: dict[str | None, _Shelf] = {}
_lock = threading.RLock()


def datastores_of(visitor: gr.Request) -> dict[str, str]:
    """This visitor's datastores, as folders by name."""
    with _lock:
        for session, shelf in list(_shelves.items()):
            if time.monotonic() - shelf.used > IDLE_SECONDS:
                _empty(session)
        if (own := _shelves.get(visitors.key(visitor))) is None:
            return {}
        own.used = time.monotonic()
        return {name: str(folder) for name, folder in own.folders.items()}


def offered_to(visitor: gr.Request | None, served: Mapping[str, Labelled]) -> dict[str, Labelled]:
    """The server's datastores and this visitor's own, by label."""
    offered = dict(served)
    for name, folder in (datastores_of(visitor) if visitor else {}).items():
        label = unused_label(name, offered)
        offered[label] = Labelled(label, folder, is_upload=True)
    return offered


def add(visitor: gr.Request, upload: Upload, tokenizer: Any) -> tuple[str, Counter[str]]:
    """Build a datastore for this visitor. Returns its folder, and what was skipped."""
    _check_room(visitor, upload)
    with _lock:
        shelf = _shelves.setdefault(visitors.key(visitor), _Shelf())
    folder = Path(tempfile.mkdtemp(dir=_root()))
    try:
        with tempfile.TemporaryDirectory(dir=_root()) as scratch:
            name, skipped = _build(upload, Path(scratch), folder, tokenizer, shelf)
        with _lock:
            if _shelves.get(visitors.key(visitor)) is not shelf:
                raise UserError("The page lost its connection during the build. Reload it.")
            shelf.folders[name] = folder
    except BaseException:
        _delete(folder)
        raise
    return str(folder), skipped


def remove(visitor: gr.Request, folder: str) -> None:
    with _lock:
        for name, own in datastores_of(visitor).items():
            if own == folder:
                _delete(_shelves[visitors.key(visitor)].folders.pop(name))


def forget(visitor: gr.Request) -> None:
    with _lock:
        _empty(visitors.key(visitor))


def _check_room(visitor: gr.Request, upload: Upload) -> None:
    if not visitors.key(visitor):
        raise UserError("An upload belongs to an open page. Add it from the Datastores tab.")
    if not upload.files:
        raise UserError("There is nothing to index. Paste some text, or choose files.")
    if len(upload.files) > MAX_FILES:
        raise UserError(f"An upload holds at most {MAX_FILES} files. {_LARGER}")
    if len(datastores_of(visitor)) >= MAX_DATASTORES:
        raise UserError(f"You can keep {MAX_DATASTORES} datastores at once. Remove one first.")
    with _lock:
        folders = [folder for shelf in _shelves.values() for folder in shelf.folders.values()]
        used = sum(path.stat().st_size for folder in folders for path in folder.glob("*.shard"))
    if used > MAX_SERVER_BYTES:
        raise UserError("This server's space for uploads is full. Try again later.")


def _build(
    upload: Upload, scratch: Path, folder: Path, tokenizer: Any, shelf: _Shelf
) -> tuple[str, Counter[str]]:
    # A visitor's file name is only ever a label. The path keeps no more of it than the format.
    files = [
        File(scratch / f"{number}.{record_format(Path(name)) or 'txt'}", _label(name) or "file")
        for number, (name, _) in enumerate(upload.files)
    ]
    name = wanted = _label(upload.name) or files[0].name
    for copy in range(2, MAX_DATASTORES + 2):
        name = f"{wanted} ({copy})" if name in shelf.folders else name
    origin = files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    columns = tuple(column for column in upload.column.split(",") if column.strip())
    try:
        _save(files, [data for _, data in upload.files])
        corpus = corpus_of_files(files, origin, Reading(columns), Counter())
        build(replace(corpus, documents=lambda: _limited(corpus)), folder, tokenizer)
    except UserError as error:
        message = str(error).replace(CHOOSE_A_FIELD, "Type one of them in the Column box.")
        message = re.sub(r", or name its encoding with --encoding.*", ".", message)
        for file in files:
            message = message.replace(str(file.path), file.name)
        raise UserError(message.replace(str(folder), name)) from None
    return name, corpus.skipped


def _save(files: Sequence[File], contents: Sequence[bytes]) -> None:
    room = MAX_BYTES
    for file, data in zip(files, contents, strict=True):
        if record_format(file.path) == "parquet":  # no one can tell how far a small one unpacks
            raise UserError(
                f"{file.name} is Parquet, which this page does not take. Save it as CSV."
            )
        try:
            file.path.write_bytes(data)
        except OSError:
            raise UserError("This server's disk is full. Try again later.") from None
        with open_bytes(file.path) as unpacked:
            room -= len(unpacked.read(room + 1))
        if room < 0:
            raise UserError(f"An upload holds at most {MAX_BYTES // 10**6} MB unpacked. {_LARGER}")


def _limited(corpus: Corpus) -> Iterator[Document]:
    for count, document in enumerate(corpus.documents(), 1):
        if count > MAX_ROWS:
            raise UserError(f"An upload holds at most {MAX_ROWS:,} rows. {_LARGER}")
        yield document


def _label(name: str) -> str:
    return "".join(filter(str.isprintable, clean(name))).strip()[:_NAME_CHARACTERS]


def _empty(session: str | None) -> None:
    for folder in _shelves.pop(session, _Shelf()).folders.values():
        _delete(folder)


def _delete(folder: Path) -> None:
    close_datastore(folder)
    shutil.rmtree(folder, ignore_errors=True)


@cache
def _root() -> Path:
    """Inside the server's own temporary folder, if it has one, which goes when the server does."""
    root = Path(tempfile.mkdtemp(prefix="datastores-", dir=os.environ.get("GRADIO_TEMP_DIR")))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root
