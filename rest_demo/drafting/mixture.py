"""From clues to the chance of each next token.

Every clue votes for its followers, with a weight that depends on what kind of clue it is, how
long its match, and how divided its followers. `scripts/fit_blend.py` fits those weights to what the
model goes on to write. It calls the three formulas below with tensors, so each is written once.
"""

import json
import math
from collections.abc import Iterable
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from rest_demo.drafting.evidence import Clue, Source
from rest_demo.model import noise
from rest_demo.settings import Settings

WEIGHTS = Path(__file__).with_name("weights.json")

# Chosen by hand. The weights are fitted with these in place, so refit after changing one.
_CANDIDATES = 10  # the most children that a node is offered
_LEARNING_RATE = 0.2  # of a source's log trust, for each token written
_LOG_TRUST_LIMIT = 2.5  # a source counts for 1/12 to 12 times its fitted weight
_TEMPERATURE_LIMIT = 1.5  # the fit saw none above 0.9, so it is not stretched much further

Number = Any  # a float while drafting, and a tensor while fitting


class Vote(NamedTuple):
    source: Source
    clue: Clue
    weight: float  # of each count in the clue's followers


def clue_weight(coefficients: Iterable[Number], features: Iterable[Number]) -> Number:
    return math.e ** sum(c * feature for c, feature in zip(coefficients, features, strict=True))


def token_mass(votes: Number, power: Number, gumbel_bonus: Number) -> Number:
    """A power above 1 favours the token that several clues agree on."""
    return votes**power * math.e**gumbel_bonus


def unseen_mass(coefficient: Number, temperature: Number) -> Number:
    """The mass of all tokens that no clue has. It grows as the text gets more random."""
    return math.e ** (coefficient * temperature)


def features(clue: Clue) -> tuple[float, ...]:
    """What a clue's weight depends on. A row of `weights.json` has a coefficient for each."""
    log_length = math.log(max(clue.length, 1))
    log_followers = math.log(len(clue.followers))
    return (
        1,
        log_length,
        clue.length == 1,
        math.log(min(clue.occurrences, 1000)),
        log_followers,
        log_length * log_followers,
        clue.rank > 0,
        min(clue.rank, 4),
    )


@cache
def fitted(name: str) -> dict[str, Any]:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))[name]


class Mixture:
    def __init__(self, weights: dict[str, Any], settings: Settings) -> None:
        self.temperature = min(settings.temperature, _TEMPERATURE_LIMIT)
        self.trust: dict[Source, float] = {}
        self._kinds, self._power, self._seed = weights["kinds"], weights["power"], settings.seed
        self._unseen = unseen_mass(weights["unseen_mass"], self.temperature)
        # Under `coupled` the noise is known ahead, and a token with more is likelier to be drawn.
        known_noise = settings.acceptance == "coupled"
        self._gumbel_weight = weights["gumbel_weight"] * self.temperature if known_noise else 0.0
        self._clue_weights: dict[tuple[Any, ...], float] = {}

    def vote(self, source: Source, clue: Clue) -> Vote:
        key = (clue.kind, clue.length, clue.rank, clue.occurrences, len(clue.followers))
        weight = self._clue_weights.get(key)
        if weight is None:
            weight = self._clue_weights[key] = clue_weight(self._kinds[clue.kind], features(clue))
        return Vote(source, clue, weight * self.trust.get(source, 1.0) / clue.total)

    def chances(self, votes: list[Vote], position: int) -> list[tuple[int, float]]:
        """The likeliest tokens at this position of the text, each with its chance."""
        tally: dict[int, float] = {}
        for _, clue, weight in votes:
            for token, count in clue.followers.items():
                tally[token] = tally.get(token, 0.0) + weight * count
        best = sorted(tally.items(), key=itemgetter(1), reverse=True)[:_CANDIDATES]
        key = noise.position_key(self._seed, position) if self._gumbel_weight else None
        masses = {}
        for token, summed in best:
            gumbel_bonus = 0.0 if key is None else self._gumbel_weight * noise.gumbel(key, token)
            masses[token] = token_mass(summed, self._power, gumbel_bonus)
        total = self._unseen + sum(masses.values())
        return [(token, mass / total) for token, mass in masses.items()]

    def learn(self, votes: list[Vote], token: int) -> None:
        """Trust a source more if it had `token` more than its weight promised, and else less.

        This is how a datastore that suits the text comes to count, and a useless one to fade.
        """
        right = sum(weight * clue.followers.get(token, 0) for _, clue, weight in votes)
        total = self._unseen + sum(weight * clue.total for _, clue, weight in votes)
        for source, clue, weight in votes:
            share_of_right = weight * clue.followers.get(token, 0) / right if right else 0.0
            share_of_total = weight * clue.total / total
            log_trust = math.log(self.trust.get(source, 1.0))
            log_trust += _LEARNING_RATE * (share_of_right - share_of_total)
            self.trust[source] = math.exp(max(-_LOG_TRUST_LIMIT, min(log_trust, _LOG_TRUST_LIMIT)))
