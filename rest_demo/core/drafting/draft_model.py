"""Classic speculative decoding: a smaller model writes ahead, one pass for each token."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from rest_demo.core.drafting.drafter import Drafter, Resources
from rest_demo.core.drafting.sizing import Sizer
from rest_demo.core.drafting.tree import DraftNode, DraftTree
from rest_demo.model.rows import shared_start

if TYPE_CHECKING:
    from torch import Tensor

    from rest_demo.model.sequence import TokenSequence

# All chosen by hand. They only decide how far ahead the draft model writes.
_PRIOR_RATE = 0.75  # the acceptance rate that a run begins with
_PRIOR_TRIALS = 12  # that rate weighs as much as this many observed tokens
_DECAY = 0.98  # old counts fade at each step, so a draft model that was given up is tried again
# An unsure draft model is wrong more often, so a token's chance is `rate ** power`. The power
# falls from _POWER_UNSURE to _POWER_SURE as the draft model's confidence goes from 0 to 1.
_POWER_UNSURE, _POWER_SURE = 2.2, 0.1


class DraftModel:
    """The draft model in one run. Its KV cache follows whichever text it is asked about."""

    def __init__(self, resources: Resources) -> None:
        assert resources.draft_model and resources.draft_model.calibration
        self.model, self._vocabulary = resources.draft_model, resources.vocabulary
        self.sampler = self.model.sampler(resources.settings)
        self.pass_seconds = resources.draft_model.calibration.costs.seconds[0]
        self._sequence, self._text = self.model.new_sequence(), list[int]()
        # A model that checks only chains cannot take back several passes. It goes back to this
        # copy of its cache instead, which holds no guess.
        self._checkpoint: TokenSequence | None = None

    def can_read(self, length: int) -> bool:
        return length < self.model.context_limit

    def start(self, prompt: list[int]) -> None:
        if self.can_read(len(prompt)):
            self.logits_after(prompt)

    def logits_after(self, tokens: list[int], guesses: Sequence[int] = ()) -> "Tensor":
        """The logits after the text and some guesses: [1, the large model's vocabulary].

        The draft model may lack a few added tokens. It never guesses those, and reads its highest
        token id in their place. That may spoil a guess, but cannot change the output.
        """
        text = [*tokens, *guesses]
        known = shared_start(self._text, text[:-1])
        if self._checkpoint and known < len(self._text):
            self._sequence, known = self._checkpoint.fork(), min(known, self._checkpoint.length)
        self._sequence.rewind(known)
        logits = self._sequence.extend(
            [min(token, self.model.vocabulary - 1) for token in text[known:]]
        )
        self._text = text
        if self.model.chains_only and not guesses:
            self._checkpoint = self._sequence.fork()
        if logits.shape[1] >= self._vocabulary:
            return logits[:, : self._vocabulary]
        padded = logits.new_full((1, self._vocabulary), -float("inf"))
        padded[:, : logits.shape[1]] = logits
        return padded


class ModelDrafter(Drafter):
    name = "model"
    label = "Draft model"
    sources: ClassVar = {"model": "draft model"}
    uses_draft_model = True

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._model = DraftModel(resources)
        self._accepted = self._trials = 0.0

    def start(self, tokens: list[int]) -> None:
        self._model.start(tokens)

    def draft(self, tokens: list[int]) -> DraftTree:
        sizer = Sizer(self.resources.costs, self.settings.draft_tokens, self._model.pass_seconds)
        rate = (self._accepted + _PRIOR_RATE * _PRIOR_TRIALS) / (self._trials + _PRIOR_TRIALS)
        nodes: list[DraftNode] = []
        text, estimate = list(tokens), 1.0
        # Whether to go on is settled before each draw. A drawn token is never dropped, because
        # dropping the unlikely ones would bias the output.
        while sizer.wants(estimate * rate) and self._model.can_read(len(text)):
            logits = self._model.logits_after(tokens, text[len(tokens) :])
            token, proposal = self._draw(logits, text, len(tokens))
            confidence = float(logits.float().softmax(-1).max())
            estimate *= rate ** (_POWER_UNSURE + (_POWER_SURE - _POWER_UNSURE) * confidence)
            parent = len(nodes) - 1
            nodes.append(DraftNode(parent, token, "model", estimate=estimate, proposal=proposal))
            sizer.add(estimate)
            text.append(token)
        return DraftTree(nodes)

    def observe(
        self, tokens: list[int], tree: DraftTree, logits: "Tensor | None", path: Sequence[int]
    ) -> None:
        self._accepted = _DECAY * self._accepted + len(path)
        self._trials = _DECAY * self._trials + min(len(path) + 1, len(tree.nodes))

    @property
    def extra_bytes(self) -> int:
        return self._model.model.nbytes

    def _draw(self, logits: "Tensor", text: list[int], start: int) -> tuple[int, "Tensor | None"]:
        """A token and, under `rejection`, the distribution that it was drawn from.

        `start` is the position at which this draft began.
        """
        sampler = self._model.sampler
        if sampler.greedy or self.settings.acceptance == "coupled":
            return sampler.choose(logits, [text])[0], None  # same noise as the large model
        q = sampler.distribution(logits, [text])[0].cpu()
        return sampler.draw(q, len(text), f"draft {start}"), q
