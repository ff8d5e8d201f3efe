"""The checks of the verifier track: the tree mask, the greedy walk and rejection sampling.

The first two compare a student's function with the code that decodes in this package.
"""

import random
import reprlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rest_demo.core.drafting.tree import DraftNode, DraftTree
from rest_demo.model.rows import ancestry, last_row, row

Call = dict[str, Any]  # a function's arguments, in order
Function = Callable[[list[Call]], list[Any]]  # a student's: see `hosting.VerifierFunction`
Table = list[list[Any]]  # each row starts with its label

_TREES, _VOCABULARY = 60, 5
_DRAWS, _DRAWS_PER_CALL = 5000, 500
_STANDARD_ERRORS = 5  # by chance, a right sampler is this far off less than once in 10,000 runs
# Each has the model's p, and for each guess the q that it is drawn from.
_SAMPLING_CASES: dict[str, tuple[list[float], list[list[float]]]] = {
    "one retrieved guess": ([0.5, 0.3, 0.15, 0.05], [[1, 0, 0, 0]]),
    "two retrieved guesses": ([0.5, 0.3, 0.15, 0.05], [[1, 0, 0, 0], [0, 1, 0, 0]]),
    "one guess of a draft model": ([0.45, 0.35, 0.2, 0], [[0.05, 0.25, 0.5, 0.2]]),
    "two guesses of a draft model": ([0.1, 0.45, 0.35, 0.1], [[0.6, 0.25, 0.05, 0.1]] * 2),
}


@dataclass(frozen=True)
class SideBySide:
    """What a function returned, beside what is right."""

    given: str
    columns: list[str]
    yours: Table
    ours: Table
    is_histogram: bool = False  # each table then has one row, of each token's share

    def as_text(self) -> str:
        lines = [self.given]
        for title, table in (("Yours", self.yours), ("Right", self.ours)):
            for label, *cells in ([title, *self.columns], *table):
                lines.append(f"    {label:10}" + "".join(f"{cell!s:>9}" for cell in cells))
        return "\n".join(lines)


Finding = tuple[bool, str, SideBySide | None]  # whether it passed, why, and what to show


def check_mask(function: Function) -> Finding:
    for parents, cached in _trees():
        call = {"parents": parents, "cached": cached}
        [returned] = function([call])
        sees = ancestry([parent - 1 for parent in parents[1:]])
        mask = np.hstack([np.ones((len(parents), cached), bool), sees])
        positions = cached + sees.sum(axis=1) - 1
        try:
            your_mask, your_positions = (np.array(part, float) for part in returned)
        except (TypeError, ValueError, OverflowError):
            return _unreadable(returned, "two arrays: the mask and the positions")
        if (your_mask.shape, your_positions.shape) != (mask.shape, positions.shape):
            found = f"the shapes are {your_mask.shape} and {your_positions.shape}"
            wanted = f"They should be {mask.shape} and {positions.shape}."
            return False, f"For parents = {parents} and cached = {cached}, {found}. {wanted}", None
        if (wrong := np.argwhere(your_mask != mask)).size:
            query, key = wrong[0]
            seen = "the cached text" if key < cached else f"row {key - cached}"
            cause = f"Row {query} must {'' if mask[query, key] else 'not '}see {seen}."
            if not np.isin(your_mask, (0, 1)).all():
                cause = "The mask must hold only True and False."
        elif misplaced := np.flatnonzero(your_positions != positions).tolist():
            before = positions[misplaced[0]]
            cause = (
                f"Row {misplaced[0]} has {before} tokens before it, so its position is {before}."
            )
        else:
            continue
        columns = [*["text"] * cached, *map(str, range(len(parents))), "position"]
        tables = _mask_table(your_mask, your_positions), _mask_table(mask, positions)
        return False, cause, SideBySide(_listed(call), columns, *tables)
    return True, f"The masks and positions of all {_TREES} trees are right.", None


def check_walk(function: Function) -> Finding:
    for seed, (parents, cached) in enumerate(_trees()):
        tokens, logits = _pass_over(parents, random.Random(seed))
        [returned] = function(
            [{"tokens": tokens, "parents": parents, "logits": logits, "cached": cached}]
        )
        choices = np.argmax(logits, axis=1).tolist()
        right_written, right_kept = _walk(tokens, parents, choices, cached)
        try:
            written, kept = (list(part) for part in returned)
        except (TypeError, ValueError):
            return _unreadable(returned, "two lists: the tokens written and the rows kept")
        if written == right_written[:-1]:
            cause = "The bonus token is missing: the model's choice after the last accepted row."
        elif written != right_written:
            cause = "The tokens differ from those that plain decoding would write."
        elif kept != right_kept:
            cause = (
                "The tokens are right. The cache must keep the text, row 0 and the accepted rows."
            )
        else:
            continue
        shown = {
            "tokens": tokens,
            "parents": parents,
            "logits.argmax(1)": choices,
            "cached": cached,
        }
        yours = [
            ["written", *map(reprlib.repr, written[:20])],
            ["kept", *map(reprlib.repr, kept[:20])],
        ]
        ours = [["written", *map(str, right_written)], ["kept", *map(str, right_kept)]]
        return False, cause, SideBySide(_listed(shown), [], yours, ours)
    return True, f"All {_TREES} walks write the model's tokens and keep the right rows.", None


