"""The draft tree: guesses at how the text goes on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from rest_demo.model.rows import ROOT, row

if TYPE_CHECKING:
    from torch import Tensor

_UNNAMED = "drafter"  # the source of a guess that names none


class DraftNode(NamedTuple):
    """One guessed token. `records.Node` explains the fields."""

    parent: int
    token: int
    source: str = _UNNAMED
    datastore: str | None = None
    match: int = 0
    count: int = 1  # type: ignore[assignment]
    estimate: float = 1.0
    proposal: "Tensor | None" = None  # the distribution it was drawn from, if it was drawn


class Suffix(NamedTuple):
    """The text's longest suffix in a datastore, or in the context if `datastore` is None."""

    datastore: str | None
    length: int
    occurrences: int


@dataclass(frozen=True)
class DraftTree:
    """Parents come before their children, and siblings in the order in which they are tried."""

    nodes: Sequence[DraftNode] = ()
    suffixes: Sequence[Suffix] = field(default=(), kw_only=True)

    @classmethod
    def chain(cls, tokens: Iterable[int], source: str = _UNNAMED) -> "DraftTree":
        """A single branch."""
        return cls([DraftNode(index - 1, token, source) for index, token in enumerate(tokens)])

    @property
    def tokens(self) -> list[int]:
        return [node.token for node in self.nodes]

    @property
    def parents(self) -> list[int]:
        return [node.parent for node in self.nodes]

    def children(self, parent: int) -> list[int]:
        return [index for index, node in enumerate(self.nodes) if node.parent == parent]

    def child(self, parent: int, token: int) -> int | None:
        return next((i for i in self.children(parent) if self.nodes[i].token == token), None)

    def walk(self, token_after: Callable[[list[int]], int]) -> tuple[list[int], int]:
        """Go down from the root for as long as the tree has guessed the next token.

        `token_after` is given the nodes accepted so far, and says what the model writes after them.
        Returns those nodes, and the first token that the tree lacks, which is the bonus token.
        """
        path: list[int] = []
        while True:
            token = token_after(path)
            child = self.child(path[-1] if path else ROOT, token)
            if child is None:
                return path, token
            path.append(child)

    def paths(self) -> list[tuple[int, ...]]:
        """The tokens that lead to each row of a pass: none for the root, then each node's."""
        paths: list[tuple[int, ...]] = [()]
        for node in self.nodes:
            paths.append((*paths[row(node.parent)], node.token))
        return paths

    def best_chain(self) -> "DraftTree":
        """The branch that takes the likeliest child at every level. The first child wins a tie.

        If any node was sampled at random, the branch always takes the first child. Choosing among
        sampled tokens after seeing them would bias rejection sampling.
        """
        was_drawn = any(node.proposal is not None for node in self.nodes)
        chain: list[DraftNode] = []
        last = ROOT
        while children := self.children(last):
            last = children[0] if was_drawn else max(children, key=lambda i: self.nodes[i].estimate)
            chain.append(self.nodes[last]._replace(parent=len(chain) - 1))
        return DraftTree(chain, suffixes=self.suffixes)

    def within(self, depth: int, size: int, vocabulary: int) -> "DraftTree":
        """The part that a model can verify: not too deep, not too large, and no unknown token."""
        kept: list[DraftNode] = []
        new_index, depths = {ROOT: ROOT}, {ROOT: 0}  # of the kept nodes, by their old index
        for index, node in enumerate(self.nodes):
            fits = node.parent in depths and depths[node.parent] < depth and len(kept) < size
            if fits and 0 <= node.token < vocabulary:
                new_index[index], depths[index] = len(kept), depths[node.parent] + 1
                parent = new_index[node.parent]
                kept.append(node if parent == node.parent else node._replace(parent=parent))
        return DraftTree(kept, suffixes=self.suffixes)
