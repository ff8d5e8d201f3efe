"""Searching a datastore: where a phrase occurs, and what follows it.

All suffixes that start with one phrase are neighbours in a suffix array, so its occurrences are
one range of rows in each shard, found by binary search.
"""

import copy
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rest_demo.base.errors import UserError
from rest_demo.core.datastore.manifest import DamagedError, Manifest, ShardInfo, read_manifest
from rest_demo.core.datastore.shard import Shard, ShardBuilder, open_shard

# A smaller shard is read into memory, because mapping it would keep a file open for little gain.
_MAP_SHARD_FROM_BYTES = 2**20
# Up to this size, a datastore that others may overwrite is read into memory, where it is safe.
MAX_READ_BYTES = 500 * 10**6


@dataclass(slots=True)  # not frozen, which would triple the cost of making one
class Hits:
    """The occurrences of one phrase."""

    length: int  # of the phrase, in tokens
    count: int
    ranges: list[tuple[Shard, int, int]]  # rows low..high of each shard that has any


@dataclass(frozen=True)
class Occurrence:
    """One row of the suffix array, with the tokens around it in its own document."""

    rank: int  # the row, counted through all shards
    position: int  # where its suffix starts, counted through all shards
    hit: bool  # whether this row starts with the phrase, or is only a neighbour of such rows
    document: str
    before: tuple[int, ...]
    match: tuple[int, ...]
    after: tuple[int, ...]


