"""Opening a file as people really save it: gzipped or not, in any common encoding."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rest_demo.errors import UserError

_SAMPLE_BYTES = 2**16
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")


class NotTextError(UserError):
    """The file is binary."""


class UnknownEncodingError(UserError):
    """The file is text, in an encoding that only the user can name."""


class Meter:
    """How far a reader has come through a file, in bytes on disk."""

    def __init__(self) -> None:
        self.file: IO[bytes] | None = None

    @property
    def position(self) -> int:
        return self.file.tell() if self.file and not self.file.closed else 0


@contextmanager
def open_bytes(path: Path, meter: Meter | None = None) -> Iterator[Any]:
    """The file's bytes, unpacked if gzipped. A failure to read them becomes a `UserError`."""
    try:
        with path.open("rb") as file:
            if meter:
                meter.file = file
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path} is a damaged or incomplete gzip file. Copy it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


@contextmanager
def open_text(
    path: str | Path, encoding: str | None = None, meter: Meter | None = None
) -> Iterator[IO[str]]:
    """The file's text, with no byte-order mark and with every line ending in a plain newline."""
    with open_bytes(Path(path), meter) as file:
        sample = file.read(_SAMPLE_BYTES)
        chosen = _checked(encoding) if encoding else _detect(sample)
        decoded = sample.decode(chosen, "replace")
        if "\x00" in decoded or len(_CONTROL.findall(decoded)) > 1 + len(decoded) / 50:
            raise NotTextError(
                f"{path} is a binary file: it holds NUL or other control bytes. "
                "Save it as plain text, CSV or JSONL."
            )
        if encoding is None and chosen == "utf-8-sig" and _in_another_script(sample):
            raise UnknownEncodingError(
                f"{path} is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or name its "
                "encoding with --encoding, such as cp1251, gbk or shift_jis."
            )
        file.seek(0)
        errors = "windows-1252" if encoding is None and chosen == "utf-8-sig" else "strict"
        try:
            yield io.TextIOWrapper(file, chosen, errors)
        except UnicodeError:
            raise UserError(f"{path} is not all valid {chosen}. Save it as UTF-8.") from None


def _checked(encoding: str) -> str:
    try:
        b"text".decode(encoding, "replace")
    except (LookupError, UnicodeError):
        raise UserError(f"There is no encoding called {encoding!r}. Try utf-8 or cp1252.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _detect(sample: bytes) -> str:
    for marks, encoding in _MARKS:
        if sample.startswith(marks):
            return encoding
    # UTF-16 with no mark: in Latin script, every second byte is zero.
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 4 and min(even, odd) < len(sample) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"


def _in_another_script(sample: bytes) -> bool:
    """Western text has an accented letter here and there. Other scripts have long runs of them."""
    decoded = sample.decode("utf-8", "surrogateescape")
    invalid = len(re.findall("[\udc80-\udcff]", decoded))
    if invalid <= 3:  # the sample may end inside a character
        return False
    runs = [len(run) for run in re.findall(b"[\x80-\xff]+", sample)]
    return invalid > sum(runs) / 4 and sum(run for run in runs if run >= 3) > sum(runs) / 2 > 4


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Read what is not UTF-8 as Windows-1252, which needs no second pass over a large file."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return bytes(error.object[error.start : error.end]).decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)
