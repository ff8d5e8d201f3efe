"""Clues from the context: what followed a tail's suffixes earlier in the prompt or the answer."""

from rest_demo.core.drafting.clues import CLUES, SAMPLE, Clue, Counting, Source, Tail
from rest_demo.core.drafting.weights import Weights

_LENGTHS = (1, 2, 3, 4, 6, 9, 16)  # long n-grams differ little, so most are skipped


class Context:
    """A table of the tokens that followed each n-gram of the text."""

    def __init__(self, max_suffix: int, weights: Weights) -> None:
        self.source = Source("context")
        self._counting = Counting(self.source, weights)
        self._lengths = sorted({min(length, max_suffix) for length in (*_LENGTHS, max_suffix)})
        self._after: dict[Tail, dict[int, int]] = {}
        # These n-grams get their own weights: a model copies its prompt for longer than its answer.
        self._in_prompt: set[Tail] = set()

    def add(self, tail: Tail, token: int, in_prompt: bool) -> None:
        """Note that `token` followed `tail`."""
        for length in self._lengths:
            if length > len(tail):
                break
            ngram = tail[-length:]
            followers = self._after.setdefault(ngram, {})
            followers[token] = followers.pop(token, 0) + 1  # the latest comes last
            if len(followers) > SAMPLE:
                del followers[next(iter(followers))]  # the one seen longest ago
            if in_prompt:
                self._in_prompt.add(ngram)

    def clues(self, tail: Tail) -> list[Clue]:
        matches = []
        for length in self._lengths:
            if (ngram := tail[-length:]) not in self._after or length > len(tail):
                break
            matches.append(ngram)
        clues: list[Clue] = []
        seen = 0
        while matches and len(clues) < CLUES:
            ngram = matches.pop()  # the longest first
            followers = self._after[ngram]
            if (count := sum(followers.values())) != seen:
                kind, seen = "prompt" if ngram in self._in_prompt else "answer", count
                clues.append(self._counting.clue(kind, len(ngram), count, followers, not clues))
        return clues
