"""REST + context: the datastores, the text so far and the model's earlier predictions all vote."""

from collections.abc import Sequence
from typing import ClassVar

from rest_demo.core.drafting.best_first import BestFirstDrafter
from rest_demo.core.drafting.clues import Clue, Source, Tail
from rest_demo.core.drafting.context import Context
from rest_demo.core.drafting.corpus import CorpusClues
from rest_demo.core.drafting.drafter import Resources
from rest_demo.core.drafting.recycling import Recycler
from rest_demo.core.drafting.tree import DraftTree
from rest_demo.core.drafting.weights import fitted
from rest_demo.model.rows import Choices

_SURE_MATCH = 6  # a context match this long, with only one follower, needs no other source


class BlendDrafter(BestFirstDrafter):
    name = "blend"
    label = "REST + context"
    sources: ClassVar = {"datastore": "datastore", "context": "context", "recycled": "recycled"}
    uses_datastores = True
    uses_choices = True
    weights = fitted("blend")

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._context = Context(self.settings.max_suffix, self.weights)
        self._corpus = CorpusClues(resources.stores, self.weights)
        self._recycler = Recycler(self.settings.max_suffix, self.weights)

    def note_token(self, tail: Tail, token: int, in_prompt: bool) -> None:
        self._context.add(tail, token, in_prompt)

    def note_end(self, tail: Tail) -> None:
        self._corpus.follow(tail)

    def observe_choices(
        self, tokens: list[int], tree: DraftTree, choices: Sequence[Choices], path: Sequence[int]
    ) -> None:
        self._recycler.add(self.tail(tokens, len(tokens)), len(tokens), tree, path, choices)
        self.mixture.in_mind = self._recycler.in_mind

    def clues(self, tail: Tail, position: int) -> list[Clue]:
        clues = self._context.clues(tail)
        if clues and clues[0].length >= _SURE_MATCH and len(clues[0].followers) == 1:
            return clues
        return clues + self._corpus.clues(tail) + self._recycler.clues(tail, position)

    def credited(self, support: dict[Source, float]) -> Source:
        source = super().credited(support)
        if source is self._recycler.source and self._context.source in support:
            return self._context.source  # the model's earlier choice was written, so this is a copy
        return source
