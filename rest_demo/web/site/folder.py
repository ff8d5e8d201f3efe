"""Writing a site or a Space into a folder, without ever replacing or removing a file of the user's.

A list in the folder holds a digest of each file that was written. Only a file that still matches
its digest is ours.
"""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from rest_demo.base.errors import UserError
from rest_demo.base.files import write_atomically

LIST = ".rest-demo-site.json"
_VERSION = 1
_LITTER = ("Thumbs.db", "desktop.ini")  # like hidden files, these leave a folder as good as empty

Contents = bytes | Path  # a file to copy is read only when its turn comes
Digests = dict[str, list[str]]  # by path; a file has two while it is being replaced


def write(folder: Path, files: Mapping[str, Contents], seeds: Mapping[str, Contents]) -> int:
    """Returns the size of `files` in bytes.

    `seeds` are the user's to edit, and are written only where they are missing.
    """
    # Two exports to one folder go one after the other. The lock is no part of the site.
    lock = Path(tempfile.gettempdir(), f"rest-demo-export-{_digest(bytes(folder.resolve()))}.lock")
    try:
        with FileLock(lock):
            _write(folder, files, seeds)
    except OSError as error:
        raise UserError(f"Cannot write {error.filename or folder}: {error.strerror}.") from None
    return sum((folder / name).stat().st_size for name in files)


def _write(folder: Path, files: Mapping[str, Contents], seeds: Mapping[str, Contents]) -> None:
    earlier = _earlier(folder)
    for name in files:
        if (folder / name).exists() and not _is_ours(folder, name, earlier):
            raise UserError(
                f"{folder / name} is your own file, or you have edited it, so nothing was "
                "written. Move it away, or name another folder."
            )
    now = {name: [_digest(data)] for name, data in files.items()}
    # With both digests listed, an export that is interrupted can be run again.
    both = {name: earlier.get(name, []) + now.get(name, []) for name in earlier | now}
    _write_list(folder, both)
    for name, data in files.items():
        _replace(folder / name, data)
    for name, data in seeds.items():
        if not (folder / name).exists():
            _replace(folder / name, data)
    for name in earlier.keys() - files.keys():
        if _is_ours(folder, name, earlier):
            (folder / name).unlink()
    _write_list(folder, now)


def _earlier(folder: Path) -> Digests:
    if not folder.exists():
        return {}
    if not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the site.")
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        listed = json.loads((folder / LIST).read_bytes())["files"]
        return {name: list(digests) for name, digests in listed.items()}
    names = sorted(path.name for path in folder.iterdir())
    if theirs := [name for name in names if not name.startswith(".") and name not in _LITTER]:
        raise UserError(
            f"{folder} holds files that no export wrote, such as {theirs[0]}, so nothing was "
            "written. Name a new or empty folder."
        )
    return {}


def _is_ours(folder: Path, name: str, digests: Digests) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve())
    return inside and path.is_file() and _digest(path) in digests.get(name, [])


def _digest(contents: Contents) -> str:
    """Git on Windows changes the line ends of the files that it checks out."""
    return hashlib.sha256(_read(contents).replace(b"\r\n", b"\n")).hexdigest()[:16]


def _write_list(folder: Path, digests: Digests) -> None:
    _replace(folder / LIST, json.dumps({"version": _VERSION, "files": digests}).encode())


def _replace(path: Path, contents: Contents) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, _read(contents))


def _read(contents: Contents) -> bytes:
    return contents.read_bytes() if isinstance(contents, Path) else contents
