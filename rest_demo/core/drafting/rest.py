"""The paper's rule: the longest matching suffix, a trie of what follows it, the commonest nodes.

`reference.py` builds that trie node by node. This file gets the same tree from sorted arrays.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from math import log
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from rest_demo.base.settings import Settings
from rest_demo.core.drafting.drafter import Drafter
from rest_demo.core.drafting.sizing import Sizer
from rest_demo.core.drafting.tree import DraftNode, DraftTree, Suffix
from rest_demo.core.drafting.weights import TEMPERATURE_LIMIT, Features, fitted, mass
from rest_demo.model.rows import ROOT

if TYPE_CHECKING:
    from rest_demo.core.datastore.store import Datastore, Hits

_MOST_PLAIN_STEPS = 3  # no tree is built whose pass would cost more than this many plain passes


class _Run(NamedTuple):
    """A node of the trie. Sorted continuations that agree up to `column` lie side by side."""

    parent: int
    column: int
    first: int  # row
    length: int  # in rows


class RestDrafter(Drafter):
    name = "rest"
    label = "REST (paper)"
    sources: ClassVar = {"datastore": "datastore"}
    uses_datastores = True

    def draft(self, tokens: list[int]) -> DraftTree:
        size, stores = self.settings.draft_tokens, self.resources.stores
        most = size if isinstance(size, int) else self._most
        tree = rest_tree(stores, tokens, self.settings, most, self.resources.chains_only)
        sizer = Sizer(self.resources.costs, size)
        for node in tree.nodes:
            sizer.add(node.estimate)
        return DraftTree(tree.nodes[: sizer.size], suffixes=tree.suffixes)

    @cached_property
    def _most(self) -> int:
        """The largest tree that is worth building."""
        seconds = self.resources.costs.seconds
        return bisect_right(seconds, _MOST_PLAIN_STEPS * seconds[0]) - 1


def rest_tree(
    stores: Sequence["Datastore"],
    tokens: Sequence[int],
    settings: Settings,
    size: int,
    chain: bool = False,
) -> DraftTree:
    """The `size` commonest nodes, or a `chain` of that length. The stores count as one corpus."""
    # 1. Match
    tail, length, found = tokens[-settings.max_suffix :], settings.min_suffix, []
    for store in stores:
        if (hits := store.longest_suffix(tail, length)).count:
            found.append((store, hits))
            length = hits.length
    if not found:
        return DraftTree()
    found = [(store, hits) for store, hits in found if hits.length == length]
    suffixes = [Suffix(store.name, length, hits.count) for store, hits in found]

    # 2. Draft
    rows, owners = _continuations(found, settings)
    nodes: list[DraftNode] = []
    runs = _commonest_chain(rows, size) if chain else _commonest(rows, size)
    for parent, column, first, count in runs:
        if parent == ROOT:
            parent_count, parent_estimate = len(rows), 1.0
        else:
            parent_count, parent_estimate = nodes[parent].count, nodes[parent].estimate
        odds = mass(
            fitted("rest"), features(count, parent_count, length + column, column, settings)
        )
        estimate = parent_estimate * odds / (1 + odds)
        store, _ = found[owners[first + count // 2]]  # credit the middle row's datastore
        token, matched = int(rows[first, column]), length + column
        nodes.append(DraftNode(parent, token, "datastore", store.name, matched, count, estimate))
    return DraftTree(nodes, suffixes=suffixes)


def features(
    count: int, parent_count: int, matched: int, depth: int, settings: Settings
) -> Features:
    """The features that predict whether a node is accepted, given that its parent is.

    The rule picks nodes by count alone. The chances only decide how many are worth checking.
    """
    share, temperature = count / parent_count, min(settings.temperature, TEMPERATURE_LIMIT)
    return (1, log(share), share, log(count), count == 1, log(matched), depth == 0, temperature)


def _continuations(
    found: Sequence[tuple["Datastore", "Hits"]], settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """What follows the hits, in sorted rows, and for each row its index in `found`.

    Rows are [occurrences, continuation], with -1 past a document's end.
    """
    total = sum(hits.count for _, hits in found)
    taken = min(total, settings.max_occurrences)
    parts = [
        store.continuations(hits, settings.continuation, max(1, hits.count * taken // total))
        for store, hits in found
    ]
    rows = np.concatenate(parts, dtype=np.int32)
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    # Read as one string of big-endian bytes, a row sorts as its tokens do, and in one go.
    as_strings = rows.astype(">u4").view(f"S{4 * rows.shape[1]}")[:, 0]
    order = as_strings.argsort(kind="stable")
    return rows.take(order, axis=0), owners[order]


def _commonest_chain(rows: np.ndarray, size: int) -> list[_Run]:
    """The branch of the trie that takes the commonest child at every level."""
    runs: list[_Run] = []
    first, length = 0, len(rows)
    for column in range(min(size, rows.shape[1])):
        followers = rows[first : first + length, column]
        tokens, starts, lengths = np.unique(followers, return_index=True, return_counts=True)
        lengths[tokens < 0] = 0  # past a document's end there is no node
        best = lengths.argmax()
        first, length = first + int(starts[best]), int(lengths[best])
        if not length:
            break
        runs.append(_Run(column - 1, column, first, length))
    return runs


def _commonest(rows: np.ndarray, size: int) -> list[_Run]:
    """The `size` longest runs of sorted `rows`, which are the trie's commonest nodes."""
    height, columns = len(rows), np.ascontiguousarray(rows.T)
    # A run begins where a row differs from the one above, in this column or an earlier one.
    begins = np.ones(columns.shape, dtype=bool)
    begins[:, 1:] = columns[:, 1:] != columns[:, :-1]
    for column in range(1, len(begins)):
        begins[column] |= begins[column - 1]
    starts = np.flatnonzero(begins)  # each is column * height + row
    lengths = np.diff(starts, append=begins.size)
    lengths[columns.ravel()[starts] < 0] = 0  # past a document's end there is no node

    # The longest first. A tie goes to the earlier column, so parents come before their children.
    rank = starts - lengths * begins.size
    best = np.argpartition(rank, size)[:size] if size < len(rank) else np.arange(len(rank))
    best = best[rank[best].argsort()]
    best = best[lengths[best] > 0]

    # A run's parent is the run that covers the same row, one column earlier.
    parent_starts = starts[np.searchsorted(starts, starts[best] - height, side="right") - 1]
    runs: list[_Run] = []
    node_at: dict[int, int] = {}  # by start
    for start, parent_start, length in zip(
        starts[best].tolist(), parent_starts.tolist(), lengths[best].tolist(), strict=True
    ):
        column, first = divmod(start, height)
        node_at[start] = len(runs)
        runs.append(_Run(node_at[parent_start] if column else ROOT, column, first, length))
    return runs
