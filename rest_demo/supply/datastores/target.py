"""Writing a datastore's folder so that nothing is lost, whenever the writer is stopped.

New shards go beside the old ones, each noted in a journal once it is safely on disk. The
manifest is replaced last, in one step. Until then readers see the earlier datastore, whole.
"""

import errno
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from rest_demo.base.errors import UserError
from rest_demo.base.files import partial_file, write_atomically
from rest_demo.base.progress import Progress
from rest_demo.core.datastore.manifest import (
    FORMAT,
    JOURNAL,
    MANIFEST,
    Manifest,
    ShardInfo,
    read_json,
    shard_info,
)
from rest_demo.core.datastore.shard import Contents

_LOCK = ".datastore.lock"
_WORK_FILE = re.compile(r"\.?[0-9a-f]{16}\.(shard|partial)")


class WriteError(UserError):
    """`reason` lets a caller that chose the folder itself give advice of its own."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class Target:
    """A folder that this process alone is writing. Get one from `writing`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.finished: list[tuple[ShardInfo, int]] = []  # with how many inputs were used by then
        self._recipe = ""

    def resume(self, recipe: str) -> int:
        """Take over the sound shards of an unfinished build of the same `recipe`.

        Returns how many of its inputs they hold.
        """
        self._recipe = recipe
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError, OverflowError):
            journal = read_json(self.folder / JOURNAL)
            for entry, used in journal["finished"] if journal["recipe"] == recipe else []:
                info = shard_info(entry)
                if not is_intact(self.folder, info):
                    break
                self.finished.append((info, int(used)))
        return self.finished[-1][1] if self.finished else 0

    def write(self, contents: Contents) -> ShardInfo:
        """Put a shard on disk. Several threads may do so at once."""
        with partial_file(self.folder, contents.blocks) as path:
            sizes = (contents.tokens, contents.documents, contents.distinct)
            info = ShardInfo(_sha256(path), path.stat().st_size, *sizes)
            if not is_intact(self.folder, info):  # an equal file may be mapped by a reader
                path.replace(self.folder / info.file)
        return info

    def note(self, info: ShardInfo, used: int) -> None:
        """Record a written shard, which ends after `used` inputs, for `resume` to find."""
        self.finished.append((info, used))
        finished = [(asdict(shard), count) for shard, count in self.finished]
        self._replace(JOURNAL, json.dumps({"recipe": self._recipe, "finished": finished}))

    def commit(self, manifest: Manifest) -> None:
        self._replace(MANIFEST, manifest.to_json())
        (self.folder / JOURNAL).unlink(missing_ok=True)
        wanted = {shard.file for shard in manifest.shards}
        for path in self.folder.iterdir():
            if _WORK_FILE.fullmatch(path.name) and path.name not in wanted:
                with suppress(OSError):  # Windows keeps a mapped file; the next build removes it
                    path.unlink()

    def _replace(self, name: str, text: str) -> None:
        self._sync_folder()  # the shards' names must reach the disk before a list of them does
        write_atomically(self.folder / name, text)
        self._sync_folder()

    def _sync_folder(self) -> None:
        with suppress(OSError):  # Windows cannot open a folder
            descriptor = os.open(self.folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


@contextmanager
def writing(folder: Path, progress: Progress) -> Iterator[Target]:
    """Lock `folder` for a build, after any other build of it has ended."""
    try:
        check_target(folder)
        with _locked(folder, progress):
            yield Target(folder)
    except MemoryError:
        raise WriteError(
            f"There is too little memory to build {folder}. Any earlier datastore there is whole. "
            "Close other programs, or lower --shard-tokens.",
            "there is too little memory",
        ) from None
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space" if full else "Mend that or choose another folder"
        reason = error.strerror or str(error)
        raise WriteError(
            f"Cannot write the datastore {folder}: {reason}. Any earlier datastore there is "
            f"whole. {fix}, and the same command will resume.",
            reason,
        ) from None


@contextmanager
def _locked(folder: Path, progress: Progress) -> Iterator[None]:
    from filelock import FileLock, Timeout  # it is slow to import, and only a build needs it

    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress(f"Waiting for another build of {folder.name}", 0, None)
        lock.acquire()
    try:
        yield
    finally:
        # A build that wrote nothing takes away the folder that it made.
        with suppress(OSError):
            if is_new and list(folder.iterdir()) == [folder / _LOCK]:
                (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            if is_new:
                folder.rmdir()


def check_target(folder: Path) -> None:
    if not os.path.lexists(folder) or is_datastore(folder):
        return
    if not folder.is_dir() or any(path.name != ".DS_Store" for path in folder.iterdir()):
        raise WriteError(
            f"{folder} exists and is not a datastore, so it was left alone. "
            "Give --out a new or empty folder.",
            "other files are in the way",
        )


def is_datastore(folder: Path) -> bool:
    """Whether this is a datastore's folder, be it whole, damaged or unfinished."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (folder / MANIFEST).is_file() and read_json(folder / MANIFEST)["format"] == FORMAT:
            return True
    try:
        names = {path.name for path in folder.iterdir()} - {".DS_Store"}
    except OSError:
        return False
    ours = {name for name in names if name == _LOCK or _WORK_FILE.fullmatch(name)}
    return bool(ours) and names <= ours | {MANIFEST, JOURNAL}


def is_intact(folder: Path, info: ShardInfo) -> bool:
    path = folder / info.file
    return path.is_file() and path.stat().st_size == info.nbytes and _sha256(path) == info.sha256


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
