"""Opening a datastore by what a user calls it: a shipped name, a folder or a Hub repository."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rest_demo.base.arguments import expect
from rest_demo.base.errors import UserError
from rest_demo.base.labels import Labelled, unused_label
from rest_demo.base.progress import Progress, silent
from rest_demo.core.datastore.manifest import MANIFEST, DamagedError
from rest_demo.core.datastore.store import Datastore
from rest_demo.inputs.hub import is_repository
from rest_demo.supply.datastores.build import check_tokenizer
from rest_demo.supply.datastores.hub import fetch_datastore
from rest_demo.supply.datastores.shipped import (
    is_shipped,
    open_shipped,
    shipped_folder,
    shipped_names,
)

DEFAULTS = ("smollm2-answers", "stdlib")

Source = str | os.PathLike[str] | Labelled
Datastores = Iterable[Datastore | Source] | Datastore | Source | None  # as a program gives them

# By absolute folder or repository, each with the stamp that its manifest had.
_open: dict[str, tuple[Datastore, object]] = {}
_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
if hasattr(os, "register_at_fork"):  # the thread that holds a lock does not survive a fork
    os.register_at_fork(after_in_child=_locks.clear)


def listed_datastores(function: str, given: Any) -> tuple[Datastore | Source, ...] | None:
    """The `datastores` argument of a public function, which may be a single datastore."""
    if given is None:
        return None
    listed = (
        tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    )
    expect(function, "datastores", listed, Datastore | str | os.PathLike)
    return listed


def open_datastores(
    sources: Iterable[Source | Datastore] | None, tokenizer: Any, progress: Progress = silent
) -> list[Datastore]:
    """The datastores of one run, each once and each under a name of its own.

    None means the defaults. The list keeps its contents even if a folder is built again meanwhile.
    """
    stores: dict[object, Datastore] = {}
    for source in DEFAULTS if sources is None else sources:
        if not isinstance(source, Datastore):
            store = open_datastore(source, tokenizer, progress)
        else:
            store = source
            if store.path:  # one made in memory from token ids names no tokenizer
                check_tokenizer(store, tokenizer)
        identity = (store.path.resolve(), store.fingerprint) if store.path else store
        if identity not in stores:
            taken = [other.name for other in stores.values()]
            stores[identity] = store.called(unused_label(store.name, taken))
    return list(stores.values())


def open_datastore(source: Source, tokenizer: Any, progress: Progress = silent) -> Datastore:
    """Open a datastore for this tokenizer, indexing or downloading it first if need be.

    It stays open for the next call, unless it is built again meanwhile.
    """
    if isinstance(source, Labelled):
        store = _open_labelled(source, tokenizer, progress)
    else:
        store = _open_once(os.fspath(source), tokenizer, progress, may_be_overwritten=True)
    check_tokenizer(store, tokenizer)
    return store


def labelled(places: Iterable[str]) -> dict[str, Labelled]:
    """Each datastore once, by the label that `open_datastores` would give it. Nothing is opened."""
    found: dict[str, Labelled] = {}
    seen = set()
    for place in places:
        path = Path(absolute_place(place))
        if path not in seen:
            seen.add(path)
            label = unused_label(path.name or place, found)
            found[label] = Labelled(label, place)
    return found


def absolute_place(place: str) -> str:
    """A folder's whole path. A shipped name or a Hub repository stays as it is."""
    is_folder = not (is_shipped(place) or is_repository(place))
    return str(Path(place).expanduser().resolve()) if is_folder else place


def open_built(
    source: str | Path, progress: Progress = silent, *, may_be_overwritten: bool = False
) -> Datastore:
    """A folder or a Hub repository, whichever tokenizer it was built for."""
    if is_repository(source):
        name = str(source).rpartition("/")[2]
        return Datastore.open(fetch_datastore(str(source), progress), name)
    folder = Path(source).expanduser()
    if not os.path.lexists(folder) or source == "":
        raise UserError(
            f"There is no datastore {source}. Give {', '.join(shipped_names())}, a folder made by "
            "`rest-demo datastore build`, or a Hub repository as OWNER/NAME."
        )
    return Datastore.open(folder, may_be_overwritten=may_be_overwritten)


def close_datastore(folder: Path) -> None:
    """Let go of its files, so that the folder can be deleted."""
    _open.pop(_key(folder), None)
    _locks.pop(_key(folder), None)


def _open_labelled(source: Labelled, tokenizer: Any, progress: Progress) -> Datastore:
    label, place = source.label, source.place
    try:
        store = _open_once(place, tokenizer, progress, may_be_overwritten=not source.is_upload)
    except UserError as error:
        if is_shipped(place) or is_repository(place):
            raise
        folder = Path(place).expanduser()
        if source.is_upload or not folder.exists():
            raise UserError(f"The datastore {label} has been removed. Choose another.") from None
        if isinstance(error, DamagedError):
            raise DamagedError(label, error.args[1]) from None
        raise UserError(str(error).replace(str(folder), label)) from None
    return store.called(label)


def _open_once(
    place: str, tokenizer: Any, progress: Progress, may_be_overwritten: bool
) -> Datastore:
    shipped = is_shipped(place)
    key = str(shipped_folder(place, tokenizer)) if shipped else _key(place)
    with _locks[key]:
        store, stamp = _open.get(key, (None, None))
        if store is None or stamp is None or stamp != _stamp(store) or store.was_overwritten:
            _open.pop(key, None)
            if shipped:
                store = open_shipped(place, tokenizer, progress)
            else:
                store = open_built(place, progress, may_be_overwritten=may_be_overwritten)
            _open[key] = store, _stamp(store)
    return store


def _key(source: str | Path) -> str:
    return str(source if is_repository(source) else Path(source).expanduser().absolute())


def _stamp(store: Datastore) -> object:
    """Changes when a file of the datastore does; None when one is gone."""
    names = [MANIFEST, *(shard.file for shard in store.manifest.shards)]
    try:
        stats = [Path(store.path or "", name).stat() for name in names]
    except OSError:
        return None
    return [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
