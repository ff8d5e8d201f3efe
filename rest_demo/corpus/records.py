"""Rows from JSONL, JSON, CSV, TSV and Parquet files, plain or gzipped, one at a time."""

import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from gzip import GzipFile
from pathlib import Path
from typing import IO, Any

from rest_demo.corpus.delimited import read_delimited
from rest_demo.corpus.encoding import Meter, open_bytes, open_text
from rest_demo.corpus.fields import KNOWN_FIELDS, is_chat, normal
from rest_demo.errors import UserError

Row = tuple[int, dict[str, Any]]  # the line where it starts (in Parquet, its number), its fields

MAX_ROW_CHARACTERS = 2**26
_FORMATS = {
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"},
    **{".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"},
}
_CHUNK_CHARACTERS = 2**20
_SPACE = re.compile(r"[\s\ufeff]*")


def record_format(path: Path) -> str | None:
    """jsonl, json, csv, tsv or parquet, by the file's name; None for any other file."""
    return _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def read_records(
    path: str | Path,
    columns: Collection[str] = (),
    encoding: str | None = None,
    meter: Meter | None = None,
) -> Iterator[Row]:
    """Field names come trimmed and in lower case, and a bare string is a row with field `text`.

    `columns` are names that the caller expects, which help to find a header below a title.
    A malformed row raises `UserError` with its file and line.
    """
    path = Path(path)
    kind = record_format(path)
    if kind is None:
        raise UserError(
            f"{path} is not a table. Give a .jsonl, .json, .csv, .tsv or .parquet file."
        )
    if kind == "parquet":
        yield from _read_parquet(path, meter)
        return
    with open_text(path, encoding, meter) as file:
        if kind in ("csv", "tsv"):
            yield from read_delimited(file, path, {*map(normal, columns), *KNOWN_FIELDS})
            return
        one_a_line = kind == "jsonl" and file.readline(80).strip() not in ("[", "{")
        file.seek(0)
        for line, value in _lines(file, path) if one_a_line else _Values(file, path):
            yield from _rows(value, line, path)


def _rows(value: Any, line: int, path: Path) -> Iterator[Row]:
    if isinstance(value, dict):
        value = {normal(name): item for name, item in value.items()}
        tables = [item for item in value.values() if _is_table(item)]
        if len(tables) == 1 and not value.keys() & KNOWN_FIELDS and _only_wraps(value):
            value = tables[0]  # such as {"version": 1, "data": [...]}
    for item in value if _is_table(value) else [value]:
        if isinstance(item, dict):
            yield line, {normal(name): field for name, field in item.items()}
        elif isinstance(item, str | list):
            yield line, {"text" if isinstance(item, str) else "messages": item}
        else:
            raise _malformed(path, line, f"{json.dumps(item)} is neither an object nor text")


def _is_table(value: Any) -> bool:
    rows = isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
    return bool(rows) and not is_chat(value)


def _only_wraps(value: dict[str, Any]) -> bool:
    return len(value) == 1 or any(
        _is_table(value.get(name)) for name in ("data", "rows", "records", "items", "examples")
    )


def _lines(file: IO[str], path: Path) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(text) > MAX_ROW_CHARACTERS:
            raise _too_long(path, line)
        if text := text.strip().lstrip("\ufeff"):  # files joined end to end keep their marks
            try:
                value = json.loads(text, strict=False)
            except (ValueError, RecursionError) as error:
                raise _not_json(path, line, error) from None
            yield line, value


class _Values:
    """The items of a JSON array, or JSON values end to end, without reading the whole file."""

    def __init__(self, file: IO[str], path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self._line = "", 0, 1
        self._decoder = json.JSONDecoder(strict=False)

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        while character := self._peek():
            if character != "[":
                yield self._value()
                continue
            self._advance(self._at + 1)
            while self._peek() != "]":
                yield self._value()
                if self._peek() == ",":
                    self._advance(self._at + 1)
                elif self._peek() != "]":
                    raise _malformed(self._path, self._line, "a comma or the final ] is missing")
            self._advance(self._at + 1)

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> tuple[int, Any]:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if cut_off and self._read_more():
                    continue
                line = self._line + self._text.count("\n", self._at, error.pos)
                raise _not_json(self._path, line, error) from None
            except (ValueError, RecursionError) as error:
                raise _not_json(self._path, self._line, error) from None
            line = self._line
            self._advance(end)
            return line, value

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        waiting = len(self._text) - self._at
        if waiting > MAX_ROW_CHARACTERS:
            raise _too_long(self._path, self._line)
        if more := self._file.read(max(_CHUNK_CHARACTERS, waiting)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)


def _read_parquet(path: Path, meter: Meter | None) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with open_bytes(path, meter) as file, ExitStack() as stack:
        if isinstance(file, GzipFile):  # Parquet is read from its end, which gzip cannot reach
            unpacked = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, unpacked)
            file = unpacked
        number = 0
        try:
            table = ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            for batch in table.iter_batches(batch_size=64):
                for row in batch.to_pylist():
                    number += 1
                    yield number, {normal(name): value for name, value in row.items()}
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
            where = f" after row {number:,}" if number else ""
            raise UserError(f"{path} is not valid Parquet{where}. Export it again.") from None


def _not_json(path: Path, line: int, error: Exception) -> UserError:
    reason = error.msg if isinstance(error, json.JSONDecodeError) else "too deep or too long"
    return _malformed(path, line, f"this is not valid JSON ({reason.removesuffix(' at')})")


def _too_long(path: Path, line: int) -> UserError:
    return _malformed(path, line, f"the row has over {MAX_ROW_CHARACTERS:,} characters")


def _malformed(path: Path, line: int, problem: str) -> UserError:
    return UserError(f"{path}, line {line}: {problem}. Mend or remove that row.")
