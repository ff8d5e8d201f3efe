"""REST + context: every source and suffix length votes, and the tree grows likeliest node first.

Each node is looked up afresh, so a branch can leave one source and go on in another.
"""

import time
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rest_demo.drafting.drafter import Drafter, Resources
from rest_demo.drafting.evidence import ContextSource, DatastoreSource, RecycledSource, Source, Tail
from rest_demo.drafting.mixture import Mixture, Vote, fitted
from rest_demo.drafting.sizing import Sizer
from rest_demo.drafting.tree import DraftNode, DraftTree, Suffix
from rest_demo.model.rows import ROOT

if TYPE_CHECKING:
    from torch import Tensor

# All chosen by hand. `weights.json` is fitted with these in place.
_CHILD_PRIOR = 0.85  # the most that is expected of a child before its parent is looked up
_SURE_MATCH = 6  # after so long a match in the context, with one follower, no other source is asked
_RECYCLED_CHOICES = 8  # of the model's top choices after each node,
_RECYCLED_LEAST = 0.01  # those with more than this share
_RECYCLED_TEMPERATURE = 0.8  # at this temperature are kept
_TIMED_NODES = 4  # a smaller tree says little about the time that a node takes
_TIME_SMOOTHING = 0.1  # the newest tree's share in the mean of that time
_FIRST_NODE_SECONDS = 1e-4  # lets that mean leave zero


class _Lookup(NamedTuple):
    """In the queue: a node whose children are still to be found."""

    priority: float  # minus the most that a child may be worth, since heapq pops the least first
    node: int


class _Candidate(NamedTuple):
    """In the queue: a token that may become a node."""

    priority: float  # minus its estimate
    parent: int
    token: int


class _Place(NamedTuple):
    """Where the text stands if a node is accepted."""

    tail: Tail
    position: int  # of the next token
    estimate: float


class BlendDrafter(Drafter):
    name = "blend"
    label = "REST + context"
    sources: ClassVar = {"datastore": "datastore", "context": "context", "recycled": "recycled"}
    uses_datastores = True
    recycles = True
    weights = "blend"  # its part of `weights.json`

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self.context, self.recycled = ContextSource(self.settings.max_suffix), RecycledSource()
        stores = resources.stores if self.uses_datastores else ()
        self._stores = [DatastoreSource(store) for store in stores]
        self.mixture = Mixture(fitted(self.weights), self.settings)
        self._votes: dict[Tail, list[Vote]] = {}  # of the last tree, to learn from
        self._read = 1  # tokens taken in; the first follows nothing
        self._node_seconds = 0.0

    def start(self, tokens: list[int]) -> None:
        """Take in the tokens that are new."""
        for position in range(self._read, len(tokens)):
            tail = self.tail(tokens, position)
            if votes := self._votes.get(tail):
                self.mixture.learn(votes, tokens[position])
            self.context.add(tail, tokens[position])
        self._read, self._votes = len(tokens), {}

    def draft(self, tokens: list[int]) -> DraftTree:
        self.start(tokens)
        began = time.perf_counter()
        sizer = Sizer(self.resources.costs, self.settings.draft_tokens, self._node_seconds)
        nodes: list[DraftNode] = []
        root = self.tail(tokens, len(tokens))
        places = {ROOT: _Place(root, len(tokens), 1.0)}
        queue: list[_Lookup | _Candidate] = [_Lookup(-1.0, ROOT)]
        while queue and sizer.wants(-queue[0].priority):
            entry = heappop(queue)
            if isinstance(entry, _Lookup):
                place = places[entry.node]
                for token, chance in self.mixture.chances(self.votes(place.tail), place.position):
                    heappush(queue, _Candidate(-place.estimate * chance, entry.node, token))
            else:
                above, node, estimate = places[entry.parent], len(nodes), -entry.priority
                nodes.append(self._node(entry.parent, entry.token, above.tail, estimate))
                sizer.add(estimate)
                tail = (*above.tail, entry.token)[-self.settings.max_suffix :]
                places[node] = _Place(tail, above.position + 1, estimate)
                heappush(queue, _Lookup(-estimate * _CHILD_PRIOR, node))
        self._note_time(time.perf_counter() - began, len(nodes))
        return DraftTree(nodes[: sizer.size], suffixes=self._suffixes(root))

    def observe(
        self, tokens: list[int], tree: DraftTree, logits: "Tensor | None", path: Sequence[int]
    ) -> None:
        """Recycle what the model would have written after each node."""
        if logits is None or not self.recycles:
            return
        root = self.tail(tokens, len(tokens))
        rows = list(zip(tree.paths(), _top_choices(logits), strict=True))
        for branch, choices in reversed(rows):  # the likeliest rows last, so that they stay
            if choices:
                self.recycled.add((root + branch)[-self.settings.max_suffix :], choices)

    def tail(self, tokens: list[int], end: int) -> Tail:
        return tuple(tokens[max(0, end - self.settings.max_suffix) : end])

    def votes(self, tail: Tail) -> list[Vote]:
        clues = self.context.clues(tail)
        votes = [self.mixture.vote(self.context, clue) for clue in clues]
        sure = clues and clues[0].length >= _SURE_MATCH and len(clues[0].followers) == 1
        if not sure:
            sources: list[Source] = list(self._stores)
            if self.recycles:
                sources.append(self.recycled)
            for source in sources:
                votes += [self.mixture.vote(source, clue) for clue in source.clues(tail)]
        self._votes[tail] = votes
        return votes

    def _node(self, parent: int, token: int, tail: Tail, estimate: float) -> DraftNode:
        """Credit the source that gave the token most weight, and quote its most exact clue."""
        backing = [vote for vote in self._votes[tail] if token in vote.clue.followers]
        weights: dict[Source, float] = {}
        for source, clue, weight in backing:
            weights[source] = weights.get(source, 0.0) + weight * clue.followers[token]
        best = max(weights, key=weights.__getitem__)
        if best is self.recycled and self.context in weights:
            best = self.context  # the model's earlier choice was written, so this is a copy
        clue = next(vote.clue for vote in backing if vote.source is best)
        share = clue.followers[token] / clue.total
        count = max(1, round(share * clue.occurrences))
        return DraftNode(parent, token, best.source, best.datastore, clue.length, count, estimate)

    def _note_time(self, seconds: float, nodes: int) -> None:
        """Keep a running mean of a node's drafting time, which one stall cannot throw far off."""
        if nodes >= _TIMED_NODES:
            each = min(seconds / nodes, 2 * self._node_seconds + _FIRST_NODE_SECONDS)
            self._node_seconds += _TIME_SMOOTHING * (each - self._node_seconds)

    def _suffixes(self, root: Tail) -> list[Suffix]:
        return [
            Suffix(source.datastore, clue.length, clue.occurrences)
            for source, clue, _ in self._votes.get(root, ())
            if clue.kind in ("context", "datastore") and clue.rank == 0
        ]


def _top_choices(logits: "Tensor") -> list[dict[int, float]]:
    """For each row, the model's likeliest tokens and their shares."""
    import torch

    from rest_demo.model.sampling import top_tokens

    scores, best = top_tokens(logits, _RECYCLED_CHOICES)
    shares = (scores.float() / _RECYCLED_TEMPERATURE).softmax(-1)
    # One tensor makes one read from the device. Float32 holds every id below 2**24 exactly.
    best, shares = torch.stack([best.float(), shares]).cpu()
    return [
        {token: share for token, share in zip(*row, strict=True) if share > _RECYCLED_LEAST}
        for row in zip(best.long().tolist(), shares.tolist(), strict=True)
    ]
