"""The paper's rule: the longest matching suffix, a trie of what follows it, the commonest nodes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rest_demo.drafting.drafter import Drafter
from rest_demo.drafting.sizing import Sizer
from rest_demo.drafting.tree import ROOT, DraftNode, DraftTree, Suffix
from rest_demo.settings import MAX_DRAFT_TOKENS, Settings

if TYPE_CHECKING:
    from rest_demo.datastore.store import Datastore, Hits

# The rule picks nodes by count alone. To size the tree, a count is turned into a chance: the
# model follows the corpus this often at best, and a few occurrences prove little.
_FOLLOWS, _DOUBT = 0.75, 1.8


class RestDrafter(Drafter):
    name = "rest"
    label = "REST (paper)"
    sources: ClassVar = {"datastore": "datastore"}
    uses_datastores = True

    def draft(self, tokens: list[int]) -> DraftTree:
        size = self.settings.draft_tokens
        most = size if isinstance(size, int) else MAX_DRAFT_TOKENS
        tree = rest_tree(self.resources.stores, tokens, self.settings, most)
        sizer = Sizer(self.resources.costs, size)
        for node in tree.nodes:
            sizer.add(node.estimate)
        return DraftTree(tree.nodes[: sizer.size], suffixes=tree.suffixes)


def rest_tree(
    stores: Sequence["Datastore"], tokens: Sequence[int], settings: Settings, size: int
) -> DraftTree:
    """The `size` most frequent nodes, commonest first. The stores count as one corpus."""
    # 1. Match
    found = [(store, hits) for store in stores if (hits := _longest(store, tokens, settings))]
    if not found:
        return DraftTree()
    length = max(hits.length for _, hits in found)
    found = [(store, hits) for store, hits in found if hits.length == length]
    suffixes = [Suffix(store.name, length, hits.count) for store, hits in found]

    # 2. Draft
    share = min(1.0, settings.max_occurrences / sum(hits.count for _, hits in found))
    parts = [
        store.continuations(hits, settings.continuation, max(1, int(hits.count * share + 1e-6)))
        for store, hits in found
    ]
    rows = np.concatenate(parts)  # [occurrences, continuation]; -1 once a document has ended
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    order = rows.astype(">u4").view(f"S{4 * rows.shape[1]}")[:, 0].argsort(kind="stable")
    rows, owners = rows[order], owners[order]
    nodes: list[DraftNode] = []
    for parent, depth, row, count in _commonest(rows, size):
        above, reach = (nodes[parent].count, nodes[parent].estimate) if depth else (len(rows), 1.0)
        estimate = reach * _FOLLOWS * count / (above + _DOUBT)
        name, token = found[owners[row + count // 2]][0].name, int(rows[row, depth])
        nodes.append(DraftNode(parent, token, "datastore", name, length + depth, count, estimate))
    return DraftTree(nodes, suffixes=suffixes)


def _longest(store: "Datastore", tokens: Sequence[int], settings: Settings) -> "Hits | None":
    """Where a suffix occurs, its shorter ones do too: so go up until one is missing."""
    longest = None
    for length in range(settings.min_suffix, min(settings.max_suffix, len(tokens)) + 1):
        hits = store.find(tokens[-length:])
        if not hits.count:
            break
        longest = hits
    return longest


def _commonest(rows: np.ndarray, size: int) -> list[tuple[int, int, int, int]]:
    """The trie's top nodes as (parent, depth, first row, count), for sorted `rows`.

    No trie is built: among sorted rows, a node is a run that agrees on the first columns.
    """
    height, columns = len(rows), np.ascontiguousarray(rows.T)
    begins = np.ones(columns.shape, dtype=bool)
    begins[:, 1:] = columns[:, 1:] != columns[:, :-1]
    for depth in range(1, len(begins)):
        begins[depth] |= begins[depth - 1]
    starts = np.flatnonzero(begins)  # by depth, then by row
    counts = np.diff(starts, append=begins.size) * (columns.ravel()[starts] >= 0)
    rank = starts - counts * begins.size  # a tie goes to the shallower node, so parents come first
    best = np.argpartition(rank, size)[:size] if size < len(rank) else np.arange(len(rank))
    best = best[rank[best].argsort()]
    best = best[counts[best] > 0]
    depths, firsts = np.divmod(starts[best], height)
    above = starts[np.searchsorted(starts, starts[best] - height, side="right") - 1]
    index = {start: place for place, start in enumerate(starts[best].tolist())}
    parents = [index[start] if d else ROOT for start, d in zip(above.tolist(), depths, strict=True)]
    return list(zip(parents, depths.tolist(), firsts.tolist(), counts[best].tolist(), strict=True))
