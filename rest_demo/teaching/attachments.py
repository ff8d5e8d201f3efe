"""The images and traces that a teacher's lessons take from their folder."""

import hashlib
from pathlib import Path
from typing import Any

from rest_demo.base.errors import UserError
from rest_demo.core.tracing.trace import build_trace
from rest_demo.saving.assets import compact_json
from rest_demo.supply.traces import read_trace

FOLDER = "lesson-files"  # in the page's address, served and exported alike
MAX_MEGABYTES = 20  # for each file, which every student downloads
TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
    ".json": "application/json",
}
_IMAGES = [suffix for suffix, kind in TYPES.items() if kind.startswith("image/")]


class Attachments:
    """Only a file that a lesson names is published, and under a name made of its contents."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files: dict[str, bytes] = {}  # by address

    def image(self, name: str) -> str:
        """Returns its address."""
        suffix = Path(name).suffix.lower()
        if suffix not in _IMAGES:
            raise UserError(f"{name!r:.60} is no image. Use one of {', '.join(_IMAGES)}.")
        return self._publish(self._find(name).read_bytes(), suffix)

    def trace(self, name: str) -> tuple[str, dict[str, Any]]:
        """Returns its address, and the trace as it is published there."""
        trace = build_trace(read_trace(self._find(name)))
        return self._publish(compact_json(trace), ".json"), trace

    def _find(self, name: str) -> Path:
        path = self._folder / name.replace("\\", "/")
        try:
            if not path.resolve().is_relative_to(self._folder.resolve()):
                raise UserError(f"{name!r:.60} is outside the lessons' folder. Copy it in there.")
            with path.open("rb") as file:
                size = file.seek(0, 2)
        except (OSError, ValueError):
            raise UserError(
                f"cannot open {name!r:.60} in {self._folder}. Check its name."
            ) from None
        if size > MAX_MEGABYTES * 2**20:
            raise UserError(f"{name!r:.60} is over {MAX_MEGABYTES} MB. Use a smaller file.")
        return path

    def _publish(self, data: bytes, suffix: str) -> str:
        address = f"{FOLDER}/{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
        self.files[address] = data
        return address
