"""A shard: some documents, and the suffix array that lists their suffixes in sorted order.

One file holds these little-endian arrays, back to back:

    rows       u32[tokens]         where each suffix starts in `text`, in sorted order
    heads      u32[distinct]       each code that occurs, ascending
    head_rows  u32[distinct + 1]   the first row whose suffix starts with that code
    starts     u32[documents]      where each document starts in `text`
    lines      u32[documents]      the line of its file that it came from, or 0
    text       u16 or u32[tokens + documents]
    names      JSON                [first document, file name] for each run of documents

A token's code in `text` is its id plus one. Code 0 follows each document, so no match can run
into the next.
"""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from rest_demo.core.datastore.manifest import DamagedError, ShardInfo
from rest_demo.core.datastore.mapping import MappedFile

_BLOCK = 2**22


def code_type(vocabulary: int) -> np.dtype:
    return np.dtype("<u2" if vocabulary <= 0xFFFF else "<u4")


class Shard:
    def __init__(self, info: ShardInfo, data: bytes | MappedFile, vocabulary: int) -> None:
        """Raises `ValueError` if `data` is too short for what `info` says it holds."""
        self.info = info
        self.file = data if isinstance(data, MappedFile) else None
        self._data = data.data if isinstance(data, MappedFile) else data
        self._vocabulary = vocabulary
        rest = memoryview(self._data)

        # Indexing a memoryview gives a Python int several times faster than numpy does.
        def take(count: int, width: int = 4) -> memoryview:
            nonlocal rest
            if count * width > len(rest):
                raise ValueError("short")
            part, rest = rest[: count * width], rest[count * width :]
            return part.cast("I") if width == 4 else part.cast("H")

        self.rows = take(info.tokens)
        self._heads = take(info.distinct)
        self._head_rows = take(info.distinct + 1)
        self.starts = take(info.documents)
        self._lines = take(info.documents)
        self.text = take(info.tokens + info.documents, code_type(vocabulary).itemsize)
        self._names_json = rest
        self.row_array = np.asarray(self.rows)
        self.text_array = np.asarray(self.text)

    def __reduce__(self) -> tuple[type["Shard"], tuple[ShardInfo, bytes, int]]:
        """Views cannot be pickled, so another process gets the bytes and makes its own."""
        return Shard, (self.info, bytes(self._data), self._vocabulary)

    def narrow(self, low: int, high: int, depth: int, tokens: Sequence[int]) -> tuple[int, int]:
        """Narrow low..high to the rows that start with `tokens`. All start with tokens[:depth]."""
        rows, text = self.rows, self.text
        for token in tokens[depth:]:
            code = token + 1
            if code <= 0:  # no token: it would match the end of a document
                return 0, 0
            if depth == 0:
                head = bisect_left(self._heads, code)
                if head == len(self._heads) or self._heads[head] != code:
                    return 0, 0
                low, high = self._head_rows[head], self._head_rows[head + 1]
                if high > len(rows):
                    raise IndexError(high)
            elif high - low == 1:
                if text[rows[low] + depth] != code:
                    return 0, 0
            else:
                # These rows are sorted by their code at this depth. With a built-in method as
                # the key, the whole binary search runs in C.
                code_at_depth = text[depth:].__getitem__
                first = bisect_left(rows, code, low, high, key=code_at_depth)
                if first == high or code_at_depth(rows[first]) != code:
                    return 0, 0
                # Starting from `low` again retraces rows that are still in the processor's cache.
                low, high = first, bisect_right(rows, code, low, high, key=code_at_depth)
            depth += 1
        return low, high

    def document_at(self, position: int) -> tuple[str, int, int]:
        """The name, start and end of the document that holds this position of `text`."""
        number = bisect_right(self.starts, position) - 1
        following = self.starts[number + 1] if number + 1 < len(self.starts) else len(self.text)
        if not self.starts[number] <= position < following - 1:
            raise IndexError(position)
        firsts, names = self._names
        name, line = names[bisect_right(firsts, number) - 1], self._lines[number]
        return f"{name}:{line}" if line else name, self.starts[number], following - 1

    @cached_property
    def _names(self) -> tuple[list[int], list[str]]:
        try:
            runs = json.loads(bytes(self._names_json))
            return [int(first) for first, _ in runs], [name.encode().decode() for _, name in runs]
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            raise IndexError("names") from None


