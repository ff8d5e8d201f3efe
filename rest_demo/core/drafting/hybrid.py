"""Retrieval where it is sure, and a draft model where it is not, in one tree.

The tree grows as `blend`'s does. The draft model runs a pass at a node if the node is likely to
be accepted and retrieval is unsure what follows it. That pass also reads the retrieved tokens
above the node, so those tokens need no passes of their own.
"""

import time
from math import inf, log
from typing import ClassVar

from rest_demo.core.drafting.blend import BlendDrafter
from rest_demo.core.drafting.clues import Clue, Source, Tail
from rest_demo.core.drafting.draft_model import DraftModel
from rest_demo.core.drafting.drafter import Resources
from rest_demo.core.drafting.mixture import Forecast
from rest_demo.core.drafting.weights import Features, chances, fitted
from rest_demo.model.rows import WHOLE, Choices

# All chosen by hand. They only decide where the draft model is asked.
_HIT_RATE = 0.75  # how often the best guess is right, once the draft model has been asked
_USUAL_PRICE = 0.12  # a draft pass's cost in plain steps, assumed when the tree size is fixed
_DRAFTED = 4  # how many candidates retrieval and the draft model each offer


class HybridDrafter(BlendDrafter):
    name = "hybrid"
    label = "REST + draft model"
    sources: ClassVar = {**BlendDrafter.sources, "model": "draft model"}
    uses_draft_model = True

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._draft_model, self._source = DraftModel(resources), Source("model")
        self._price = _USUAL_PRICE
        if self.settings.draft_tokens == "auto":
            self._price = self._draft_model.pass_seconds / resources.costs.seconds[0]

    def start(self, tokens: list[int]) -> None:
        super().start(tokens)
        self._draft_model.start(tokens)

    def look_up(self, tokens: list[int], branch: Tail, estimate: float) -> Forecast:
        retrieved = super().look_up(tokens, branch, estimate)
        best_chance, best = retrieved.chances[0] if retrieved.chances else (0.0, None)
        gain = estimate * (_HIT_RATE - best_chance)
        if gain < self._price or not self._draft_model.can_read(len(tokens) + len(branch)):
            return retrieved

        began, text = time.perf_counter(), [*tokens, *branch]
        logits = self._draft_model.logits_after(tokens, branch)
        (choices,) = self._draft_model.model.top_choices(logits)
        (pick,) = self._draft_model.sampler.choose(logits, [text])
        self.waited_seconds += time.perf_counter() - began

        found = candidates(retrieved, choices, pick, self.mixture.temperature)
        # The draft model gets the credit for every token but retrieval's own best.
        followers = {token: 1 for token in found if token != best}
        vote = Clue(self._source, 0, 1, followers, 1, inf, "model", ()), inf
        return Forecast([*retrieved.votes, vote], chances(fitted("hybrid"), found))

    @property
    def extra_bytes(self) -> int:
        return super().extra_bytes + self._draft_model.model.nbytes


def candidates(
    retrieved: Forecast, choices: Choices, pick: int, temperature: float
) -> dict[int, Features]:
    """The tokens that retrieval or the draft model offers. `pick` is the draft model's choice."""
    retrieval = {token: chance for chance, token in retrieved.chances}
    found: dict[int, Features] = {}
    for token in dict.fromkeys([pick, *list(choices)[:_DRAFTED], *list(retrieval)[:_DRAFTED]]):
        drafted, chance = log(choices.get(token, 0.5) / WHOLE), retrieval.get(token, 0.0)
        found[token] = (
            1,
            drafted,
            drafted * temperature,
            choices.get(token, 0) / WHOLE,
            token == pick,
            (token == pick) * temperature,
            log(chance + 0.01),
            chance,
            temperature,
        )
    return found
