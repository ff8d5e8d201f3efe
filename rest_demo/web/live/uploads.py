"""Visitors' own datastores: private to one browser tab, limited in size, and removed after it.

A `visitor` is the key that `visitors.key` gives.
"""

import shutil
import tempfile
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.labels import Labelled, unused_label
from rest_demo.inputs.dropped import UploadLimits, corpus_of_dropped
from rest_demo.inputs.reading import Reading
from rest_demo.inputs.report import Report
from rest_demo.inputs.text import clean
from rest_demo.supply.datastores.build import build
from rest_demo.supply.datastores.catalog import close_datastore
from rest_demo.supply.datastores.target import WriteError
from rest_demo.web.live import scratch

MAX_BYTES = 10 * 10**6  # of one upload, unpacked
MAX_FILES = 500
MAX_ROWS = 100_000
MAX_DATASTORES = 5  # of one visitor
MAX_SERVER_BYTES = 2 * 10**9  # of all visitors' datastores
IDLE_SECONDS = 6 * 3600  # for a script that never says that it has left
_NAME_CHARACTERS = 60
_LARGER = "Send less, or use `rest-demo datastore build` on your own machine."


@dataclass(frozen=True)
class Upload:
    files: Sequence[tuple[str, bytes]]  # each with the name that the visitor gave it
    name: str = ""
    reading: Reading = field(default_factory=Reading)


@dataclass(frozen=True)
class Built:
    folder: Path
    nbytes: int
    report: Report


@dataclass
class _Shelf:
    built: dict[str, Built] = field(default_factory=dict)  # by label
    building: int = 0
    used: float = field(default_factory=time.monotonic)


_shelves: dict[str | None, _Shelf] = {}  # by visitor
_lock = threading.RLock()


def datastores_of(visitor: str | None) -> dict[str, Built]:
    """This visitor's datastores, by label."""
    with _lock:
        for key, shelf in list(_shelves.items()):
            if time.monotonic() - shelf.used > IDLE_SECONDS:
                forget(key)
        if (own := _shelves.get(visitor)) is None:
            return {}
        own.used = time.monotonic()
        return dict(own.built)


def offered_to(visitor: str | None, served: Mapping[str, Labelled]) -> dict[str, Labelled]:
    """The server's datastores and this visitor's own, by label."""
    own = {
        label: Labelled(label, str(built.folder), is_upload=True)
        for label, built in datastores_of(visitor).items()
    }
    return {**served, **own}


def is_building(visitor: str | None) -> bool:
    """A build goes on when the page that asked for it is reloaded."""
    with _lock:
        return _shelves.get(visitor, _Shelf()).building > 0


def add(visitor: str | None, upload: Upload, tokenizer: Any, taken: Collection[str] = ()) -> str:
    """Build a datastore for this visitor. Returns its label, which is none of those `taken`."""
    if not visitor:
        raise UserError("An upload belongs to an open page. Add it from the Datastores tab.")
    with _lock:
        _check_room(visitor, upload)
        shelf = _shelves.setdefault(visitor, _Shelf())
        shelf.building += 1
    try:
        built = _build(upload, tokenizer)
        with _lock:
            if _shelves.get(visitor) is not shelf:
                _delete(built.folder)
                raise UserError("The page lost its connection during the build. Reload it.")
            wanted = _label(upload.name) or _label(upload.files[0][0]) or "upload"
            label = unused_label(wanted, [*taken, *shelf.built])
            shelf.built[label] = built
            return label
    finally:
        with _lock:
            shelf.building -= 1


def remove(visitor: str | None, label: str) -> None:
    with _lock:
        if built := _shelves.get(visitor, _Shelf()).built.pop(label, None):
            _delete(built.folder)


def forget(visitor: str | None) -> None:
    with _lock:
        for built in _shelves.pop(visitor, _Shelf()).built.values():
            _delete(built.folder)


def _check_room(visitor: str | None, upload: Upload) -> None:
    if not upload.files:
        raise UserError("There is nothing to index. Paste some text, or choose files.")
    if len(datastores_of(visitor)) >= MAX_DATASTORES:
        raise UserError(f"You can keep {MAX_DATASTORES} datastores at once. Remove one first.")
    used = sum(built.nbytes for shelf in _shelves.values() for built in shelf.built.values())
    if used > MAX_SERVER_BYTES:
        raise UserError("This server's space for uploads is full. Try again later.")


def _build(upload: Upload, tokenizer: Any) -> Built:
    """A visitor's file names are only ever labels: none becomes part of a path."""
    limits = UploadLimits(bytes=MAX_BYTES, files=MAX_FILES, rows=MAX_ROWS, advice=_LARGER)
    corpus = corpus_of_dropped(upload.files, limits, upload.reading)
    try:
        folder = Path(tempfile.mkdtemp(dir=scratch.folder()))
        try:
            return Built(folder, build(corpus, folder, tokenizer).nbytes, corpus.report)
        except BaseException:
            _delete(folder)
            raise
    except (OSError, WriteError):  # their messages name the server's folders and flags
        raise UserError("This server is out of disk space or memory. Try again later.") from None


def _label(name: str) -> str:
    return "".join(filter(str.isprintable, clean(name))).strip()[:_NAME_CHARACTERS].strip()


def _delete(folder: Path) -> None:
    close_datastore(folder)
    shutil.rmtree(folder, ignore_errors=True)
