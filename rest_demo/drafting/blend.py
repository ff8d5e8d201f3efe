"""REST + context: every source and suffix length votes, and the tree grows likeliest node first.

Each node is looked up afresh, so a branch can leave one source and go on in another.
"""

import time
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import TYPE_CHECKING, ClassVar

from rest_demo.drafting.drafter import Drafter, Resources
from rest_demo.drafting.evidence import ContextSource, DatastoreSource, RecycledSource, Source, Tail
from rest_demo.drafting.mixture import Mixture, Vote, fitted
from rest_demo.drafting.sizing import Sizer
from rest_demo.drafting.tree import ROOT, DraftNode, DraftTree, Suffix

if TYPE_CHECKING:
    from torch import Tensor

_LOOK_UP = -1  # in the queue, in place of a token: this node's children are still to be found
_HOPE = 0.85  # the most that is expected of a child which has not been looked up
_SURE = 6  # after so long a match in the context, with one follower, no other source is asked
_CHOICES, _LEAST_CHOICE, _CHOICE_TEMPERATURE = 8, 0.01, 0.8


class BlendDrafter(Drafter):
    name = "blend"
    label = "REST + context"
    sources: ClassVar = {"datastore": "datastore", "context": "context", "recycled": "recycled"}
    uses_datastores = True
    recycles = True
    weights = "blend"

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self.context, self.recycled = ContextSource(self.settings.max_suffix), RecycledSource()
        stores = resources.stores if self.uses_datastores else ()
        self._stores = [DatastoreSource(store) for store in stores]
        self.mixture = Mixture(fitted(self.weights), self.settings)
        self._votes: dict[Tail, list[Vote]] = {}  # of the last tree, to learn from
        self._read = 1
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
        places = {ROOT: (root, len(tokens), 1.0)}  # a node's tail, the next position, its estimate
        queue = [(-1.0, ROOT, _LOOK_UP)]
        while queue and sizer.wants(-queue[0][0]):
            priority, parent, token = heappop(queue)
            tail, position, reach = places[parent]
            if token == _LOOK_UP:
                for token, chance in self.mixture.chances(self.votes(tail), position):
                    heappush(queue, (-reach * chance, parent, token))
            else:
                longer = (*tail, token)[-self.settings.max_suffix :]
                places[len(nodes)] = (longer, position + 1, -priority)
                heappush(queue, (priority * _HOPE, len(nodes), _LOOK_UP))
                nodes.append(self._node(parent, token, tail, -priority))
                sizer.add(-priority)
        self._note_time(time.perf_counter() - began, len(nodes))
        return DraftTree(nodes[: sizer.size], suffixes=self._suffixes(root))

    def observe(
        self, tokens: list[int], tree: DraftTree, logits: "Tensor | None", path: Sequence[int]
    ) -> None:
        if logits is None or not self.recycles:
            return
        from rest_demo.model.sampling import top_tokens

        scores, best = top_tokens(logits, _CHOICES)
        shares = (scores.float() / _CHOICE_TEMPERATURE).softmax(-1).tolist()
        root = self.tail(tokens, len(tokens))
        rows = list(zip(tree.paths(), best.tolist(), shares, strict=True))
        for branch, ids, ps in reversed(rows):  # the likeliest rows last, so that they stay
            choices = {token: p for token, p in zip(ids, ps, strict=True) if p > _LEAST_CHOICE}
            if choices:
                self.recycled.add((root + branch)[-self.settings.max_suffix :], choices)

    def tail(self, tokens: list[int], end: int) -> Tail:
        return tuple(tokens[max(0, end - self.settings.max_suffix) : end])

    def votes(self, tail: Tail) -> list[Vote]:
        vote, clues = self.mixture.vote, self.context.clues(tail)
        votes = [vote(self.context, clue) for clue in clues]
        if not (clues and clues[0].length >= _SURE and len(clues[0].followers) == 1):
            others: list[Source] = [*self._stores, *[self.recycled] * self.recycles]
            votes += [vote(source, clue) for source in others for clue in source.clues(tail)]
        self._votes[tail] = votes
        return votes

    def _node(self, parent: int, token: int, tail: Tail, estimate: float) -> DraftNode:
        """Credit the source that gave the token most weight, and quote its most exact clue."""
        backing = [vote for vote in self._votes[tail] if token in vote[1].followers]
        weights: dict[Source, float] = {}
        for source, clue, weight in backing:
            weights[source] = weights.get(source, 0.0) + weight * clue.followers[token]
        best = max(weights, key=weights.__getitem__)
        if best is self.recycled and self.context in weights:
            best = self.context  # the model's earlier choice was written, so this is a copy
        clue = next(clue for source, clue, _ in backing if source is best)
        share = clue.followers[token] / clue.total
        count = max(1, round(share * clue.occurrences))
        return DraftNode(parent, token, best.source, best.datastore, clue.length, count, estimate)

    def _note_time(self, seconds: float, nodes: int) -> None:
        """Keep a running mean of a node's drafting time, which one stall cannot throw far off."""
        if nodes > 3:
            each = min(seconds / nodes, 2 * self._node_seconds + 1e-4)
            self._node_seconds += 0.1 * (each - self._node_seconds)

    def _suffixes(self, root: Tail) -> list[Suffix]:
        return [
            Suffix(source.datastore, clue.length, clue.occurrences)
            for source, clue, _ in self._votes.get(root, ())
            if clue.kind in ("context", "datastore") and not clue.rank
        ]
