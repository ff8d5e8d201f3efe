"""From clues to the chance of each next token.

Every clue votes for its followers, with a weight that depends on its features. The tokens with
most votes are the candidates. Each candidate's score is then adjusted, for example if the token was
just written. All weights are fitted to real answers. A mass is a probability that has not yet
been divided by the total.
"""

from dataclasses import dataclass
from math import exp

from rest_demo.base.settings import Settings
from rest_demo.core.drafting.clues import Clue, Tail
from rest_demo.core.drafting.weights import TEMPERATURE_LIMIT, Weights
from rest_demo.model import noise

# Chosen by hand. The weights are fitted with these in place, so refit after changing one.
_CANDIDATES = 8  # the most children that a node is offered
_CANDIDATES_WITH_NOISE = 24  # known sampling noise can make an unlikely token win
_LEARNING_RATE = 0.2  # how far one written token moves the log of a source's trust
_UNSEEN_RATE = 0.15  # the same for the log of the unseen mass
_SCALE_LIMIT = 12  # both stay between 1/12 and 12 times their fitted values
JUST_WRITTEN = 3  # tokens

Vote = tuple[Clue, float]  # a clue, and the weight of each count in its followers


@dataclass(slots=True)
class Forecast:
    """Votes and probabilities for the next token."""

    votes: list[Vote]
    ranked: list[tuple[float, int]]  # (mass, token), the likeliest first
    total: float = 1.0  # the sum of those masses and of the unseen tokens' mass

    @property
    def chances(self) -> list[tuple[float, int]]:
        return [(mass / self.total, token) for mass, token in self.ranked]


class Mixture:
    def __init__(self, weights: Weights, settings: Settings) -> None:
        self.temperature = min(settings.temperature, TEMPERATURE_LIMIT)
        # The weights of a candidate's features, in the order in which `forecast` applies them.
        self._power, self._per_share, in_mind, repeat, self._per_noise = weights["token"]
        self._mind_boost, self._repeat_boost = exp(in_mind), exp(repeat)
        self.in_mind: dict[int, int] = {}  # tokens expected soon, from `Recycler.in_mind`
        # The mass of all tokens that no clue has. It grows as the text gets more random.
        self._fitted_unseen = exp(weights["unseen"] * self.temperature)
        self.unseen_scale = 1.0  # below 1, this text has been easier to guess than most
        # Under `coupled` the sampling noise is known ahead, so we know which tokens it favours.
        self.knows_noise = settings.acceptance == "coupled" and self.temperature > 0
        self._candidates = _CANDIDATES_WITH_NOISE if self.knows_noise else _CANDIDATES
        self._seed = settings.seed

    def forecast(self, clues: list[Clue], tail: Tail, position: int) -> Forecast:
        # 1. Count the votes.
        votes = []
        tally: dict[int, float] = {}
        for clue in clues:
            weight = clue.source.trust * clue.mass / clue.total
            votes.append((clue, weight))
            for token, count in clue.followers.items():
                if token in tally:
                    tally[token] += weight * count
                else:
                    tally[token] = weight * count
        candidates = sorted(tally, key=tally.__getitem__, reverse=True)[: self._candidates]

        # 2. Give each candidate a mass, from its votes and its own features.
        power, in_mind, just_written = self._power, self.in_mind, tail[-JUST_WRITTEN:]
        key = noise.position_key(self._seed, position) if self.knows_noise else None
        ranked, total = [], self._fitted_unseen * self.unseen_scale
        for token in candidates:
            mass = tally[token] ** power
            if token in in_mind:
                mass *= self._mind_boost * (1 + in_mind[token]) ** self._per_share
            if token in just_written:
                mass *= self._repeat_boost
            if key is not None:
                mass *= exp(self._per_noise * self.temperature * noise.gumbel(key, token))
            ranked.append((mass, token))
            total += mass
        ranked.sort(reverse=True)
        return Forecast(votes, ranked, total)

    def learn(self, forecast: Forecast, token: int) -> None:
        """Raise the trust in each source that predicted `token` better than the others did.

        This is how a datastore that suits the text comes to count, and a useless one to fade.
        In the same way, the unseen mass grows when `token` was no candidate.
        """
        right = sum(weight * clue.followers.get(token, 0) for clue, weight in forecast.votes)
        total = self._fitted_unseen + sum(weight * clue.total for clue, weight in forecast.votes)
        for clue, weight in forecast.votes:
            share_of_right = weight * clue.followers.get(token, 0) / right if right else 0.0
            surplus = share_of_right - weight * clue.total / total
            clue.source.trust = _nudged(clue.source.trust, _LEARNING_RATE * surplus)
        expected = sum(mass for mass, _ in forecast.ranked) / forecast.total
        found = any(candidate == token for _, candidate in forecast.ranked)
        self.unseen_scale = _nudged(self.unseen_scale, _UNSEEN_RATE * (expected - found))


def _nudged(scale: float, step: float) -> float:
    return max(1 / _SCALE_LIMIT, min(scale * exp(step), _SCALE_LIMIT))