def open_shard(folder: Path, info: ShardInfo, vocabulary: int, mapped: bool) -> Shard:
    """Check the file's size and open it. A mapped page is read only when a search touches it."""
    path = folder / info.file
    try:
        if not path.is_file():
            raise DamagedError(folder, f"{info.file} is missing")
        if (size := path.stat().st_size) != info.nbytes:
            raise DamagedError(folder, f"{info.file} has {size:,} bytes, not {info.nbytes:,}")
        return Shard(info, MappedFile(path) if mapped else path.read_bytes(), vocabulary)
    except OSError as error:
        raise DamagedError(folder, f"{info.file} cannot be read ({error.strerror})") from None
    except ValueError:
        raise DamagedError(folder, f"{info.file} is too short for its tokens") from None


@dataclass(frozen=True)
class Contents:
    """A shard on its way to a file. `blocks` can be read once."""

    tokens: int
    documents: int
    distinct: int
    blocks: Iterator[bytes]


def lay_out(
    rows: Iterable[np.ndarray],
    text: Iterable[np.ndarray],
    counts: np.ndarray,
    starts: Sequence[int],
    lines: Sequence[int],
    names: Sequence[tuple[int, str]],
) -> Contents:
    """`rows` and `text` come in blocks, so neither need fit in memory. `counts` is by code."""
    heads = np.flatnonzero(counts[1:]) + 1
    head_rows = np.concatenate([[0], np.cumsum(counts[heads])])

    def blocks() -> Iterator[bytes]:
        for block in rows:
            yield block.astype("<u4").tobytes()
        for table in (heads, head_rows, starts, lines):
            yield np.asarray(table, "<u4").tobytes()
        for block in text:
            yield block.tobytes()
        yield json.dumps(names).encode()

    return Contents(int(head_rows[-1]), len(starts), len(heads), blocks())


@dataclass
class ShardBuilder:
    """The documents of one shard, until there are enough to sort."""

    vocabulary: int
    tokens: int = 0
    _text: bytearray = field(default_factory=bytearray)
    _starts: list[int] = field(default_factory=list)
    _lines: list[int] = field(default_factory=list)
    _names: list[tuple[int, str]] = field(default_factory=list)

    def add(self, tokens: Sequence[int], name: str, line: int = 0, continues: bool = False) -> None:
        """Add a document or, if it `continues`, more of the last one."""
        if len(tokens) == 0:
            return
        dtype = code_type(self.vocabulary)
        if continues and self._starts:
            del self._text[-dtype.itemsize :]
        else:
            if not self._names or self._names[-1][1] != name:
                self._names.append((len(self._starts), name))
            self._starts.append(len(self._text) // dtype.itemsize)
            self._lines.append(line)
        self._text += (np.asarray(tokens, dtype) + 1).astype(dtype).tobytes()
        self._text += bytes(dtype.itemsize)
        self.tokens += len(tokens)

    def sort(self) -> Contents:
        from pydivsufsort import divsufsort

        text = np.frombuffer(self._text, code_type(self.vocabulary))
        counts = np.zeros(self.vocabulary + 1, np.int64)
        for block in _blocks(text):
            counts += np.bincount(block, minlength=len(counts))
        # The sorter takes bytes. Big-endian codes sort as bytes in the order they have as numbers,
        # and each byte that no code needs is a byte less to sort.
        width = (self.vocabulary.bit_length() + 7) // 8
        digits = text.view(np.uint8).reshape(len(text), -1)[:, width - 1 :: -1]
        suffixes = divsufsort(digits.flatten())

        def rows() -> Iterator[np.ndarray]:
            separators = len(self._starts)  # they sort first, and start no suffix worth finding
            for block in _blocks(suffixes):
                whole = block[block % width == 0] // width
                yield whole[separators:]
                separators = max(0, separators - len(whole))

        return lay_out(rows(), _blocks(text), counts, self._starts, self._lines, self._names)


def _blocks(values: np.ndarray) -> Iterator[np.ndarray]:
    return (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))