def check_sampling(function: Function) -> Finding:
    """The tokens must follow p. Drawing from p alone would too, so guesses must also be kept."""
    dice = random.Random(0)
    for name, (p, q) in _SAMPLING_CASES.items():
        tokens, proposals = range(len(p)), np.array(q, float).tolist()
        guesses = [[dice.choices(tokens, shares)[0] for shares in q] for _ in range(_DRAWS)]
        calls = [{"p": p, "q": proposals, "guesses": tried, "rng": None} for tried in guesses]
        starts = range(0, _DRAWS, _DRAWS_PER_CALL)
        drawn = [token for at in starts for token in function(calls[at : at + _DRAWS_PER_CALL])]
        if strange := [token for token in drawn if type(token) is not int or token not in tokens]:
            return _unreadable(strange[0], f"one token, a whole number from 0 to {tokens[-1]}")
        counts = Counter(drawn)
        shares = [counts[token] / _DRAWS for token in tokens]
        given = f"{_DRAWS:,} draws with {name}\n{_listed({'p': p, 'q': q})}"
        columns = [f"token {token}" for token in tokens]
        histogram = SideBySide(given, columns, [["share", *shares]], [["share", *p]], True)
        if biased := [token for token in tokens if _is_off(shares[token], p[token])]:
            token = max(biased, key=lambda token: abs(shares[token] - p[token]))
            found = f"it writes token {token} in {shares[token]:.1%} of the draws"
            cause = f"It is biased. With {name}, {found}, instead of {p[token]:.0%}."
            return False, cause, histogram
        kept = sum(token in tried for token, tried in zip(drawn, guesses, strict=True)) / _DRAWS
        if _is_off(kept, chance := _chance_of_keeping(p, q)):
            found = f"it keeps a guess in {kept:.0%} of the draws, instead of {chance:.0%}"
            cause = f"Its tokens follow the model's distribution. But with {name}, {found}."
            return False, cause, histogram
    summary = f"In all {len(_SAMPLING_CASES)} cases its tokens follow the model's distribution."
    return True, summary, histogram


CHECKS = {"tree_mask": check_mask, "greedy_walk": check_walk, "rejection_sample": check_sampling}


def _trees() -> Iterator[tuple[list[int], int]]:
    """Each row's parent, and the length of the cached text. Those easiest to read come first."""
    easy = [([-1, 0, 0, 1, 2], 2), ([-1, 0, 1, 2], 1), ([-1], 3), ([-1, 0, 0, 2, 2, 4], 0)]
    yield from easy
    dice = random.Random(0)
    for _ in range(_TREES - len(easy)):
        nodes = range(1, dice.randint(3, 9))
        yield [-1, *(dice.randrange(max(0, node - 4), node) for node in nodes)], dice.randint(1, 4)


def _pass_over(parents: list[int], dice: random.Random) -> tuple[list[int], list[list[float]]]:
    """Tokens and logits for a tree. Siblings differ, and the model mostly chooses one of them."""
    orders = [dice.sample(range(_VOCABULARY), _VOCABULARY) for _ in parents]
    tokens = [orders[parent][parents[:at].count(parent)] for at, parent in enumerate(parents)]
    logits = [[round(dice.uniform(-3, 1), 1) for _ in range(_VOCABULARY)] for _ in parents]
    for at, order in enumerate(orders):
        children = parents.count(at)
        logits[at][dice.choice(order[:children] * 3 + order[children:][:1])] = 2.0
    return tokens, logits


def _walk(
    tokens: list[int], parents: list[int], choices: list[int], cached: int
) -> tuple[list[int], list[int]]:
    tree = DraftTree([DraftNode(parents[at] - 1, tokens[at]) for at in range(1, len(tokens))])
    path, bonus = tree.walk(lambda accepted: choices[last_row(accepted)])
    kept = [*range(cached + 1), *(cached + row(node) for node in path)]
    return [*(tree.tokens[node] for node in path), bonus], kept


def _chance_of_keeping(p: list[float], q: Table) -> float:
    unspent = np.array(p)  # sums to the chance that every guess so far was rejected
    for shares in q:
        unspent = np.maximum(unspent - unspent.sum() * np.array(shares), 0)
    return 1 - float(unspent.sum())


def _is_off(share: float, chance: float) -> bool:
    return abs(share - chance) > _STANDARD_ERRORS * (chance * (1 - chance) / _DRAWS) ** 0.5


def _mask_table(mask: np.ndarray, positions: np.ndarray) -> Table:
    return [
        [f"row {at}", *("■" if sees else "·" for sees in mask[at]), f"{position:g}"]
        for at, position in enumerate(positions)
    ]


def _listed(call: Call) -> str:
    return "\n".join(f"{name} = {value}" for name, value in call.items())


def _unreadable(returned: object, wanted: str) -> Finding:
    return False, f"It returned {reprlib.repr(returned)}. It should return {wanted}.", None
