"""`datastore.json`: the list of a datastore's shards. Replacing this one file commits a build."""

import json
import re
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.base.fingerprint import digest

MANIFEST = "datastore.json"
JOURNAL = "unfinished.json"
FORMAT = "rest-demo-datastore"
VERSION = 1
MAX_SHARDS = 4096
_MAX_MANIFEST_BYTES = 4 * 2**20


class DamagedError(UserError):
    def __init__(self, datastore: object, problem: str) -> None:
        super().__init__(datastore, problem)

    def __str__(self) -> str:
        datastore, problem = self.args
        return (
            f"The datastore {datastore} is damaged: {problem}. Build it again, or delete its "
            "folder and then copy it again."
        )


@dataclass(frozen=True)
class ShardInfo:
    sha256: str
    nbytes: int
    tokens: int
    documents: int
    distinct: int  # how many different tokens occur

    @property
    def file(self) -> str:
        """Named by its contents, so a new build never has to replace a file that is in use."""
        return f"{self.sha256[:16]}.shard"


@dataclass(frozen=True)
class Manifest:
    tokenizer: str
    tokenizer_fingerprint: str
    vocabulary: int
    origin: str
    corpora: tuple[str, ...]  # the key of each corpus that went in
    shards: tuple[ShardInfo, ...]

    @property
    def fingerprint(self) -> str:
        shards = [asdict(shard) for shard in self.shards]
        return digest(self.tokenizer_fingerprint, self.vocabulary, shards)

    def to_json(self) -> str:
        head = {"format": FORMAT, "version": VERSION, "fingerprint": self.fingerprint}
        return json.dumps(head | asdict(self), indent=2) + "\n"


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise UserError(_why_no_manifest(folder))
    try:
        data = read_json(folder / MANIFEST)
        if data["format"] != FORMAT:
            raise ValueError("format")
        if (version := _typed(data["version"], int)) != VERSION:
            raise UserError(
                f"The datastore {folder} has format version {version}, and this rest-demo reads "
                f"version {VERSION}. Upgrade rest-demo, or build the datastore again."
            )
        manifest = Manifest(
            tokenizer=_typed(data["tokenizer"], str),
            tokenizer_fingerprint=_typed(data["tokenizer_fingerprint"], str),
            vocabulary=_typed(data["vocabulary"], int),
            origin=_typed(data["origin"], str),
            corpora=tuple(_typed(key, str) for key in data["corpora"]),
            shards=tuple(map(shard_info, data["shards"])),
        )
        if manifest.fingerprint != data["fingerprint"]:
            raise DamagedError(folder, f"{MANIFEST} does not match its own fingerprint")
        if not (0 < len(manifest.shards) <= MAX_SHARDS and 0 < manifest.vocabulary < 2**31):
            raise ValueError("size")
    except OSError as error:
        raise UserError(f"Cannot read {folder / MANIFEST}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise DamagedError(folder, f"{MANIFEST} is not a valid manifest") from None
    return manifest


def read_json(path: Path) -> Any:
    """The contents of a manifest or a journal; `ValueError` for a file that cannot be one."""
    with path.open("rb") as file:
        try:
            return json.loads(file.read(_MAX_MANIFEST_BYTES))
        except RecursionError:
            raise ValueError("nesting") from None


def shard_info(data: Any) -> ShardInfo:
    values: dict[str, Any] = {f.name: _typed(data[f.name], f.type) for f in fields(ShardInfo)}
    info = ShardInfo(**values)
    sizes = (info.tokens, info.documents, info.distinct)
    if not (re.fullmatch("[0-9a-f]{64}", info.sha256) and all(0 < n < 2**32 for n in sizes)):
        raise ValueError("shard")
    return info


def _typed(value: Any, kind: Any) -> Any:
    if type(value) is not kind:
        raise TypeError(kind)
    if kind is str:
        value.encode("utf-8")  # a lone surrogate could be neither printed nor sent
    return value


def _why_no_manifest(folder: Path) -> str:
    if (folder / JOURNAL).is_file():
        return f"The build of {folder} has not finished. Run the same command again to resume it."
    if folder.suffix == ".idx" and folder.is_file():
        return f"{folder} is not a datastore yet. Convert it with `rest-demo datastore import`."
    if folder.is_dir() and any(folder.glob("*.shard")):
        return str(DamagedError(folder, f"{MANIFEST} is missing"))
    problem = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
    return f"{folder} is not a datastore: {problem}. Make one with `rest-demo datastore build`."
