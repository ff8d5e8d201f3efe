"""Clues: what one source knows of the next token.

There are three sources, in `corpus.py`, `context.py` and `recycling.py`. Each is given a tail:
the last tokens of the text, including any guesses down to a node. It returns a few clues. The
sources' constants were chosen by hand. `weights.json` depends on them, so refit after a change.
"""

from dataclasses import dataclass
from math import log

from rest_demo.core.drafting.weights import Features, Weights, mass

Tail = tuple[int, ...]
SAMPLE = 24  # the most followers (tokens that came next) in one clue
CLUES = 2  # clues per text: the longest match, and the next longest that occurs more often
_LONG_COPY = 16  # tokens


@dataclass(slots=True, eq=False)
class Source:
    """Where clues come from. A node is credited to one source."""

    name: str
    datastore: str | None = None
    trust: float = 1.0  # multiplies its clues' votes, and rises when they predict this text well


@dataclass(slots=True)
class Clue:
    """Some tokens that may come next."""

    source: Source
    length: int  # of the suffix that matched
    occurrences: int
    followers: dict[int, int]  # how often each token came next
    total: int  # the sum of those counts
    mass: float  # how much the clue counts, which follows from its `features`
    kind: str  # the row of `weights.json` that has a weight for each feature
    features: Features


class Counting:
    """Makes one source's clues, from counts of the tokens that followed a suffix."""

    def __init__(self, source: Source, weights: Weights) -> None:
        self._source, self._weights = source, weights["kinds"]
        self._known: dict[tuple[object, ...], tuple[int, float, Features]] = {}

    def clue(
        self, kind: str, length: int, occurrences: int, followers: dict[int, int], is_longest: bool
    ) -> Clue:
        key = (kind, length, occurrences, is_longest, *followers.values())
        if (known := self._known.get(key)) is None:  # the same small counts keep recurring
            total, log_length = sum(followers.values()), log(length)
            log_variety = log(len(followers))
            features: Features = (
                1,
                log_length,
                log_length**2,
                log(min(occurrences, 1000)),
                log_variety,
                log_length * log_variety,
                max(followers.values()) / total,
                is_longest,
                length >= _LONG_COPY,
            )
            known = self._known[key] = total, mass(self._weights[kind], features), features
        total, clue_mass, features = known
        return Clue(self._source, length, occurrences, followers, total, clue_mass, kind, features)
