"""Clues from the datastores: what follows a tail's suffixes in a corpus."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rest_demo.core.drafting.clues import CLUES, SAMPLE, Clue, Counting, Source, Tail
from rest_demo.core.drafting.weights import Weights

if TYPE_CHECKING:
    from rest_demo.core.datastore.store import Datastore, Hits

_MOST_ASKED = 3  # datastores
_MARGIN = 0.75  # a datastore is asked if its mean match is within this many tokens of the best
_SMOOTHING = 0.25  # the newest match's weight in that running mean


class CorpusClues:
    """A run's datastores. Each is searched once a step, but only the best few at every node."""

    def __init__(self, stores: Iterable["Datastore"], weights: Weights) -> None:
        self._searches = self._asked = [_Search(store, weights) for store in stores]

    def follow(self, tail: Tail) -> None:
        """Note that the text now ends in `tail`, and choose the datastores most like it."""
        if len(self._searches) < 2:
            return
        for search in self._searches:
            search.mean_match += _SMOOTHING * (len(search.longest_match(tail)) - search.mean_match)
        best = sorted(self._searches, key=lambda search: -search.mean_match)[:_MOST_ASKED]
        least = best[0].mean_match - _MARGIN
        self._asked = [search for search in best if search.mean_match >= least]

    def clues(self, tail: Tail) -> list[Clue]:
        clues = []
        for search in self._asked:
            clues += search.clues(tail)
        return clues


class _Search:
    """Searches one datastore, and never twice for the same phrase."""

    def __init__(self, store: "Datastore", weights: Weights) -> None:
        self._counting = Counting(Source("datastore", store.name), weights)
        self.mean_match = 0.0  # the length of its recent matches with the text
        self._store = store
        self._hits: dict[Tail, Hits] = {}
        self._absent: set[Tail] = set()
        self._followers: dict[Tail, dict[int, int]] = {}
        self._clues: dict[Tail, list[Clue]] = {}  # by the longest match

    def longest_match(self, tail: Tail) -> Tail:
        """The longest suffix of `tail` that occurs in the datastore."""
        match: Tail = ()
        for length in range(1, len(tail) + 1):
            suffix = tail[-length:]
            if suffix not in self._hits:
                prefix = suffix[:-1]  # the parent's hits, if known, narrow this search
                if suffix in self._absent or prefix in self._absent:
                    break
                hits = self._store.find(suffix, self._hits.get(prefix))
                if not hits.count:
                    self._absent.add(suffix)
                    break
                self._hits[suffix] = hits
            match = suffix
        return match

    def clues(self, tail: Tail) -> list[Clue]:
        match = self.longest_match(tail)
        if match not in self._clues:
            self._clues[match] = self._back_off(match)
        return self._clues[match]

    def _back_off(self, suffix: Tail) -> list[Clue]:
        """Shorten `suffix` until there are enough clues, or enough occurrences."""
        clues: list[Clue] = []
        count = 0
        while suffix and count < SAMPLE and len(clues) < CLUES:
            hits = self._hits[suffix]
            if hits.count > count:  # an equal count means the same occurrences
                count = hits.count
                if suffix not in self._followers:
                    self._followers[suffix] = self._store.next_tokens(hits, SAMPLE)
                if followers := self._followers[suffix]:  # none, if each one ends its document
                    length, is_longest = len(suffix), not clues
                    clue = self._counting.clue("datastore", length, count, followers, is_longest)
                    clues.append(clue)
            suffix = suffix[1:]
        return clues
