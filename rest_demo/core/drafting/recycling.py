"""Clues from the model's earlier predictions, including those that followed a rejected guess.

A pass predicts a token after every node, and most of those predictions go unused. Yet if "big"
was guessed where the model wrote "large", what it predicted after "big" is a good guess at what
comes after "large".
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import log

from rest_demo.core.drafting.clues import Clue, Source, Tail
from rest_demo.core.drafting.tree import DraftTree
from rest_demo.core.drafting.weights import Features, Weights, mass
from rest_demo.model.rows import WHOLE, Choices, row

_FOLLOWERS = 6  # how many of the model's choices a clue offers
_LENGTHS = (6, 3, 2, 1)  # a prediction is filed under its suffixes of these lengths
_CLUES = 3  # the most clues found by suffix, and also the most found by position
_MOST_SURPRISE = 15


@dataclass(slots=True, eq=False)
class _Prediction:
    """What the model predicted after one node."""

    tail: Tail
    position: int  # of the token that it predicts
    pass_number: int
    surprise: float  # minus the log probability of the node's path, or 0 if that was accepted
    followers: Choices
    total: int  # the sum of the followers' probabilities, in thousandths
    confidence: float  # the likeliest follower's probability


class Recycler:
    def __init__(self, max_suffix: int, weights: Weights) -> None:
        self.source, self._weights = Source("recycled"), weights["kinds"]
        self.in_mind: dict[int, int] = {}  # the last pass's unused predictions, summed by token
        self._max_suffix, self._passes = max_suffix, 0
        self._lengths = sorted({min(length, max_suffix) for length in _LENGTHS}, reverse=True)
        self._after: dict[Tail, list[_Prediction]] = defaultdict(list)  # by suffix
        self._at: dict[int, list[_Prediction]] = {}  # the last pass's predictions, by position

    def add(
        self, tail: Tail, length: int, tree: DraftTree, path: Sequence[int], rows: Sequence[Choices]
    ) -> None:
        """Take in the rows of a pass over `tree`, made when the text had `length` tokens."""
        self._passes += 1
        self._at, in_mind, after = defaultdict(list), dict[int, int](), self._after
        tails, positions, surprises = [tail], [length], [0.0]  # for each row
        for index, node in enumerate(tree.nodes):
            parent = row(node.parent)
            share = rows[parent].get(node.token, 0.1) / WHOLE
            tails.append((*tails[parent], node.token)[-self._max_suffix :])
            positions.append(positions[parent] + 1)
            surprises.append(0.0 if index in path else surprises[parent] - log(share))
        spent = {row(tree.nodes[node].parent) for node in path}  # rows with an accepted child
        # The likeliest nodes go in last, since the latest predictions are read first.
        for number in reversed(range(len(tails))):
            if not (choices := rows[number]):
                continue
            followers = dict(islice(choices.items(), _FOLLOWERS))
            prediction = _Prediction(
                tails[number],
                positions[number],
                self._passes,
                min(surprises[number], _MOST_SURPRISE),
                followers,
                sum(followers.values()),
                max(followers.values()) / WHOLE,
            )
            self._at[prediction.position].append(prediction)
            for suffix_length in self._lengths:
                after[prediction.tail[-suffix_length:]].append(prediction)
            if number not in spent:
                for token, share in choices.items():
                    in_mind[token] = in_mind.get(token, 0) + share
        self.in_mind = in_mind

    def clues(self, tail: Tail, position: int) -> list[Clue]:
        """What the model predicted after the same last tokens, and also at the same position."""
        matches = self._matches(tail) if tail[-1:] in self._after else {}
        clues: list[Clue] = []
        features: Features
        for prediction, length in matches.items():
            log_length = log(length)
            features = (
                1,
                log_length,
                length == 1,
                len(clues) > 0,
                prediction.confidence,
                prediction.confidence * log_length,
                log(1 + self._passes - prediction.pass_number),
                prediction.surprise > 0,
                prediction.surprise,
                prediction.position == position,
            )
            clues.append(self._clue("recycled", prediction, length, features))
        if position in self._at:
            others = [other for other in self._at[position] if other not in matches]
            for prediction in others[: -_CLUES - 1 : -1]:
                features = (
                    1,
                    prediction is not others[-1],
                    log(len(others)),
                    prediction.confidence,
                    prediction.surprise,
                    prediction.tail[-3:-1] == tail[-3:-1],  # only the last token differs
                )
                clues.append(self._clue("recycled here", prediction, 0, features))
        return clues

    def _matches(self, tail: Tail) -> dict[_Prediction, int]:
        """The latest predictions after the longest suffixes of `tail`, each with that length."""
        matches: dict[_Prediction, int] = {}
        for length in self._lengths:
            if (suffix := tail[-length:]) in self._after:
                for prediction in reversed(self._after[suffix]):
                    matches.setdefault(prediction, len(suffix))
                    if len(matches) == _CLUES:
                        return matches
        return matches

    def _clue(self, kind: str, prediction: _Prediction, length: int, features: Features) -> Clue:
        followers, clue_mass = prediction.followers, mass(self._weights[kind], features)
        return Clue(self.source, length, 1, followers, prediction.total, clue_mass, kind, features)
