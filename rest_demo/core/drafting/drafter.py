"""The base class of all drafters. A drafter lives for one run, so no run changes the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from rest_demo.base.costs import CostCurve
from rest_demo.base.settings import Settings
from rest_demo.core.drafting.tree import DraftTree
from rest_demo.model.rows import Choices

if TYPE_CHECKING:
    from torch import Tensor

    from rest_demo.core.datastore.store import Datastore
    from rest_demo.model.model import Model


@dataclass(frozen=True)
class Resources:
    """What a drafter may draw on."""

    settings: Settings
    costs: CostCurve
    stores: Sequence["Datastore"] = ()
    vocabulary: int = 0  # how many tokens the model has
    draft_model: "Model | None" = None
    chains_only: bool = False  # the model checks one branch, so a tree is cut to its `best_chain`

    @classmethod
    def for_model(
        cls,
        model: "Model",
        settings: Settings,
        costs: CostCurve,
        stores: Sequence["Datastore"],
        draft_model: "Model | None" = None,
    ) -> "Resources":
        return cls(settings, costs, stores, model.vocabulary, draft_model, model.chains_only)


class Drafter:
    """Guesses nothing, which is plain decoding. Subclass it, and override `draft`.

    A wrong guess costs time and never changes the output. `tokens` is always the whole text so
    far, prompt included: read it, do not change it.
    """

    name = "plain"  # for flags and requests
    label = "Plain decoding"  # for people
    sources: ClassVar[Mapping[str, str]] = {}  # a label for each `source` that its nodes may have
    uses_datastores = False
    uses_draft_model = False
    uses_choices = False

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.settings = resources.settings

    def start(self, tokens: list[int]) -> None:
        """Called once with the prompt, on the prefill's clock."""

    def draft(self, tokens: list[int]) -> DraftTree:
        return DraftTree()

    def observe(
        self, tokens: list[int], tree: DraftTree, logits: "Tensor | None", path: Sequence[int]
    ) -> None:
        """Called after each pass, before `tokens` grows. A replay has no logits to give."""

    def observe_choices(
        self, tokens: list[int], tree: DraftTree, choices: Sequence[Choices], path: Sequence[int]
    ) -> None:
        """With `uses_choices`, called after `observe` with the model's likeliest tokens.

        `choices` has an entry for the root and then for each node. A replay gives them too, from
        its recording, and an entry that the recording lacks is empty.
        """

    @property
    def extra_bytes(self) -> int:
        """The memory that this drafter needs beside the model's."""
        return sum(store.nbytes for store in self.resources.stores) if self.uses_datastores else 0