class Datastore:
    """A corpus as token ids, with its suffix array. Read-only, so threads can share one."""

    def __init__(
        self,
        name: str,
        path: Path | None,
        manifest: Manifest,
        shards: Sequence[Shard],
        *,
        public: bool = False,
    ) -> None:
        self.name = name
        self.path = path
        self.manifest = manifest
        self.public = public  # whether anyone may read it, as with a shipped corpus
        self.fingerprint = manifest.fingerprint
        self.origin = manifest.origin
        self.tokens = sum(shard.tokens for shard in manifest.shards)
        self.documents = sum(shard.documents for shard in manifest.shards)
        self.nbytes = sum(shard.nbytes for shard in manifest.shards)
        self._vocabulary = manifest.vocabulary
        self._shards = list(shards)
        self._everything = Hits(0, self.tokens, [(shard, 0, len(shard.rows)) for shard in shards])

    @classmethod
    def open(
        cls,
        folder: Path,
        name: str | None = None,
        *,
        may_be_overwritten: bool = False,
        public: bool = False,
    ) -> "Datastore":
        """Check the manifest and the sizes of the files, and map or read them."""
        manifest = read_manifest(folder)
        fits = sum(info.nbytes for info in manifest.shards) <= MAX_READ_BYTES
        try:
            shards = []
            for info in manifest.shards:
                read = info.nbytes < _MAP_SHARD_FROM_BYTES or (may_be_overwritten and fits)
                shards.append(open_shard(folder, info, manifest.vocabulary, mapped=not read))
        except DamagedError:
            if read_manifest(folder) == manifest:
                raise
            # A build replaced it this very moment.
            return cls.open(folder, name, may_be_overwritten=may_be_overwritten, public=public)
        return cls(name or folder.resolve().name, folder, manifest, shards, public=public)

    @classmethod
    def from_token_lists(
        cls, name: str, documents: Iterable[Sequence[int]], vocabulary: int
    ) -> "Datastore":
        """A datastore in memory. Each token id is below `vocabulary`."""
        builder = ShardBuilder(vocabulary)
        for number, tokens in enumerate(documents, 1):
            builder.add(tokens, name, number)
        shards = []
        if builder.tokens:
            contents = builder.sort()
            data = b"".join(contents.blocks)
            sizes = (contents.tokens, contents.documents, contents.distinct)
            info = ShardInfo(hashlib.sha256(data).hexdigest(), len(data), *sizes)
            shards.append(Shard(info, data, vocabulary))
        manifest = Manifest("", "", vocabulary, name, (), tuple(shard.info for shard in shards))
        return cls(name, None, manifest, shards)

    @property
    def was_overwritten(self) -> bool:
        return any(shard.file and shard.file.changed for shard in self._shards)

    def called(self, name: str) -> "Datastore":
        """The same index under another name."""
        if name == self.name:
            return self
        other = copy.copy(self)
        other.name = name
        return other

    def find(self, tokens: Sequence[int], within: Hits | None = None) -> Hits:
        """Where `tokens` occur. `within`, the hits of a prefix of them, shortens the search."""
        known = self._everything if within is None else within
        count, ranges = 0, []
        try:
            for shard, low, high in known.ranges:
                self._check(shard)
                low, high = shard.narrow(low, high, known.length, tokens)
                if low < high:
                    count += high - low
                    ranges.append((shard, low, high))
        except IndexError:
            raise self._damaged(shard) from None
        return Hits(len(tokens), count, ranges)

    def longest_suffix(self, tokens: Sequence[int], shortest: int) -> Hits:
        """The hits of the longest suffix of `tokens` that occurs, of `shortest` tokens or more.

        A shard that lacks a suffix lacks every longer one too. So each shard is first searched
        for the longest suffix found so far, and most shards need only that one search.
        """
        best = Hits(shortest, 0, [])
        for shard in self._shards:
            self._check(shard)
            for length in range(best.length, len(tokens) + 1):
                try:
                    low, high = shard.narrow(0, len(shard.rows), 0, tokens[-length:])
                except IndexError:
                    raise self._damaged(shard) from None
                if low == high:
                    break
                if length > best.length:
                    best = Hits(length, 0, [])
                best.count += high - low
                best.ranges.append((shard, low, high))
        return best

    def next_tokens(self, hits: Hits, limit: int) -> dict[int, int]:
        """How often each token follows the phrase, in at most `limit` evenly spaced occurrences.

        The first `limit` rows would not do: they are the ones followed by the lowest token ids.
        """
        stride = -(-hits.count // limit)
        skip, length, vocabulary = (stride - 1) // 2, hits.length, self._vocabulary
        counts: dict[int, int] = {}
        try:
            for shard, low, high in hits.ranges:
                self._check(shard)
                text = shard.text
                for position in shard.rows[low + skip : high : stride]:
                    token = text[position + length] - 1
                    if token in counts:
                        counts[token] += 1
                    elif 0 <= token < vocabulary:
                        counts[token] = 1
                skip = (low + skip - high) % stride
        except IndexError:
            raise self._damaged(shard) from None
        return counts

    def continuations(self, hits: Hits, length: int, limit: int) -> np.ndarray:
        """int64[min(count, limit), length]: what follows each occurrence; -1 past its document."""
        # It is read column by column, so that the processor can fetch many occurrences at once.
        offsets = np.arange(hits.length, hits.length + length)[:, None]
        parts = [np.empty((length, 0), np.int64)]
        for shard, rows in _spread(hits, limit):
            self._check(shard)
            parts.append(shard.text_array.take(shard.row_array[rows] + offsets, mode="clip"))
        columns = np.concatenate(parts, axis=1) - 1
        ended = columns.view(np.uint64) >= self._vocabulary  # as unsigned, -1 is too large as well
        for column in range(1, length):
            ended[column] |= ended[column - 1]
        columns[ended] = -1
        return np.ascontiguousarray(columns.T)

    def occurrences(self, hits: Hits, limit: int, before: int, after: int) -> list[Occurrence]:
        """At most `limit` occurrences, evenly spread, with that many tokens before and after."""
        return [
            self._occurrence(shard, row, True, before, hits.length, after)
            for shard, rows in _spread(hits, limit)
            for row in rows.tolist()
        ]

    def rows_around(self, hits: Hits, limit: int, before: int, after: int) -> list[Occurrence]:
        """At most `limit` rows of the shard with most hits: some hits, between their neighbours."""
        if not hits.count:
            return []
        shard, low, high = max(hits.ranges, key=lambda found: found[2] - found[1])
        margin = min((limit - 1) // 2, max(1, min(2, (limit - hits.count) // 2)))
        _, inside = next(_spread(Hits(0, high - low, [(shard, low, high)]), limit - 2 * margin))
        rows = [*range(low - margin, low), *inside.tolist(), *range(high, high + margin)]
        return [
            self._occurrence(shard, row, low <= row < high, before, hits.length, after)
            for row in rows
            if 0 <= row < len(shard.rows)
        ]

    def iter_documents(self) -> Iterator[list[int]]:
        for shard in self._shards:
            self._check(shard)
            starts = shard.starts.tolist()
            for start, following in zip(starts, [*starts[1:], len(shard.text)], strict=True):
                yield list(self._read(shard, start, following - 1))

    def opening(self, length: int) -> tuple[int, ...]:
        """The first tokens of the first document."""
        shard = self._shards[0]
        self._check(shard)
        try:
            return self._read(shard, 0, min(length, shard.document_at(0)[2]))
        except IndexError:
            raise self._damaged(shard) from None

    def _occurrence(
        self, shard: Shard, row: int, hit: bool, before: int, length: int, after: int
    ) -> Occurrence:
        self._check(shard)
        position = shard.rows[row]
        try:
            document, start, end = shard.document_at(position)
        except IndexError:
            raise self._damaged(shard) from None
        earlier = self._shards[: self._shards.index(shard)]
        stop = min(position + length, end)
        return Occurrence(
            rank=row + sum(len(other.rows) for other in earlier),
            position=position + sum(len(other.text) for other in earlier),
            hit=hit,
            document=document,
            before=self._read(shard, max(start, position - before), position),
            match=self._read(shard, position, stop),
            after=self._read(shard, stop, min(stop + after, end)),
        )

    def _read(self, shard: Shard, start: int, stop: int) -> tuple[int, ...]:
        self._check(shard)
        codes = shard.text[start:stop].tolist()
        if codes and not 0 < min(codes) <= max(codes) <= self._vocabulary:
            raise self._damaged(shard)
        return tuple(code - 1 for code in codes)

    def _check(self, shard: Shard) -> None:
        if shard.file and shard.file.changed:
            raise UserError(
                f"The datastore {self.name} was overwritten while it was in use. "
                "Try again once the copy is complete."
            )

    def _damaged(self, shard: Shard) -> DamagedError:
        return DamagedError(self.name, f"{shard.info.file} holds impossible values")


def _spread(hits: Hits, limit: int) -> Iterator[tuple[Shard, np.ndarray]]:
    """min(count, limit) rows, evenly spaced through the hits of all shards together."""
    taken = min(hits.count, limit)
    # In a browser numpy's default integer has 32 bits, which this product can exceed.
    picks = (2 * np.arange(taken, dtype=np.int64) + 1) * hits.count // max(1, 2 * taken)
    for shard, low, high in hits.ranges:
        here = picks.searchsorted(high - low)
        yield shard, picks[:here] + low
        picks = picks[here:] - (high - low)
