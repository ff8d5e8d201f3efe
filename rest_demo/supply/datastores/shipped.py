"""The corpora that need no download. Each is indexed on first use, once for each tokenizer."""

import gzip
import json
import os
import platform
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.fingerprint import digest
from rest_demo.base.paths import CORPORA, cache_dir
from rest_demo.base.progress import Progress
from rest_demo.core.datastore.manifest import MANIFEST
from rest_demo.core.datastore.store import Datastore
from rest_demo.inputs.documents import Corpus
from rest_demo.inputs.files import corpus_of_files
from rest_demo.inputs.reading import Reading
from rest_demo.inputs.unpacking import File
from rest_demo.supply.datastores.build import corpus_key, cutting_key, write_corpus
from rest_demo.supply.datastores.target import WriteError, writing
from rest_demo.supply.datastores.verify import verify

_FILES = "*.jsonl*"  # of a corpus; some are compressed with gzip
_WRITTEN_BY = "answers written by "
_STDLIB = Path(sysconfig.get_path("stdlib"))
_NOT_THE_LIBRARY = {"test", "tests", "idle_test", "site-packages", "dist-packages", "__pycache__"}


def shipped_names() -> list[str]:
    return [*sorted({path.parent.name for path in CORPORA.glob(f"*/{_FILES}")}), "stdlib"]


def is_shipped(source: str | Path) -> bool:
    """A datastore that the user has built under the same name comes first."""
    return source in shipped_names() and not Path(source, MANIFEST).is_file()


def author_of(store: Datastore) -> str | None:
    """The model that wrote a shipped corpus, without its owner's name."""
    return store.origin.removeprefix(_WRITTEN_BY) if store.origin.startswith(_WRITTEN_BY) else None


def shipped_texts() -> Iterator[str]:
    """Every message of the shipped answers."""
    return (message["content"] for record in _records("*") for message in record["messages"])


def shipped_questions() -> Iterator[str]:
    """The first question of each shipped chat."""
    return (record["messages"][0]["content"] for record in _records("*"))


def shipped_folder(name: str, tokenizer: Any) -> Path:
    """Where the index is kept. Two Pythons or two checkouts on one machine each get their own."""
    source = _STDLIB if name == "stdlib" else CORPORA
    key = digest(str(source), cutting_key(tokenizer, chats=name != "stdlib"))
    return cache_dir() / "datastores" / f"{name}-{key}"


def open_shipped(name: str, tokenizer: Any, progress: Progress) -> Datastore:
    """Index the corpus if the cached index is missing, out of date or damaged."""
    corpus = _standard_library() if name == "stdlib" else _chats(name)
    folder = shipped_folder(name, tokenizer)
    key = corpus_key(corpus, tokenizer, chats=name != "stdlib")

    def cached() -> Datastore | None:
        with suppress(UserError):
            verify(folder)  # these indexes are small enough to hash at each start
            store = Datastore.open(folder, name, may_be_overwritten=True, public=True)
            if store.manifest.corpora == (key,):
                return store
        return None

    if store := cached():
        return store
    try:
        with writing(folder, progress) as target:
            if store := cached():  # another process built it while this one waited
                return store
            write_corpus(corpus, key, target, tokenizer, progress)
            return Datastore.open(folder, name, may_be_overwritten=True, public=True)
    except WriteError as error:
        raise UserError(
            f"Cannot keep the index of {name} in {folder}: {error.reason}. Mend that, or set "
            "REST_DEMO_CACHE to another folder."
        ) from None


def _standard_library() -> Corpus:
    files = []
    for parent, folders, names in os.walk(_STDLIB):
        folders[:] = sorted(set(folders) - _NOT_THE_LIBRARY)
        paths = [Path(parent, name) for name in sorted(names) if name.endswith(".py")]
        files += [
            File(path, path.relative_to(_STDLIB).as_posix(), found=True)
            for path in paths
            if path.is_file()
        ]
    origin = f"the Python {platform.python_version()} standard library"
    return corpus_of_files(files, origin)


def _chats(name: str) -> Corpus:
    author = str(next(_records(name)).get("generated_by", "")).rpartition("/")[2]
    origin = _WRITTEN_BY + author if author else f"the shipped corpus {name}"
    files = [File(path, path.name) for path in sorted((CORPORA / name).glob(_FILES))]
    return corpus_of_files(files, origin, Reading(encoding="utf-8"))


def _records(name: str) -> Iterator[dict[str, Any]]:
    """The rows of the shipped corpus `name`, or of them all for "*"."""
    for path in sorted(CORPORA.glob(f"{name}/{_FILES}")):
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from map(json.loads, file)
