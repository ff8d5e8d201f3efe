"""Which guesses to keep. Every rule writes text with exactly the model's own distribution.

Each rule takes the logits of a tree pass, [1 + nodes, vocabulary], and walks down from the root.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from rest_demo.core.drafting.tree import DraftTree
from rest_demo.model import noise
from rest_demo.model.rows import ROOT, last_row, row
from rest_demo.model.sampling import Sampler


class Toss(NamedTuple):
    """How `rejection` tried a node: it is accepted if the coin falls below the chance."""

    chance: float
    coin: float


@dataclass(frozen=True)
class Acceptance:
    path: list[int]  # the accepted nodes
    bonus: int  # the model's own token, which follows them
    tosses: dict[int, Toss] = field(default_factory=dict)  # by node


def accept(tree: DraftTree, logits: Tensor, tokens: list[int], sampler: Sampler) -> Acceptance:
    if sampler.greedy and not sampler.reads_history:
        return greedy(tree, logits)
    if draws_differently(sampler):
        return rejection(tree, logits, tokens, sampler)
    return coupled(tree, logits, tokens, sampler)


def draws_differently(sampler: Sampler) -> bool:
    """Whether `rejection` is in force, the one rule whose text depends on the guesses."""
    return sampler.settings.acceptance == "rejection" and not sampler.greedy


def greedy(tree: DraftTree, logits: Tensor) -> Acceptance:
    """Take the likeliest token, and go on for as long as the tree had guessed it."""
    likeliest = _argmax(logits)
    return Acceptance(*tree.walk(lambda path: likeliest[last_row(path)]))


def coupled(tree: DraftTree, logits: Tensor, tokens: list[int], sampler: Sampler) -> Acceptance:
    """The greedy walk, with each token drawn just as plain decoding would draw it."""
    paths = tree.paths()
    # Logits processors may keep state, so they must see only the rows that become text, in order.
    if _reading_waits(logits) and not sampler.processors:  # draw for all rows, and read once
        drawn = sampler.choose(logits, [[*tokens, *branch] for branch in paths])
        return Acceptance(*tree.walk(lambda path: drawn[last_row(path)]))

    def draw(path: list[int]) -> int:
        at = last_row(path)
        return sampler.choose(logits[at, None], [[*tokens, *paths[at]]])[0]

    return Acceptance(*tree.walk(draw))


def rejection(tree: DraftTree, logits: Tensor, tokens: list[int], sampler: Sampler) -> Acceptance:
    """Modified rejection sampling, where p is the model's distribution and q the drafter's."""
    path, node, history = list[int](), ROOT, list(tokens)
    tosses: dict[int, Toss] = {}
    while children := tree.children(node):
        p = sampler.distribution(logits[row(node), None], [history])[0].cpu()
        for child in children:
            token, q = tree.nodes[child].token, tree.nodes[child].proposal
            if q is None:  # a retrieved guess was not drawn at random, so its q is 1
                q = torch.zeros_like(p)
                q[token] = 1
            chance = min(1.0, float(p[token] / q[token]))
            key = noise.position_key(sampler.settings.seed, len(history), f"coin {child}")
            coin = noise.uniform(key, token)
            tosses[child] = Toss(chance, coin)
            if coin < chance:
                break
            residual = (p - q).clamp(min=0)
            p = residual / residual.sum() if residual.any() else p
        else:  # every child was rejected: draw from what is left
            return Acceptance(path, sampler.draw(p, len(history), "residual"), tosses)
        path.append(child)
        node = child
        history.append(token)
    (bonus,) = sampler.choose(logits[row(node), None], [history])
    return Acceptance(path, bonus, tosses)


def _reading_waits(logits: Tensor) -> bool:
    """True on a GPU, where each read waits, so it is faster to read all rows at once."""
    return logits.device.type != "cpu"


def _argmax(logits: Tensor) -> list[int]:
    if logits.device.type == "cpu":  # numpy's argmax uses vector instructions, and torch's not
        return logits.float().numpy().argmax(-1).tolist()
    return logits.argmax(-1).tolist()
