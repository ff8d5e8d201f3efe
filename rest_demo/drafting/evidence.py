"""Where `blend` looks for the next token: datastores, the context, and the model's earlier passes.

Each source is shown a tail, which is the last tokens of the text plus a node's path, and answers
with a clue for each length of suffix at which it knows something different. The sizes and
lengths in this file were chosen by hand, and `weights.json` is fitted with them in place.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from rest_demo.datastore.store import Datastore, Hits

Tail = tuple[int, ...]
_SAMPLE = 24  # occurrences read for one clue


class Clue(NamedTuple):
    kind: str  # a row of the weights table
    length: int  # of the suffix that matched
    rank: int  # how many of this source's clues are more exact
    occurrences: int
    followers: dict[int, Any]  # token -> count, or probability
    total: float  # of `followers`


class DatastoreSource:
    source = "datastore"

    def __init__(self, store: "Datastore") -> None:
        self.datastore: str | None = store.name
        self._store = store
        self._hits: dict[Tail, Hits] = {}
        self._followers: dict[Tail, dict[int, int]] = {}

    def _matches(self, tail: Tail) -> list[tuple[Tail, "Hits"]]:
        """Every suffix of `tail` that occurs, the shortest first."""
        matches = []
        for length in range(1, len(tail) + 1):
            suffix = tail[-length:]
            hits = self._hits.get(suffix)
            if hits is None:
                before = self._hits.get(suffix[:-1])  # the parent's search narrows this one
                if before is not None and not before.count:
                    break
                hits = self._hits[suffix] = self._store.find(suffix, before)
            if not hits.count:
                break
            matches.append((suffix, hits))
        return matches

    def clues(self, tail: Tail) -> list[Clue]:
        clues: list[Clue] = []
        seen = 0
        for suffix, hits in reversed(self._matches(tail)):
            if hits.count == seen:  # the same occurrences as the longer suffix
                continue
            seen = hits.count
            followers = self._followers.get(suffix)
            if followers is None:
                followers = self._followers[suffix] = self._store.next_tokens(hits, _SAMPLE)
            if followers:
                total = sum(followers.values())
                clues.append(Clue("datastore", len(suffix), len(clues), seen, followers, total))
            if seen >= _SAMPLE:  # shorter suffixes would add little to this many occurrences
                break
        return clues


# A suffix with a hole in it still matches where one token was swapped for another. Of a tail
# (a, b, c, d), the key without the last token is (b, c), and without the second last (a, b, d).
_HOLES = {"last": itemgetter(-3, -2), "second": itemgetter(-4, -3, -1)}
_HOLES_NEED = 4  # tokens in the tail


class ContextSource:
    """The prompt and the output so far, as a table of what followed each n-gram."""

    source, datastore = "context", None
    _LENGTHS = (1, 2, 3, 4, 6, 9, 16)  # long n-grams differ little, so most are skipped

    def __init__(self, max_suffix: int) -> None:
        lengths = sorted({min(length, max_suffix) for length in (*self._LENGTHS, max_suffix)})
        self._tables: list[tuple[int, dict[Tail, dict[int, int]]]] = [(n, {}) for n in lengths]
        self._holes: dict[str, dict[Tail, dict[int, int]]] = {hole: {} for hole in _HOLES}

    def add(self, tail: Tail, token: int) -> None:
        """Note that `token` followed `tail`."""
        entries = [(table, tail[-length:]) for length, table in self._tables if length <= len(tail)]
        if len(tail) >= _HOLES_NEED:
            entries += [(self._holes[hole], key(tail)) for hole, key in _HOLES.items()]
        for table, key in entries:
            followers = table.setdefault(key, {})
            followers[token] = followers.pop(token, 0) + 1  # the latest comes last
            if len(followers) > _SAMPLE:
                del followers[next(iter(followers))]  # the one seen longest ago

    def clues(self, tail: Tail) -> list[Clue]:
        clues: list[Clue] = []
        seen = 0
        for length, table in reversed(self._tables):
            followers = table.get(tail[-length:]) if length <= len(tail) else None
            total = sum(followers.values()) if followers else 0
            if followers and total != seen:  # or else it is the longer suffix's clue again
                seen = total
                clues.append(Clue("context", length, len(clues), total, followers, total))
        if clues and len(clues[0].followers) > 1:
            latest = {next(reversed(clues[0].followers)): 1}
            clues.append(Clue("context latest", clues[0].length, 0, 1, latest, 1))
        if len(tail) >= _HOLES_NEED and not (clues and clues[0].length >= _HOLES_NEED):
            for hole, key in _HOLES.items():
                if followers := self._holes[hole].get(key(tail)):
                    total = sum(followers.values())
                    clues.append(Clue(f"context but {hole}", 0, 0, total, followers, total))
        return clues


class RecycledSource:
    """The model's top choices after every node that it has verified, rejected ones included."""

    source, datastore = "recycled", None
    _LENGTHS = (6, 3, 2, 1)
    _KEPT = 3  # the latest rows for each key
    _MOST_EXACT, _MOST = 4, 6  # clues without a hole, and in all

    def __init__(self) -> None:
        self._after: dict[Tail, list[dict[int, float]]] = {}
        self._holes: dict[str, dict[Tail, list[dict[int, float]]]] = {hole: {} for hole in _HOLES}

    def add(self, tail: Tail, choices: dict[int, float]) -> None:
        """Note the model's `choices` after `tail`."""
        entries = [(self._after, tail[-length:]) for length in self._LENGTHS]
        if len(tail) >= _HOLES_NEED:
            entries += [(self._holes[hole], key(tail)) for hole, key in _HOLES.items()]
        for table, key in entries:
            table[key] = [choices, *table.get(key, ())[: self._KEPT - 1]]

    def clues(self, tail: Tail) -> list[Clue]:
        clues: list[Clue] = []
        for length in self._LENGTHS:
            rows = self._after.get(tail[-length:], ())
            _add_unused(clues, "recycled", min(length, len(tail)), rows, self._MOST_EXACT)
        if len(tail) >= _HOLES_NEED:
            for hole, key in _HOLES.items():
                rows = self._holes[hole].get(key(tail), ())
                _add_unused(clues, f"recycled but {hole}", 0, rows, self._MOST)
        return clues


def _add_unused(
    clues: list[Clue], kind: str, length: int, rows: Sequence[dict[int, float]], most: int
) -> None:
    """One row of choices is filed under several keys, and must vote only once."""
    used = {id(clue.followers) for clue in clues} if rows else ()
    for choices in rows:
        if len(clues) < most and id(choices) not in used:
            clues.append(Clue(kind, length, len(clues), 1, choices, 1.0))


Source = DatastoreSource | ContextSource | RecycledSource
