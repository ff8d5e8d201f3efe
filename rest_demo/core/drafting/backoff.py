"""Drafting from the datastores alone, at every suffix length: what retrieval by itself can do."""

from typing import ClassVar

from rest_demo.core.drafting.best_first import BestFirstDrafter
from rest_demo.core.drafting.clues import Clue, Tail
from rest_demo.core.drafting.corpus import CorpusClues
from rest_demo.core.drafting.drafter import Resources
from rest_demo.core.drafting.weights import fitted


class BackoffDrafter(BestFirstDrafter):
    name = "backoff"
    label = "REST + back-off"
    sources: ClassVar = {"datastore": "datastore"}
    uses_datastores = True
    weights = fitted("backoff")

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._corpus = CorpusClues(resources.stores, self.weights)

    def note_end(self, tail: Tail) -> None:
        self._corpus.follow(tail)

    def clues(self, tail: Tail, position: int) -> list[Clue]:
        return self._corpus.clues(tail)
