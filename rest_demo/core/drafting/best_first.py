"""Growing a tree from clues, the likeliest node first, as `backoff`, `lookup` and `blend` do.

Each node is looked up afresh, so a branch can leave one source and go on in another.
"""

import time
from heapq import heappop, heappush
from typing import ClassVar

from rest_demo.core.drafting.clues import Clue, Source, Tail
from rest_demo.core.drafting.drafter import Drafter, Resources
from rest_demo.core.drafting.mixture import Forecast, Mixture, Vote
from rest_demo.core.drafting.sizing import Sizer
from rest_demo.core.drafting.tree import DraftNode, DraftTree, Suffix
from rest_demo.core.drafting.weights import Weights
from rest_demo.model.rows import ROOT

# All chosen by hand.
# The assumed chance of a node's best child before any lookup. It spares most leaves a lookup.
_CHILD_PRIOR, _CHILD_PRIOR_IN_A_COPY = 0.5, 0.8
_COPY_MATCH = 3  # a match of this many tokens suggests that the model is copying a passage
_TIMED_NODES = 4  # a smaller tree says little about the time that a node takes
_TIME_SMOOTHING = 0.1  # the newest tree's weight in the running mean of the time per node
_FIRST_NODE_SECONDS = 1e-4  # the mean starts at zero, and could not grow without this allowance

_UNKNOWN = -1  # the rank of a child whose parent has not been looked up


class BestFirstDrafter(Drafter):
    """A subclass sets `weights`, and overrides `clues` to ask its sources."""

    weights: ClassVar[Weights]

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self.mixture = Mixture(self.weights, self.settings)
        self._forecasts: dict[tuple[Tail, int], Forecast] = {}  # the last tree's, for `learn`
        self._read = 0  # how many tokens of the text have been taken in
        self._node_seconds = 0.0
        self.waited_seconds = 0.0  # time in a draft model, which is left out of the cost per node

    def clues(self, tail: Tail, position: int) -> list[Clue]:
        """What the sources know of the token after `tail`, at this position of the text."""
        raise NotImplementedError

    def note_token(self, tail: Tail, token: int, in_prompt: bool) -> None:
        """Called for each new token of the text, with the tail that it followed."""

    def note_end(self, tail: Tail) -> None:
        """Called after those tokens, with the tail that the text now ends in."""

    def credited(self, support: dict[Source, float]) -> Source:
        """The source to name on a node, given each source's votes for the node's token."""
        return max(support, key=support.__getitem__)

    def start(self, tokens: list[int]) -> None:
        self.take_in(tokens)

    def take_in(self, tokens: list[int]) -> None:
        """Learn from the tokens that are new."""
        for position in range(self._read or 1, len(tokens)):  # the first token follows nothing
            tail = self.tail(tokens, position)
            if forecast := self._forecasts.get((tail, position)):
                self.mixture.learn(forecast, tokens[position])
            self.note_token(tail, tokens[position], in_prompt=not self._read)
        self._read, self._forecasts = len(tokens), {}
        self.note_end(self.tail(tokens, len(tokens)))

    def draft(self, tokens: list[int]) -> DraftTree:
        self.take_in(tokens)
        began, self.waited_seconds = time.perf_counter(), 0.0
        sizer = Sizer(self.resources.costs, self.settings.draft_tokens, self._node_seconds)
        nodes: list[DraftNode] = []
        branches: dict[int, Tail] = {ROOT: ()}  # the tokens from the root down to each node
        estimates = {ROOT: 1.0}  # the chance that each node is accepted
        forecasts: dict[int, Forecast] = {}  # what may follow each node
        # For each parent, the best child not yet in the tree: (minus its estimate, parent, rank).
        queue = [(-1.0, ROOT, _UNKNOWN)]
        while queue and sizer.wants(-queue[0][0]):
            priority, parent, rank = heappop(queue)
            if rank == _UNKNOWN:
                forecast = self.look_up(tokens, branches[parent], estimates[parent])
                forecasts[parent] = forecast
            else:
                forecast = forecasts[parent]
                _, token = forecast.ranked[rank]
                child, estimate = len(nodes), -priority
                node = self._node(parent, token, forecast.votes, estimate)
                nodes.append(node)
                sizer.add(estimate)
                branches[child], estimates[child] = (*branches[parent], token), estimate
                prior = _CHILD_PRIOR_IN_A_COPY if node.match >= _COPY_MATCH else _CHILD_PRIOR
                heappush(queue, (-estimate * prior, child, _UNKNOWN))
                if self.resources.chains_only:
                    continue  # the node gets no sibling
            if rank + 1 < len(forecast.ranked):
                chance = forecast.ranked[rank + 1][0] / forecast.total
                heappush(queue, (-estimates[parent] * chance, parent, rank + 1))
        self._note_time(time.perf_counter() - began - self.waited_seconds, len(nodes))
        suffixes = _longest_suffixes(forecasts[ROOT].votes) if forecasts else []
        return DraftTree(nodes[: sizer.size], suffixes=suffixes)

    def tail(self, tokens: list[int], end: int) -> Tail:
        return tuple(tokens[max(0, end - self.settings.max_suffix) : end])

    def look_up(self, tokens: list[int], branch: Tail, estimate: float) -> Forecast:
        """What may follow a branch, whose chance of being accepted is `estimate`."""
        length = self.settings.max_suffix
        return self.forecast((*tokens[-length:], *branch)[-length:], len(tokens) + len(branch))

    def forecast(self, tail: Tail, position: int) -> Forecast:
        forecast = self.mixture.forecast(self.clues(tail, position), tail, position)
        self._forecasts[tail, position] = forecast
        return forecast

    def _node(self, parent: int, token: int, votes: list[Vote], estimate: float) -> DraftNode:
        """Credit one source with the token, and report its first clue that has the token."""
        support: dict[Source, float] = {}
        first_clues: dict[Source, Clue] = {}
        for clue, weight in votes:
            if token in clue.followers:
                source = clue.source
                support[source] = support.get(source, 0.0) + weight * clue.followers[token]
                first_clues.setdefault(source, clue)
        if len(support) > 1:
            source = self.credited(support)
        clue = first_clues[source]
        count = round(clue.followers[token] / clue.total * clue.occurrences) or 1
        return DraftNode(parent, token, source.name, source.datastore, clue.length, count, estimate)

    def _note_time(self, seconds: float, nodes: int) -> None:
        """Keep a running mean of a node's drafting time, which one stall cannot throw far off."""
        if nodes >= _TIMED_NODES:
            each = min(seconds / nodes, 2 * self._node_seconds + _FIRST_NODE_SECONDS)
            self._node_seconds += _TIME_SMOOTHING * (each - self._node_seconds)


def _longest_suffixes(votes: list[Vote]) -> list[Suffix]:
    """For the Match panel: the longest suffix that the context and each datastore hold."""
    longest: dict[Source, Suffix] = {}
    for clue, _ in votes:
        if clue.source.name in ("datastore", "context") and clue.source not in longest:
            longest[clue.source] = Suffix(clue.source.datastore, clue.length, clue.occurrences)
    return list(longest.values())
